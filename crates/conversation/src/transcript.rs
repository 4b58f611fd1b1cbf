//! A conversation as its visitor sees it, on the channels that read from the log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Card, Choice, ConversationId, LinkButton, Millis, SentFile, Settlement};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Transcript {
    /// Absent before the visitor's first message.
    pub conversation: Option<ConversationId>,
    pub items: Vec<Item>,
    pub presence: Presence,
    /// The visitor's conversations before this one, oldest first. Only a read from the start has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Earlier>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Earlier {
    pub conversation: ConversationId,
    pub items: Vec<Item>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    /// Counts from 1 in each conversation with no gaps, so a reader can tell when it has missed one.
    pub index: u32,
    pub at: Millis,
    pub shown: Shown,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Shown {
    /// `id` is the one that the visitor's client gave the message.
    Visitor {
        id: Option<String>,
        text: String,
        files: Vec<String>,
    },
    /// Markdown, or the name of its file.
    Reply {
        from: Speaker,
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        file: Option<SentFile>,
        /// To take one, send its `label` as the text and its `id` as `choice`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        options: Vec<Choice>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        link: Option<LinkButton>,
    },
    Card(Card),
    /// A terminal command that has ended or was blocked. Both texts are plain, and hold no links.
    Step {
        command: String,
        outcome: StepOutcome,
        /// Why it was blocked. The next reply that is not from staff answers the block.
        reason: Option<String>,
    },
    /// The card for this approval can no longer be answered.
    Settled {
        approval: String,
        settlement: Settlement,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepOutcome {
    Done,
    Failed,
    /// A crash cut it off.
    Unknown,
    Blocked,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    Agent,
    Engine,
    Staff,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Presence {
    /// A reply is on its way.
    pub typing: bool,
    pub handoff: crate::Handoff,
    /// A token was accepted and has not been withdrawn. It may have expired since.
    pub signed_in: bool,
    pub closed: bool,
}
