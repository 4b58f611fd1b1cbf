//! What a thread consists of.

use std::collections::BTreeMap;

use prusik_checks::Violation;
use prusik_conversation::prompt::Judgement;
use prusik_conversation::{
    Actor, AttachmentKind, Author, Card, Channel, Content, ConversationId, DiscardReason, Event, Extra, Handoff, Media,
    Millis, SentFile, Settlement, ToolAnswer, ToolResult,
};
use prusik_describe::ruling::Label;
use prusik_describe::terminal::name_of;
use prusik_rules::Verdict;
use prusik_workspace::{Approver, Line};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::delivery::Delivery;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Thread {
    pub conversation: ConversationId,
    pub channel: Channel,
    /// The business's, by its IANA name.
    pub timezone: String,
    pub entries: Vec<Entry>,
}

/// Some entries in a row, the oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ThreadPage {
    pub entries: Vec<Entry>,
    /// The `before` that gives the page before this one, if there is one.
    pub earlier: Option<u64>,
    /// The text of each entry on an earlier page that one of these quotes, by its `seq`.
    pub quoted: BTreeMap<u64, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    /// The event that began it. No two entries share one.
    pub seq: u64,
    pub at: Millis,
    pub safeguard: Option<Label>,
    #[serde(flatten)]
    pub item: Item,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Item {
    Visitor {
        /// As last edited. Empty once unsent.
        text: String,
        /// What it said before each edit, oldest first.
        earlier: Vec<String>,
        unsent: bool,
        /// What the channel says about it, such as the ad that it answers.
        context: Option<String>,
        /// The `seq` of the entry that it quotes.
        quotes: Option<u64>,
        /// The question whose option it takes.
        #[serde(default)]
        answers: Option<String>,
        attachments: Vec<File>,
        reaction: Option<String>,
    },
    Reply {
        author: Author,
        /// Markdown, but for the agent's on a messenger, which is its parts joined.
        text: String,
        /// The messages that the channel is given, character for character. On the web they are Markdown. A template
        /// has none, nor has a message whose parts were not recorded.
        #[serde(default)]
        parts: Vec<String>,
        /// The fixed line that this is, if it is one.
        line: Option<Line>,
        delivery: Delivery,
        reaction: Option<String>,
        /// Its number, by which it is tried again.
        #[serde(default)]
        message: u32,
        #[serde(default)]
        file: Option<SentFile>,
        /// Its options, its link button, or the business's note on it.
        #[serde(default)]
        extra: Option<Box<Extra>>,
    },
    /// Words of the model that never left.
    Draft { text: String, reason: DiscardReason, violations: Vec<Violation> },
    /// The guardrail's word on a message.
    Verdict { text: String, judgement: Judgement, blocked: bool, elapsed_ms: Millis },
    Tool {
        /// The backend gets it as `Idempotency-Key`.
        id: String,
        tool: String,
        /// A string when the model's arguments are not JSON.
        arguments: Value,
        /// What the model was told when the backend was not called.
        refusal: Option<ToolResult>,
        /// Absent, with no refusal, while the call is under way.
        answer: Option<Box<ToolAnswer>>,
        /// Its name under `given`, if the engine made this read for a call's rules.
        #[serde(default)]
        given: Option<String>,
    },
    /// What a tool's rules said of a call.
    Rules { tool: String, verdicts: Vec<Verdict> },
    Card {
        tool: String,
        arguments: Value,
        by: Approver,
        expires_at: Millis,
        card: Box<Card>,
        /// Absent until a visitor's card is queued, and always for staff.
        delivery: Option<Delivery>,
        settlement: Option<Settlement>,
        decided_by: Option<Actor>,
        decided_at: Option<Millis>,
    },
    /// `state` says who answers from here on.
    Handoff {
        state: Handoff,
        text: String,
        #[serde(flatten)]
        gist: Gist,
    },
    /// Seen by staff alone.
    Note { by: Actor, text: String },
    /// Anything else that a reader should know, such as a sign-in.
    Notice {
        text: String,
        #[serde(flatten)]
        gist: Gist,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct File {
    pub kind: AttachmentKind,
    pub name: Option<String>,
    /// The stored copy, if one was made.
    pub media: Option<Media>,
    /// Absent until it has been read.
    pub content: Option<Content>,
}

/// What a page needs to say a notice in another language.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gist {
    /// The type of its event.
    pub event: String,
    /// The member of staff who acted.
    pub by: Option<String>,
    /// The event's own word for what happened, the colleague who got the conversation, or the fact.
    pub what: Option<String>,
}

impl Gist {
    pub(super) fn of(event: &Event) -> Self {
        let (by, what) = match event {
            Event::TakenOver { by } | Event::Released { by } | Event::Dismissed { by } => (Some(by), None),
            Event::Assigned { by, to } => (Some(by), Some(to.clone())),
            Event::WriteSettled { by, ran, .. } => (Some(by), Some(if *ran { "ran" } else { "did_not_run" }.into())),
            Event::ConsentChanged { change, .. } => (None, Some(name_of(change))),
            Event::HandoffRequested { trigger } => (None, Some(name_of(trigger))),
            Event::PersonNeeded { need } => (None, Some(name_of(need))),
            Event::Rated { rating } => (None, Some(name_of(rating))),
            Event::Remembered(fact) | Event::Forgot(fact) => (None, Some(fact.text.clone())),
            _ => (None, None),
        };
        Self { event: name_of(event), by: by.filter(|by| !by.is_engine()).map(|by| by.name.clone()), what }
    }
}
