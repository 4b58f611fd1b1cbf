//! From a draft to the channel: orchestrator, delivery and adapter.

use prusik_checks::Rules;
use prusik_conversation::{
    Address, Channel, ConversationId, Millis, Parcel, Review, SendId, SendOutcome, partition_of,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{File, request};
use crate::Role;

/// What pacing needs to know of a send.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Destination {
    pub channel: Channel,
    #[serde(default)]
    pub account: Option<String>,
    pub to: Address,
}

/// Runs the reply checks on a draft. The result comes as a [`Verdict`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    pub conversation: ConversationId,
    pub message: u32,
    pub draft: String,
    pub rules: Rules,
    /// The model gets no further try, so a failing draft is stripped.
    pub salvage: bool,
    /// Present if nothing waits to be sent before the draft, so that delivery can claim it with the verdict.
    pub destination: Option<Destination>,
}
request!(Check => (), "check", [Orchestrator] -> |_| Role::Delivery, 2 s);

/// Gives what to send, if a claim came with it and was granted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub conversation: ConversationId,
    pub message: u32,
    /// After a crash the model is asked again, and its new draft can have the same number.
    pub draft: String,
    pub review: Review,
    /// Claims the draft's first part in the same commit.
    pub claim: bool,
}
request!(Verdict => Option<Transmit>, "verdict", [Delivery] -> |_| Role::Orchestrator; in |this| this.conversation.partition());

/// Paces and claims one part. The send follows the reply, and its outcome comes as a [`Report`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Deliver {
    pub claim: Claim,
    pub destination: Destination,
}
request!(Deliver => Delivery, "deliver", [Orchestrator] -> |_| Role::Delivery, 5 s);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Delivery {
    /// Its claim was granted or refused.
    Done,
    /// Nothing was claimed; ask again after this long.
    Later { after_ms: Millis },
}

/// Books a send under its account's limits. One orchestrator keeps each account's pace, for every copy of delivery.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Book {
    pub destination: Destination,
    pub pace: Pace,
    /// Nothing is booked unless the send may leave now.
    pub at_once: bool,
}
request!(Book => Turn, "book", [Delivery] -> |_| Role::Orchestrator, 1 s; in |this| partition_of(this.destination.channel.name()));

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Turn {
    Booked { wait_ms: Millis },
    Later { after_ms: Millis },
}

/// Asks for permission to send, and gives what to send. It is granted at most once for each id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub conversation: ConversationId,
    pub id: SendId,
}
request!(Claim => Option<Transmit>, "claim", [Delivery] -> |_| Role::Orchestrator; in |this| this.conversation.partition());

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub conversation: ConversationId,
    pub id: SendId,
    pub outcome: SendOutcome,
}
request!(Report => (), "report", [Delivery] -> |_| Role::Orchestrator; in |this| this.conversation.partition());

/// One request to the channel, never repeated by the adapter, and never started or continued after the deadline.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Transmit {
    pub parcel: Parcel,
    pub deadline: Millis,
    /// The bytes, if the parcel is a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<File>,
}
request!(Transmit => SendOutcome, "transmit", [Delivery] -> |this| Role::of(this.parcel.channel), 20 s);

/// Asks an adapter how fast each of its accounts may send.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Limits {
    pub channel: Channel,
}
request!(Limits => Pace, "limits", [Delivery] -> |this| Role::of(this.channel), 2 s);

/// Zero means no limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Pace {
    pub sends_per_second: u32,
    /// The steady gap between sends to one recipient.
    pub recipient_gap_ms: Millis,
    /// How many sends to one recipient may ignore that gap.
    pub recipient_burst: u32,
}

/// Marks the visitor's message as read and shows typing. Best effort.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Typing {
    pub channel: Channel,
    #[serde(default)]
    pub account: Option<String>,
    pub to: Address,
    /// The channel's id for the visitor's latest message.
    pub external_id: String,
}
request!(Typing => (), "typing", [Orchestrator] -> |this| Role::of(this.channel));
