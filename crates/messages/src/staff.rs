//! What the console asks on behalf of staff: reading conversations, and acting on them.

use std::collections::BTreeMap;

use prusik_conversation::prompt::Brief;
use prusik_conversation::{
    Actor, Address, Channel, ConsentChange, ConversationId, Env, Handoff, Marks, Millis, Outcome, Outreach, Rating,
    Record, Snapshot, StaffAction,
};
use prusik_projections::{Figures, Paging, ThreadPage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ANY_PARTITION, File, request};
use crate::Role;

/// Gives nothing if there is no such conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Act {
    pub conversation: ConversationId,
    pub by: Actor,
    pub action: StaffAction,
    /// An action that was accepted under this key lately is not done again.
    pub key: Option<String>,
    /// The bytes, if the action sends a file.
    #[serde(default)]
    pub file: Option<File>,
}
request!(Act => Option<Outcome>, "act", [Console] -> |_| Role::Orchestrator; in |this| this.conversation.partition());

/// A recording without its workspace versions, which are large and shared by many conversations.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadRecords(pub ConversationId);
request!(ReadRecords => Option<Vec<Record>>, "records", [Console, Orchestrator] -> |_| Role::Orchestrator, 60 s; in |this| this.0.partition(); repeatable: true);

/// The files of a workspace version that a record names, by path.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadVersion(pub String);
request!(ReadVersion => BTreeMap<String, String>, "version", [Console] -> |_| Role::Orchestrator, 60 s; repeatable: true);

/// The brief that a recorded request to the model names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadBrief(pub String);
request!(ReadBrief => Option<Brief>, "brief", [Console] -> |_| Role::Orchestrator; repeatable: true);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadMedia {
    pub conversation: ConversationId,
    pub media: String,
}
request!(ReadMedia => Option<File>, "media", [Console] -> |_| Role::Orchestrator, 30 s; in |this| this.conversation.partition(); repeatable: true);

/// One page of conversations, the most recently active first. Every condition that is given must hold.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct List {
    pub env: Env,
    pub channel: Option<Channel>,
    /// The ids of accounts, of which it is on any.
    pub accounts: Vec<String>,
    pub rating: Option<Rating>,
    /// A contact's id, or any of these aliases on any channel.
    pub contact: Vec<String>,
    pub handoff: Option<Handoff>,
    /// A person was asked for and none has come.
    pub unanswered: bool,
    pub needs_person: bool,
    pub approvals: bool,
    pub blocked: bool,
    pub error: bool,
    pub owner: Option<String>,
    /// Active at this time or later.
    pub since: Option<Millis>,
    /// Opened at this time or earlier.
    pub until: Option<Millis>,
    /// Words that were written, the visitor's name or the end of their phone number, in any order.
    pub text: Option<String>,
    /// The `next` of the page before.
    pub after: Option<String>,
    pub limit: usize,
}
request!(List => Page, "list", [Console] -> |_| Role::Orchestrator, 60 s; in |_| ANY_PARTITION; repeatable: true);

impl List {
    /// The conditions that an index can answer.
    pub fn admits(&self, marks: &Marks) -> bool {
        let wanted = [
            (self.unanswered, marks.unanswered),
            (self.needs_person, marks.needs_person),
            (self.approvals, marks.approvals),
            (self.blocked, marks.blocked),
            (self.error, marks.error),
            (self.owner.is_some(), marks.handoff == Handoff::Human),
        ];
        marks.env == self.env
            && self.channel.is_none_or(|channel| channel == marks.channel)
            && self
                .handoff
                .is_none_or(|handoff| handoff == marks.handoff && (handoff == Handoff::Agent || !marks.closed))
            && !(self.owner.is_some() && marks.closed)
            && wanted.iter().all(|(asked, holds)| *holds || !asked)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Page {
    /// With a text search, each `preview` is the passage that matched.
    pub conversations: Vec<Snapshot>,
    /// Conversations that cannot be read, each with the cause.
    pub damaged: Vec<String>,
    pub next: Option<String>,
    /// Set while the views are being rebuilt. A page may then end early, even empty, and `next` leads to the rest.
    #[serde(default)]
    pub rebuilding: Option<Rebuilding>,
    /// The partitions that are left out, because no orchestrator answered for them.
    #[serde(default)]
    pub lacking: Vec<u8>,
}

/// How far a rebuild of the views has got, in conversations.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rebuilding {
    pub done: usize,
    pub total: usize,
}

/// One page of the conversations in which `explain` may find something. The list's `text` is also looked for in what
/// the safeguards judged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListCandidates {
    pub list: List,
    /// Only those in which something was stopped, failed or went unanswered.
    pub troubled: bool,
}
request!(ListCandidates => Candidates, "candidates", [Console] -> |_| Role::Orchestrator, 60 s; in |_| ANY_PARTITION; repeatable: true);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Candidates {
    /// Each with the time of its last activity.
    pub conversations: Vec<(Millis, ConversationId)>,
    pub next: Option<String>,
    /// The partitions that are left out, because no orchestrator answered for them.
    #[serde(default)]
    pub lacking: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Count {
    pub env: Env,
    /// As in [`List`].
    #[serde(default)]
    pub accounts: Vec<String>,
    pub since: Millis,
}
request!(Count => Counts, "count", [Console] -> |_| Role::Orchestrator, 60 s; in |_| ANY_PARTITION; repeatable: true);

/// Conversations that cannot be read are left out: `List` names them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub figures: Figures,
    pub rebuilding: Option<Rebuilding>,
    /// During a rebuild, every conversation that was active at this time or later is counted.
    pub whole_since: Option<Millis>,
    /// The partitions that are left out, because no orchestrator answered for them.
    #[serde(default)]
    pub lacking: Vec<u8>,
}

/// A conversation's state and, if asked for, some or all of its thread.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadConversation {
    pub conversation: ConversationId,
    pub thread: Option<Paging>,
}
request!(ReadConversation => Option<ConversationView>, "conversation", [Console] -> |_| Role::Orchestrator, 60 s; in |this| this.conversation.partition(); repeatable: true);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConversationView {
    /// Its `allowed_urls` lack those that the workspace declares. With a `limit` it has none, since they can be many.
    pub state: Snapshot,
    /// The workspace version in force.
    pub version: String,
    /// How its replies were marked up for the channel.
    pub markup: prusik_conversation::Markup,
    pub thread: Option<ThreadPage>,
}

/// The business writes first, now or at a time. A key that was used before gives the earlier one back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SendMessage {
    pub key: String,
    pub to: Recipient,
    pub content: Outreach,
    pub at: Option<Millis>,
    pub by: Actor,
    /// It is no marketing.
    #[serde(default)]
    pub service: bool,
    /// How long after its time it may still begin to leave. Six hours by default.
    #[serde(default)]
    pub valid_for_ms: Option<Millis>,
    /// The id of the account that it leaves from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// The caller chose that account.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub names_account: bool,
    /// What the agent should know about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// It is dropped if the person writes after this time, before it has left.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unless_replied_since: Option<Millis>,
}
request!(SendMessage => OutboundMessage, "reach", [Console] -> |_| Role::Orchestrator);

/// Records consent that was given or withdrawn elsewhere. Gives the conversation that it is recorded in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SetConsent {
    pub of: Recipient,
    pub by: Actor,
    pub change: ConsentChange,
}
request!(SetConsent => Option<ConversationId>, "set-consent", [Console] -> |_| Role::Orchestrator);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Recipient {
    /// The contact of this conversation, in whichever is open by then.
    Conversation {
        id: ConversationId,
    },
    Address {
        channel: Channel,
        aliases: Vec<String>,
        address: Address,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutboundMessage {
    pub id: String,
    pub request: SendMessage,
    pub status: OutboundStatus,
    pub conversation: Option<ConversationId>,
    /// Why it was refused or dropped.
    pub reason: Option<String>,
    /// For a prompt that met a conversation which staff hold: when it is next tried, unless they release it sooner.
    #[serde(default)]
    pub held_until: Option<Millis>,
    /// The partition that decides about it. Format 1 did not note one.
    #[serde(default)]
    pub partition: Option<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OutboundStatus {
    Scheduled,
    /// It is in the conversation, whose log shows how the sending went.
    Accepted,
    Refused,
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListScheduled;
request!(ListScheduled => Vec<OutboundMessage>, "scheduled", [Console] -> |_| Role::Orchestrator; repeatable: true);

/// Gives it as it now stands: one that has gone out stays so.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CancelScheduled(pub String);
request!(CancelScheduled => Option<OutboundMessage>, "cancel-scheduled", [Console] -> |_| Role::Orchestrator);
