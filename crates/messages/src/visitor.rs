//! A visitor's files, identity and view of their conversation.

use std::net::IpAddr;

use prusik_conversation::transcript::{Item, Presence, Transcript};
use prusik_conversation::{Channel, ConversationId, Inbound, Outcome, partition_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Output, request};
use crate::Role;

/// Downloads an attachment, of at most `MEDIA_BYTES_MAX`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fetch {
    pub channel: Channel,
    #[serde(default)]
    pub account: Option<String>,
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

/// A web visitor's request, with the token that came with it. It is served only if the token's subject, or the lack
/// of one, is the one to which their conversation is bound.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Authenticated{R}")]
pub struct Authenticated<R> {
    /// The hash of their key.
    pub alias: String,
    pub token: Option<String>,
    pub request: R,
}

/// Why a [`Authenticated`] request was not served.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Denied {
    TokenRequired,
    TokenRefused {
        reason: String,
    },
    /// The conversation is another subject's, or nobody's.
    OtherSubject,
    /// The disk is down to its reserve.
    NoRoom,
}

/// A message, and the bytes of its attachment if it has one. The reply comes once they are durable.
///
/// It is not queued: by the time that a queued message was decided, somebody else might have signed in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Say {
    pub message: Inbound,
    pub file: Option<File>,
    /// Where the file came from, so that one address's files take turns in being read.
    pub network: Option<IpAddr>,
}
request!(Authenticated<Say> => Result<(), Denied>, "web-say", [Web] -> |_| Role::Orchestrator, 30 s; in |this| partition_of(&this.alias));

/// As [`ReadTranscript`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadChat {
    pub after: Option<(ConversationId, u32)>,
}
request!(Authenticated<ReadChat> => Result<Transcript, Denied>, "web-read-chat", [Web] -> |_| Role::Orchestrator; in |this| partition_of(&this.alias); repeatable: true);

/// As [`StartOver`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EndChat;
request!(Authenticated<EndChat> => Result<(), Denied>, "web-end-chat", [Web] -> |_| Role::Orchestrator; in |this| partition_of(&this.alias));

/// The terminal's output folder. Empty when nobody is signed in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListDownloads;
request!(Authenticated<ListDownloads> => Result<Output, Denied>, "web-list-downloads", [Web] -> |_| Role::Orchestrator; in |this| partition_of(&this.alias); repeatable: true);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Download {
    /// A path that [`ListDownloads`] lists.
    Output(String),
    /// The id of a file that staff sent, in a conversation that the visitor can see.
    Sent(String),
}
request!(Authenticated<Download> => Result<Option<File>, Denied>, "web-download", [Web] -> |_| Role::Orchestrator, 30 s; in |this| partition_of(&this.alias); repeatable: true);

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
request!(StartOver => (), "start-over", [Console] -> |_| Role::Orchestrator; in |this| partition_of(&this.0.alias));

/// The visitor's latest conversation. Items up to `after` are left out if that names the same conversation.
/// One that was closed by signing out, by another subject or by starting over reads as none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadTranscript {
    pub visitor: Visitor,
    pub after: Option<(ConversationId, u32)>,
}
request!(ReadTranscript => Transcript, "transcript", [Console] -> |_| Role::Orchestrator; in |this| partition_of(&this.visitor.alias); repeatable: true);

/// Broadcast after a commit that changed a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Update {
    pub conversation: ConversationId,
    /// Present on the channels that read from the log.
    pub visitor: Option<Visitor>,
    /// The conversation is bound to a subject, so the key alone may see none of it.
    pub bound: bool,
    /// What that visitor may now see.
    pub items: Vec<Item>,
    pub presence: Presence,
}

/// The keys that verify tool calls, as a JWKS.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PublicKeys;

impl crate::Request for PublicKeys {
    type Reply = serde_json::Value;
    const NAME: &'static str = "public-keys";
    const REPEATABLE: bool = true;
    const FROM: &'static [Role] = &Role::FIXED;

    fn to(&self) -> Role {
        Role::Orchestrator
    }

    /// Every process serves them, so adapters may ask too.
    fn admits(_: Role) -> bool {
        true
    }
}
