//! The conversations that are kept in memory, up to a number of bytes. Any other is folded from the log when needed.

use lru::LruCache;
use prusik_conversation::{Conversation, ConversationId, Marks, Millis};

use crate::storage::Unfinished;

const BYTES_MAX: usize = 96 * 1024 * 1024;

pub(crate) struct Live {
    pub state: Conversation,
    /// How the lists have it, unless it is new.
    pub listed: Option<Marks>,
    /// What is stored for start-up, where that is known.
    pub unfinished: Option<Unfinished>,
    pub timer: Option<Millis>,
}

pub(crate) trait Weighed {
    fn bytes(&self) -> usize;
}

impl Weighed for Live {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.state.bytes()
    }
}

/// Each conversation is kept with its size when it was last weighed.
pub(crate) struct Cache<T = Live> {
    entries: LruCache<ConversationId, (Box<T>, usize)>,
    bytes: usize,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { entries: LruCache::unbounded(), bytes: 0 }
    }
}

impl<T: Weighed> Cache<T> {
    pub fn contains(&self, id: &ConversationId) -> bool {
        self.entries.contains(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ConversationId, &T)> {
        self.entries.iter().map(|(id, (live, _))| (id, &**live))
    }

    pub fn peek(&self, id: &ConversationId) -> Option<&T> {
        self.entries.peek(id).map(|(live, _)| &**live)
    }

    pub fn peek_mut(&mut self, id: &ConversationId) -> Option<&mut T> {
        self.entries.peek_mut(id).map(|(live, _)| &mut **live)
    }

    /// Counts as a use.
    pub fn get_mut(&mut self, id: &ConversationId) -> Option<&mut T> {
        self.entries.get_mut(id).map(|(live, _)| &mut **live)
    }

    pub fn put(&mut self, id: ConversationId, live: T) {
        self.pop(&id);
        self.entries.put(id.clone(), (Box::new(live), 0));
        self.weigh(&id);
    }

    pub fn pop(&mut self, id: &ConversationId) -> Option<Box<T>> {
        let (live, bytes) = self.entries.pop(id)?;
        self.bytes -= bytes;
        Some(live)
    }

    /// To be called when a conversation has changed.
    pub fn weigh(&mut self, id: &ConversationId) {
        if let Some((live, bytes)) = self.entries.peek_mut(id) {
            let now = live.bytes();
            self.bytes = self.bytes - std::mem::replace(bytes, now) + now;
        }
    }

    /// Only between groups, since the effects of a group are read from the conversations that it changed.
    pub fn trim(&mut self) {
        while self.bytes > BYTES_MAX
            && let Some((_, (_, bytes))) = self.entries.pop_lru()
        {
            self.bytes -= bytes;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Weighed for usize {
        fn bytes(&self) -> usize {
            *self
        }
    }

    #[test]
    fn conversations_that_grow_push_the_least_used_out() {
        let ids: Vec<_> = (0..6000).map(|n| ConversationId::new("ines", n << 4)).collect();
        let mut cache = Cache::<usize>::default();
        for id in &ids {
            cache.put(id.clone(), 1000);
            *cache.get_mut(id).unwrap() += 30_000;
            cache.weigh(id);
            cache.get_mut(&ids[0]);
            cache.trim();
        }
        assert_eq!(cache.iter().count(), BYTES_MAX / 31_000);
        assert_eq!([0, 1, 5999].map(|n| cache.contains(&ids[n])), [true, false, true]);
    }
}
