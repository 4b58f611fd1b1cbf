//! A write that waits for someone's approval, and the card that asks for it.

use prusik_workspace::Approver;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Call, Millis};

/// Everything that an approval is bound to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    /// The conversation's id, a dash and 128 random bits.
    pub id: String,
    /// Exactly what will run: tool, arguments, subject and workspace version.
    pub call: Call,
    pub by: Approver,
    pub expires_at: Millis,
    /// The subject's token must still be valid when the write runs.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub needs_token: bool,
    pub card: Card,
}

/// Drawn by the engine from the arguments that will be sent. All of it is plain text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Card {
    pub approval: String,
    pub heading: String,
    pub summary: String,
    /// What the terminal will run, line breaks included. Characters that would not show are written as escapes.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub command: Option<String>,
    pub fields: Vec<Field>,
    /// Typing it approves. The model never sees it.
    pub code: String,
    /// How to answer by typing, and until when.
    pub footer: String,
    pub approve: String,
    pub deny: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Field {
    pub label: String,
    pub value: String,
}

impl Card {
    pub fn approve_choice(&self) -> String {
        format!("approve:{}", self.approval)
    }

    pub fn deny_choice(&self) -> String {
        format!("deny:{}", self.approval)
    }

    /// The card for a channel that shows only text.
    pub fn text(&self) -> String {
        self.text_fenced("")
    }

    pub(crate) fn text_fenced(&self, fence: &str) -> String {
        // Each line has a prompt, so that none can pass for another part of the card, and none can end the fence.
        let prompted = |command: &String| command.replace('\n', "\n> ").replace("``", "`\u{200a}`\u{200a}");
        let command: String = self.command.iter().map(|text| format!("\n{fence}$ {}{fence}", prompted(text))).collect();
        let fields: String = self.fields.iter().map(|field| format!("\n{}: {}", field.label, field.value)).collect();
        format!("{}\n{}\n{command}{fields}\n\n{}", self.heading, self.summary, self.footer).replace("\n\n\n", "\n\n")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Settlement {
    Approved,
    Denied,
    Expired,
    /// A takeover, a sign-out, closing or too many wrong codes.
    Voided,
}
