//! Which conversations have changed, for whatever is derived from the log. Every commit passes here, whether it was
//! decided on this machine or came from a journal.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use prusik_conversation::ConversationId;
use sled::IVec;

use crate::places::conversation_in;

/// A record's place ends with the number of its first event.
const SEQ_BYTES: usize = size_of::<u64>();

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Touch {
    Appended,
    /// Something that it had, a record or its key, was replaced or deleted.
    Rewritten,
}

/// A place, with its old value and its new one.
type Step<'a> = (&'a Vec<u8>, Option<IVec>, Option<&'a [u8]>);
type Touched = Mutex<HashMap<ConversationId, Touch>>;

/// It holds one entry for a conversation however often that changes, so a slow reader holds up no commit.
pub struct Feed(Arc<Touched>);

impl Feed {
    /// What has changed since the last call. That includes every commit that has returned, and any that failed.
    pub fn take(&self) -> HashMap<ConversationId, Touch> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[derive(Default)]
pub(crate) struct Feeds(Vec<Weak<Touched>>);

impl Feeds {
    pub fn add(&mut self) -> Feed {
        let touched = Arc::default();
        self.0.push(Arc::downgrade(&touched));
        Feed(touched)
    }

    /// Readers must be kept out until the commit has ended, or one
    /// could take the note and still read the old records.
    pub fn note(&mut self, steps: &[Step<'_>]) {
        self.0.retain(|feed| {
            let Some(feed) = feed.upgrade() else { return false };
            let mut touched = feed.lock().unwrap_or_else(PoisonError::into_inner);
            for (place, old, _) in steps.iter().filter(|(_, old, new)| old.as_deref() != *new) {
                let Some(conversation) = owner(place) else { continue };
                let touch = if old.is_some() { Touch::Rewritten } else { Touch::Appended };
                touched.entry(conversation).and_modify(|known| *known = touch.max(*known)).or_insert(touch);
            }
            true
        });
    }
}

fn owner(place: &[u8]) -> Option<ConversationId> {
    match place {
        [b'r', rest @ ..] => conversation_in(&rest[..rest.len().saturating_sub(SEQ_BYTES)]).ok(),
        [b'k', name @ ..] => conversation_in(name).ok(),
        _ => None,
    }
}
