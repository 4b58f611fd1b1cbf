//! A row for each conversation, in the order of last activity.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use prusik_conversation::{Channel, ConversationId, Marks, Millis};
use prusik_messages::Rebuilding;
use prusik_projections::Summary;
use prusik_store::Bookmark;
use serde::{Deserialize, Serialize};

/// Lists run from the greatest to the least.
pub(crate) type Rank = (Millis, ConversationId);

pub(crate) struct Row {
    pub contact: String,
    pub marks: Marks,
    pub content: Content,
}

pub(crate) enum Content {
    /// Only what the store's own list says is known yet.
    Missing,
    /// From its file. Its last record has been compared with the log, and the others have not.
    Loaded(Box<Folded>),
    Ready(Box<Folded>),
    /// Why its records cannot be read.
    Damaged(String),
}

/// A summary, and the records that it was folded from.
#[derive(Serialize, Deserialize)]
pub(crate) struct Folded {
    pub summary: Summary,
    pub bookmark: Bookmark,
}

impl Content {
    pub fn folded(&self) -> Option<&Folded> {
        match self {
            Self::Loaded(folded) | Self::Ready(folded) => Some(folded),
            Self::Missing | Self::Damaged(_) => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Rows {
    ranked: BTreeMap<Rank, Row>,
    active_at: HashMap<ConversationId, Millis>,
    missing: BTreeSet<Rank>,
    /// Every channel that a row has had.
    channels: Vec<Channel>,
}

impl Rows {
    pub fn get(&self, id: &ConversationId) -> Option<&Row> {
        self.ranked.get(&(*self.active_at.get(id)?, id.clone()))
    }

    pub fn insert(&mut self, id: &ConversationId, row: Row) {
        self.remove(id);
        let rank = (row.marks.active_at, id.clone());
        if !self.channels.contains(&row.marks.channel) {
            self.channels.push(row.marks.channel);
        }
        self.missing.extend(matches!(row.content, Content::Missing).then(|| rank.clone()));
        self.active_at.insert(id.clone(), rank.0);
        self.ranked.insert(rank, row);
    }

    pub fn remove(&mut self, id: &ConversationId) -> Option<Row> {
        let rank = (self.active_at.remove(id)?, id.clone());
        self.missing.remove(&rank);
        self.ranked.remove(&rank)
    }

    /// The most recently active first.
    pub fn below(&self, rank: Option<&Rank>) -> impl Iterator<Item = (&Rank, &Row)> + use<'_> {
        rank.map_or_else(|| self.ranked.range::<Rank, _>(..), |rank| self.ranked.range(..rank)).rev()
    }

    /// The most recently active first.
    pub fn missing(&self) -> impl Iterator<Item = &Rank> {
        self.missing.iter().rev()
    }

    pub fn rebuilding(&self) -> Option<Rebuilding> {
        let total = self.ranked.len();
        (!self.missing.is_empty()).then(|| Rebuilding { done: total - self.missing.len(), total })
    }

    pub fn channels(&self) -> &[Channel] {
        &self.channels
    }
}
