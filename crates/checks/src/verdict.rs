//! What a check is given and what it answers.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Amount, Surface};

/// The check that a draft failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Empty,
    Media,
    Link,
    Amount,
    Format,
    #[serde(rename = "details")]
    Detail,
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Rule::Empty => "empty",
            Rule::Media => "media",
            Rule::Link => "link",
            Rule::Amount => "amount",
            Rule::Format => "format",
            Rule::Detail => "details",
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
    /// The names of the tools, to tell a call written as text from JSON for the visitor.
    #[serde(default)]
    pub tools: Vec<String>,
    pub allowed_urls: Vec<String>,
    /// Trusted text that passes when it is copied exactly, such as a Pix code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exact_texts: Vec<String>,
    /// The numbers that may back a sum of money. `None` turns the amounts check off.
    pub amounts: Option<Vec<Amount>>,
    /// Those of the draft's phone numbers, addresses and accounts that have a source. `None` turns that check off.
    #[serde(default)]
    pub details: Option<Vec<String>>,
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

const VIOLATIONS_MAX: usize = 20;
const QUOTE_CHARS_MAX: usize = 200;

/// Collects violations without repeats, and no more than a model can act on.
#[derive(Default)]
pub struct Violations(Vec<Violation>);

impl Violations {
    pub fn add(&mut self, rule: Rule, text: &str, reason: impl FnOnce() -> String) {
        if self.0.len() < VIOLATIONS_MAX && !self.0.iter().any(|known| known.rule == rule && known.text == text) {
            self.0.push(Violation { rule, text: text.to_owned(), reason: reason() });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_vec(self) -> Vec<Violation> {
        self.0
    }
}

pub fn clipped(text: &str) -> &str {
    text.char_indices().nth(QUOTE_CHARS_MAX).map_or(text, |(end, _)| &text[..end])
}

pub fn quoted(text: &str) -> String {
    let front = clipped(text);
    format!("\"{front}{}\"", if front.len() < text.len() { "…" } else { "" })
}
