//! What leaves for a visitor.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Address, Card, Channel, Choice, ConversationId, LinkButton, Media, Millis, Template};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Author {
    /// The model. Only its messages are checked, overtaken, or refused after a takeover.
    Agent,
    /// A fixed line or a card.
    Engine,
    Staff {
        name: String,
    },
    /// Sent through `prusik send` or the API.
    Business,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Body {
    Markdown { text: String },
    Card(Card),
    Template(Template),
    File(SentFile),
}

/// A file from staff. Its bytes are stored with the conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SentFile {
    pub name: String,
    pub media: Media,
}

/// Some types of file that a channel can send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileLimit {
    /// The channel's word for them.
    pub kind: &'static str,
    /// Each with its usual name.
    pub mimes: &'static [(&'static str, &'static str)],
    pub bytes_max: usize,
}

impl FileLimit {
    pub fn find(limits: &[Self], mime: &str) -> Option<Self> {
        limits.iter().find(|limit| limit.mimes.iter().any(|(known, _)| *known == mime)).copied()
    }
}

/// One try at sending one part of a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct SendId {
    pub message: u32,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub part: u32,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub attempt: u32,
}

/// One part, rendered for its channel and within the channel's limits.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Parcel {
    pub conversation: ConversationId,
    pub id: SendId,
    pub channel: Channel,
    /// With none, it leaves from the channel's first account.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub account: Option<String>,
    pub to: Address,
    pub payload: Payload,
    /// A person wrote it and only staff's longer window is still open.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub human_agent: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Payload {
    Text {
        text: String,
        #[serde(default, skip_serializing_if = "crate::is_default")]
        buttons: Vec<Button>,
    },
    /// `opener` labels the button that opens the options.
    List {
        text: String,
        opener: String,
        options: Vec<Choice>,
    },
    Link {
        text: String,
        link: LinkButton,
    },
    Template(Template),
    File(SentFile),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Button {
    pub title: String,
    /// Comes back as a message's `choice`.
    pub choice: String,
}

/// How a try ended. Each reason gives the channel's code, the cause and the remedy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum SendOutcome {
    Sent {
        #[serde(default, skip_serializing_if = "crate::is_default")]
        external_id: Option<String>,
    },
    /// It certainly did not leave, and may later.
    Retry {
        reason: String,
        /// The least time to wait, if the channel names one.
        #[serde(default, skip_serializing_if = "crate::is_default")]
        after_ms: Millis,
    },
    /// Nothing can leave until someone fixes the token or the account. The message is kept.
    Paused {
        reason: String,
    },
    /// The channel says that the reply window has closed.
    WindowClosed {
        reason: String,
    },
    Failed {
        reason: String,
    },
    /// It may have left.
    Unknown {
        reason: String,
    },
}
