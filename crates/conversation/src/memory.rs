//! What is kept about a person between their conversations.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Millis;

/// The visitor's own claim, in the model's words. It allows no link and satisfies no rule.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fact {
    /// A fact never changes: a correction is another one.
    pub id: String,
    pub text: String,
    /// Who was signed in. With nobody, it belongs to the contact.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub subject: Option<String>,
    pub at: Millis,
}

impl Fact {
    /// On one line, so that it cannot pass for the engine's words.
    pub fn tidy(text: &str) -> String {
        let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        Vec::from_iter(words).join(" ")
    }
}
