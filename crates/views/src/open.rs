//! The projections of the conversations that were active or looked at lately, so that a new record costs the same
//! however long its conversation is.

use std::time::{Duration, Instant};

use lru::LruCache;
use prusik_conversation::ConversationId;
use prusik_projections::Projection;
use prusik_store::{Bookmark, Error, Store};

const BYTES_MAX: usize = 16 * 1024 * 1024;
/// One counts for no more than this, so that a very long thread stays while others come and go.
const COUNTED_BYTES_MAX: usize = BYTES_MAX / 4;
const UNUSED_MAX: Duration = Duration::from_secs(15 * 60);

pub(crate) struct Open {
    pub projection: Projection,
    pub bookmark: Bookmark,
}

impl Open {
    /// `None` if there is no such conversation.
    pub fn read(store: &Store, id: &ConversationId, with_thread: bool) -> Result<Option<Self>, Error> {
        let mut bookmark = Bookmark::default();
        let records = store.read_after(id, &mut bookmark)?;
        Ok(Projection::of(&records, with_thread).map(|projection| Self { projection, bookmark }))
    }

    pub fn advance(self, store: &Store, id: &ConversationId) -> Result<Option<Self>, Error> {
        let (mut bookmark, with_thread) = (self.bookmark, self.projection.has_thread());
        match self.projection.extended(&store.read_after(id, &mut bookmark)?) {
            Some(projection) => Ok(Some(Self { projection, bookmark })),
            None => Self::read(store, id, with_thread),
        }
    }

    /// A thread takes about twice the memory that its records take on disk.
    fn bytes(&self) -> usize {
        let thread = if self.projection.has_thread() { 2 * self.bookmark.bytes as usize } else { 0 };
        (self.projection.bytes() + thread).min(COUNTED_BYTES_MAX)
    }
}

pub(crate) struct Cache {
    /// With when each was last used.
    open: LruCache<ConversationId, (Open, Instant)>,
    bytes: usize,
}

impl Cache {
    pub fn new() -> Self {
        Self { open: LruCache::unbounded(), bytes: 0 }
    }

    pub fn holds(&self, id: &ConversationId) -> bool {
        self.open.contains(id)
    }

    pub fn take(&mut self, id: &ConversationId) -> Option<Open> {
        let (open, _) = self.open.pop(id)?;
        self.bytes -= open.bytes();
        Some(open)
    }

    /// It must not hold this conversation already.
    pub fn keep(&mut self, id: &ConversationId, open: Open) -> &Open {
        let now = Instant::now();
        self.bytes += open.bytes();
        self.trim(now);
        &self.open.get_or_insert(id.clone(), || (open, now)).0
    }

    pub fn trim(&mut self, now: Instant) {
        while let Some((id, (_, used))) = self.open.peek_lru()
            && (self.bytes > BYTES_MAX || now.duration_since(*used) > UNUSED_MAX)
        {
            self.take(&id.clone());
        }
    }
}
