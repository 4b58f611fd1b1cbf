//! The conversations that are kept in memory, up to a number of bytes. Any other is folded from the log when needed.

use lru::LruCache;
use prusik_conversation::ConversationId;

use crate::conversations::Live;

const BYTES_MAX: usize = 96 * 1024 * 1024;

/// Each conversation is kept with its size when it was last weighed.
pub(crate) struct Cache {
    entries: LruCache<ConversationId, (Box<Live>, usize)>,
    bytes: usize,
}

impl Default for Cache {
    fn default() -> Self {
        Self { entries: LruCache::unbounded(), bytes: 0 }
    }
}

impl Cache {
    pub fn contains(&self, id: &ConversationId) -> bool {
        self.entries.contains(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ConversationId, &Live)> {
        self.entries.iter().map(|(id, (live, _))| (id, &**live))
    }

    pub fn peek(&self, id: &ConversationId) -> Option<&Live> {
        self.entries.peek(id).map(|(live, _)| &**live)
    }

    pub fn peek_mut(&mut self, id: &ConversationId) -> Option<&mut Live> {
        self.entries.peek_mut(id).map(|(live, _)| &mut **live)
    }

    /// Counts as a use.
    pub fn get_mut(&mut self, id: &ConversationId) -> Option<&mut Live> {
        self.entries.get_mut(id).map(|(live, _)| &mut **live)
    }

    pub fn put(&mut self, id: ConversationId, live: Live) {
        self.pop(&id);
        self.entries.put(id.clone(), (Box::new(live), 0));
        self.weigh(&id);
    }

    pub fn pop(&mut self, id: &ConversationId) -> Option<Box<Live>> {
        let (live, bytes) = self.entries.pop(id)?;
        self.bytes -= bytes;
        Some(live)
    }

    /// To be called when a conversation has changed.
    pub fn weigh(&mut self, id: &ConversationId) {
        if let Some((live, bytes)) = self.entries.peek_mut(id) {
            let now = size_of::<Live>() + live.state.bytes();
            self.bytes = self.bytes - std::mem::replace(bytes, now) + now;
        }
    }

    /// Only between groups, since a conversation with uncommitted records cannot be read back.
    pub fn trim(&mut self) {
        while self.bytes > BYTES_MAX
            && let Some((_, (_, bytes))) = self.entries.pop_lru()
        {
            self.bytes -= bytes;
        }
    }
}
