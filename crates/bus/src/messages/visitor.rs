//! A visitor's files, identity and view of their conversation.

use prusik_conversation::transcript::{Item, Presence, Transcript};
use prusik_conversation::{Channel, ConversationId, Envelope, Outcome, partition_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::request;
use crate::Role;

/// Downloads an attachment, of at most `MEDIA_BYTES_MAX`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fetch {
    pub channel: Channel,
    /// The attachment's `source`.
    pub source: String,
}
request!(Fetch => Fetched, "fetch", [Orchestrator] -> |this| Role::of(this.channel), 60 s);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fetched {
    File(File),
    /// Too large, expired, corrupt or on a foreign host. The agent is told the reason.
    Unavailable {
        reason: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct File {
    #[serde(with = "serde_bytes")]
    #[schemars(with = "Vec<u8>")]
    pub bytes: Vec<u8>,
}

/// A message with one attachment and its bytes. The reply comes once both are durable.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Upload {
    pub envelope: Envelope,
    pub file: File,
}
request!(Upload => (), "upload", [Web, Console] -> |_| Role::Orchestrator, 30 s; in |this| this.envelope.partition());

/// A visitor on a channel that reads from the log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Visitor {
    pub channel: Channel,
    /// Their only alias, and their address's `user_id`.
    pub alias: String,
}

/// Signs a visitor in with a token from the business, or out when there is none. A bad token gives `Refused`.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Identify {
    pub visitor: Visitor,
    pub token: Option<String>,
}
request!(Identify => Outcome, "identify", [Web, Console] -> |_| Role::Orchestrator, 15 s; in |this| partition_of(&this.visitor.alias));

/// Hands back a token for the link that a messenger's visitor opened. Gives `SignInCode` or `Refused`.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OfferSignIn {
    /// The link's `prusik_link` parameter.
    pub link: String,
    pub token: String,
}
request!(OfferSignIn => Outcome, "offer-sign-in", [Web] -> |_| Role::Orchestrator, 15 s);

/// Closes the visitor's conversation, so that their next message starts another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StartOver(pub Visitor);
request!(StartOver => (), "start-over", [Web, Console] -> |_| Role::Orchestrator; in |this| partition_of(&this.0.alias));

/// The visitor's latest conversation. Items up to `after` are left out if that names the same conversation.
/// One that was closed by signing out, by another subject or by starting over reads as none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadTranscript {
    pub visitor: Visitor,
    pub after: Option<(ConversationId, u32)>,
}
request!(ReadTranscript => Transcript, "transcript", [Web, Console] -> |_| Role::Orchestrator; in |this| partition_of(&this.visitor.alias));

/// Broadcast after a commit that changed a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Update {
    pub conversation: ConversationId,
    /// Present on the channels that read from the log.
    pub visitor: Option<Visitor>,
    /// What that visitor may now see.
    pub items: Vec<Item>,
    pub presence: Presence,
}

/// The keys that verify tool calls, as a JWKS.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PublicKeys;
request!(PublicKeys => serde_json::Value, "public-keys", [Whatsapp, Instagram, Web, Orchestrator, Delivery, Console] -> |_| Role::Orchestrator);
