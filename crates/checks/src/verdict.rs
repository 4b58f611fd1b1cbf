//! What a check is given and what it answers.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Amount;

/// Where a reply is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Surface {
    Web,
    Whatsapp,
    Instagram,
}

/// The check that a draft failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Empty,
    Media,
    Link,
    Amount,
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Rule::Empty => "empty",
            Rule::Media => "media",
            Rule::Link => "link",
            Rule::Amount => "amount",
        })
    }
}

/// One thing wrong with a draft.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Violation {
    pub rule: Rule,
    /// The exact text judged.
    pub text: String,
    /// Told to the model and to engineers.
    pub reason: String,
}

/// What a draft may contain in one conversation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rules {
    pub surface: Surface,
    pub allowed_urls: Vec<String>,
    /// The numbers that may back a sum of money. `None` turns the amounts check off.
    pub amounts: Option<Vec<Amount>>,
    /// The visitor's files, whose names can look like hosts (`report.md`).
    pub file_names: Vec<String>,
}

/// The outcome of checking a draft.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The messages to send, in order.
    Passed {
        parts: Vec<String>,
    },
    Failed {
        violations: Vec<Violation>,
    },
}
