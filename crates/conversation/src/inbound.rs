//! What arrives from a channel, in terms that no channel owns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Channel, Chosen, Endpoint, Env, Input, Millis, SendOutcome};

/// The longest message that the agent reads. Messengers allow less than this.
pub const MESSAGE_CHARS_MAX: usize = 8_000;
/// The largest file that is fetched or uploaded.
pub const MEDIA_BYTES_MAX: usize = 16 * 1024 * 1024;

/// An input, with what is needed to find its conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Envelope {
    pub channel: Channel,
    /// The channel's id for the business's account, if the channel has accounts.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub account: Option<String>,
    /// Names under which the channel knows this person, the most reliable first. Any that is known finds the contact,
    /// and the rest then lead to it too. Empty when the item has no sender.
    pub aliases: Vec<String>,
    /// Equal for an item that is delivered again.
    pub dedup_key: Option<String>,
    pub input: Input,
}

/// Starts the alias of a visitor who talks to the preview version, on a channel that is for testing.
pub const PREVIEW_ALIAS: &str = "preview:";

impl Envelope {
    /// Where a contact would live who begins with this. A phone number comes last among aliases, so the number decides,
    /// as it does when the business writes first.
    pub fn partition(&self) -> u8 {
        self.aliases.last().map_or(0, |alias| crate::partition_of(alias))
    }

    /// A status or an echo, which may settle a send whose outcome is open. It starts no work.
    pub fn is_receipt(&self) -> bool {
        matches!(self.input, Input::Status(_) | Input::Echo(_))
    }
}

impl Endpoint {
    /// The version that a visitor with this alias talks to.
    pub fn env_of(&self, alias: &str) -> Env {
        if self.capabilities.for_testing && alias.starts_with(PREVIEW_ALIAS) { Env::Preview } else { Env::Live }
    }
}

/// Where replies go.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Address {
    /// The channel's id for the person.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub user_id: Option<String>,
    /// Digits only, exactly as the channel gave them.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub phone: Option<String>,
}

/// A visitor's message.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Inbound {
    /// The channel's id for it.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub external_id: Option<String>,
    /// The channel's time for it, from which the reply window counts.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub sent_at: Option<Millis>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub address: Address,
    /// The visitor's display name, which they chose themselves.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub name: Option<String>,
    /// Their words, a caption, or a location, contact card or order put into words.
    pub text: String,
    /// What the channel says about the message, such as the ad or story that it answers.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub context: Option<String>,
    /// The channel's id for the message that this one quotes.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub quoted: Option<String>,
    /// What that message said, where the orchestrator had to look it up.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub quoted_text: Option<String>,
    /// The payload of the button that was tapped.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub choice: Option<String>,
    /// The option that it takes, where the engine offered one. A channel cannot set this.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub chosen: Option<Box<Chosen>>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub attachments: Vec<Attachment>,
}

/// What the model is told about a message, besides its words.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Framing {
    /// Such as what it answers. Each goes in brackets above the message.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub lines: Vec<String>,
    /// When it was written, if that was well before it came.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub written_at: Option<Millis>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    pub kind: AttachmentKind,
    /// As claimed by the sender.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub mime: Option<String>,
    /// Chosen by the sender: never a path.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub name: Option<String>,
    /// What the adapter needs to fetch it: a media id or a URL. Of a story this is all that may be kept.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub source: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AttachmentKind {
    Image,
    Audio,
    Video,
    Document,
    Sticker,
    Story,
    Other,
}

/// What became of an attachment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reading {
    /// The stored copy, if one could be made.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub media: Option<Media>,
    pub content: Content,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Media {
    pub id: String,
    /// As found in the bytes.
    pub mime: String,
    pub bytes: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Content {
    /// The model is shown the stored copy.
    Image,
    /// A transcript, or a document's text.
    Text {
        text: String,
    },
    Unreadable {
        reason: String,
    },
}

/// Something a visitor did that is recorded, and starts no turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Activity {
    /// No emoji means that the reaction was removed.
    Reacted {
        target: String,
        emoji: Option<String>,
    },
    Edited {
        target: String,
        text: String,
    },
    Unsent {
        target: String,
    },
    /// The visitor's number or id is now this.
    Moved {
        address: Address,
    },
    /// Anything else, such as opening an ad's link.
    Other {
        what: String,
    },
}

/// The channel's word on a message that was sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub external_id: String,
    /// The reference that was given with the send.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub reference: Option<String>,
    pub progress: Progress,
    /// With `failed`: the channel's code, the cause and the remedy.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub error: Option<String>,
    /// With `failed`: what that code means when it is the answer to a send.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub outcome: Option<SendOutcome>,
}

/// In rising order: the highest one seen holds, so the order of arrival does not matter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Sent,
    Failed,
    Delivered,
    Read,
}

/// A message that the business's account sent: one of ours, or a person's from the phone app.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Echo {
    pub external_id: String,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub address: Address,
    /// For media, its kind in brackets.
    pub text: String,
}

impl Echo {
    pub(crate) fn is_media(&self) -> bool {
        self.text.starts_with('[') && self.text.ends_with(']')
    }
}
