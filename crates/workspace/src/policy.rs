//! What must hold before a tool runs, and how far its result is trusted. The core applies it to every tool alike.

use std::collections::BTreeMap;

use prusik_rules::{Given, Rule};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::numbers;

/// How long a request waits for staff, unless its tool says otherwise.
pub(crate) const STAFF_EXPIRY_MS: i64 = 24 * 60 * 60 * 1000;

#[derive(Debug, Clone, PartialEq)]
pub struct Policy {
    pub access: Access,
    pub effect: Effect,
    pub idempotent: bool,
    /// The backend may answer 202, and then has this long to post the result.
    pub wait_ms: Option<i64>,
    /// `None` runs at once.
    pub approval: Option<Approval>,
    pub given: Vec<Given>,
    pub rules: Vec<Rule>,
    /// The command guard judges the `command` argument. It can block a call, and says which need the approval.
    pub command_guard: Option<TerminalApprovals>,
    /// It is not refused for bad arguments or for too many calls, so a confused model can still use it.
    pub always_allowed: bool,
    /// It gives back only what the workspace holds, so a link in its arguments cannot return in a later result.
    pub workspace_only: bool,
    /// The model writes what it does. So its output vouches for nothing, an error does not mean that nothing ran, and
    /// two equal calls both run.
    pub scripted: bool,
}

impl Policy {
    /// A public read, which runs at once.
    pub(crate) fn read() -> Self {
        Self {
            access: Access::Public,
            effect: Effect::Read,
            idempotent: false,
            wait_ms: None,
            approval: None,
            given: Vec::new(),
            rules: Vec::new(),
            command_guard: None,
            always_allowed: false,
            workspace_only: false,
            scripted: false,
        }
    }

    /// For a call that a rule sends to staff.
    pub fn staff_approval(&self) -> Approval {
        let own = self.approval.as_ref();
        let expires_in_ms =
            own.filter(|own| own.by == Approver::Staff).map_or(STAFF_EXPIRY_MS, |own| own.expires_in_ms);
        let summary = own.and_then(|own| own.summary.clone());
        Approval { by: Approver::Staff, summary, expires_in_ms, limits: BTreeMap::new() }
    }

    /// Why the request must be refused, if an argument is outside `approval.limits`.
    pub fn exceeded_limit(&self, arguments: &Value) -> Option<String> {
        self.approval.as_ref()?.limits.iter().find_map(|(name, limit)| {
            let value = arguments.get(name)?;
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            let number = number.filter(|number| number.is_finite());
            let bounds = value.as_str().and_then(|text| numbers::bounds(text.trim()));
            match (bounds.or(number.map(|number| [number; 2])), limit.min, limit.max) {
                (None, _, _) => Some(format!("{name} must be a plain number, such as 12.5")),
                (Some([low, _]), Some(min), _) if low < min => Some(format!("{name} must be at least {min}")),
                (Some([_, high]), _, Some(max)) if high > max => Some(format!("{name} must be at most {max}")),
                _ => None,
            }
        })
    }
}

/// A private tool runs only for a signed-in visitor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    #[default]
    Public,
    Private,
}

/// A read runs at once and may be retried; a write changes something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Read,
    Write,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Approval {
    pub by: Approver,
    /// `{name}` stands for an argument.
    pub summary: Option<String>,
    pub expires_in_ms: i64,
    pub limits: BTreeMap<String, Limit>,
}

/// Who approves a write.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    #[default]
    Visitor,
    Staff,
}

/// The range that a numeric argument must be in, ends included.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

/// Which terminal commands need approval.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TerminalApprovals {
    #[default]
    Risky,
    Always,
    Off,
}
