//! All that an expression can read.

use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::Value;

pub struct Facts<'a> {
    pub args: &'a Value,
    /// Each `given` name with its mapped data, or why there is none.
    pub given: Vec<(&'a str, Result<&'a Value, Fault>)>,
    /// The conversation's successful calls, oldest first.
    pub calls: &'a [PastCall],
    /// The tools that have a write of unknown outcome.
    pub unsettled: Vec<&'a str>,
    pub visitor: Visitor<'a>,
    /// Each message of the visitor's.
    pub said: Vec<&'a str>,
    /// Unix time in milliseconds.
    pub now: i64,
    pub zone: &'a TimeZone,
}

#[derive(Default, Serialize)]
pub struct Visitor<'a> {
    pub channel: &'a str,
    pub account: Option<&'a str>,
    pub subject: Option<&'a str>,
    /// With its `+`.
    pub phone: Option<String>,
}

/// Its values are JSON text, which takes far less memory while no rule reads them.
#[derive(Debug, Clone, PartialEq)]
pub struct PastCall {
    pub tool: String,
    pub args: Box<str>,
    pub data: Box<str>,
    pub at: i64,
}

/// Why an expression has no value.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("`{0}` is missing. If it may be, test it first with has({0})")]
    Missing(String),
    #[error("the read `{name}` failed: {reason}")]
    ReadFailed { name: String, reason: String },
    /// Only when a rule is tried on the past.
    #[error("the read `{0}` was not recorded")]
    Unread(String),
    #[error("it is not known whether an earlier call of {0} ran. Settle that with `prusik writes settle`")]
    Unsettled(String),
    #[error("it took too many steps. Have the tool map less data, or nest fewer loops")]
    Budget,
    #[error("{0}")]
    Other(String),
}

impl Facts<'_> {
    pub(crate) fn calls_of(&self, tool: &str) -> Result<Vec<&PastCall>, Fault> {
        if self.unsettled.contains(&tool) {
            return Err(Fault::Unsettled(tool.into()));
        }
        Ok(self.calls.iter().filter(|call| call.tool == tool).collect())
    }

    pub(crate) fn given(&self, name: &str) -> Option<Result<&Value, Fault>> {
        self.given.iter().find(|(given, _)| *given == name).map(|(_, data)| data.clone())
    }
}
