//! The transcript as the API gives it: flat items, with replies rendered.

use prusik_conversation::transcript::{self, Presence, Shown};
use prusik_conversation::{ConversationId, Millis};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Transcript {
    /// Null before the visitor's first message.
    conversation: Option<ConversationId>,
    items: Vec<Item>,
    presence: Presence,
    /// Up to five conversations of theirs before this one, oldest first.
    earlier: Vec<Earlier>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Earlier {
    conversation: ConversationId,
    items: Vec<Item>,
}

pub(crate) fn earlier(all: Vec<transcript::Earlier>) -> Vec<Earlier> {
    let view = |transcript::Earlier { conversation, items }| Earlier {
        conversation,
        items: items.into_iter().map(Item::from).collect(),
    };
    all.into_iter().map(view).collect()
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Item {
    /// Counts from 1 in each conversation, with no gaps.
    index: u32,
    /// Unix time in milliseconds.
    at: Millis,
    #[serde(flatten)]
    shown: Shown,
    /// On a reply: its text as HTML that is safe to put in a page.
    #[serde(skip_serializing_if = "Option::is_none")]
    html: Option<String>,
}

impl From<transcript::Transcript> for Transcript {
    fn from(transcript::Transcript { conversation, items, presence, earlier: before }: transcript::Transcript) -> Self {
        Self { conversation, items: items.into_iter().map(Item::from).collect(), presence, earlier: earlier(before) }
    }
}

impl From<transcript::Item> for Item {
    fn from(transcript::Item { index, at, shown }: transcript::Item) -> Self {
        let html = match &shown {
            Shown::Reply { text, .. } => Some(prusik_checks::to_html(text)),
            Shown::Visitor { .. } | Shown::Card(_) | Shown::Settled { .. } | Shown::Step { .. } => None,
        };
        Self { index, at, shown, html }
    }
}
