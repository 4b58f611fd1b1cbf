//! Changes: what a transaction consists of, what orchestrators send each other, and what a backup holds.
//! Whatever is text in them is sealed already.

use std::collections::BTreeMap;

use prusik_conversation::{ConversationId, SHARED_PARTITION};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::places::partition_at;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Put(ByteBuf, ByteBuf),
    Delete(ByteBuf),
    /// A key that can be destroyed, sealed under the master key.
    Key(String, ByteBuf),
    DestroyKey(String),
    Media(ConversationId, String, ByteBuf),
    DeleteMedia(ConversationId),
}

impl Change {
    pub(crate) fn put(place: impl Into<Vec<u8>>, value: impl Into<Vec<u8>>) -> Self {
        Self::Put(place.into().into(), value.into().into())
    }

    /// Whether it describes this folder, and so belongs in no journal or backup.
    pub(crate) fn is_local(&self) -> bool {
        matches!(self, Self::Put(place, _) | Self::Delete(place) if place.starts_with(b"m"))
    }

    /// Over NATS, only the orchestrators that hold this partition store it.
    pub fn partition(&self) -> u8 {
        match self {
            Self::Put(place, _) | Self::Delete(place) => partition_at(place),
            Self::Key(name, _) | Self::DestroyKey(name) => {
                ConversationId::parse(name).map_or(SHARED_PARTITION, |id| id.partition())
            }
            Self::Media(conversation, ..) | Self::DeleteMedia(conversation) => conversation.partition(),
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Put(place, bytes) => place.len() + bytes.len() + 16,
            Self::Key(_, bytes) | Self::Media(_, _, bytes) | Self::Delete(bytes) => bytes.len() + 32,
            Self::DestroyKey(_) | Self::DeleteMedia(_) => 32,
        }
    }
}

/// A commit's writes to the log's entries.
#[derive(Default)]
pub(crate) struct Staged(pub BTreeMap<Vec<u8>, Option<Vec<u8>>>);

impl Staged {
    pub fn put(&mut self, place: Vec<u8>, value: Vec<u8>) {
        self.0.insert(place, Some(value));
    }

    pub fn delete(&mut self, place: Vec<u8>) {
        self.0.insert(place, None);
    }
}
