//! What callers see, and the thread that does the work which no request has asked for.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::thread::Thread;
use std::time::{Duration, Instant};

use prusik_messages::{
    Candidates, ConversationView, Count, Counts, List, ListCandidates, ListMisses, Misses, Page, ReadConversation,
};
use prusik_store::{Error, PartitionSet, Store};

use crate::accounts::Accounts;
use crate::index::{Index, REBUILT_AT_ONCE_MAX, load};
use crate::queries;

const PAUSE: Duration = Duration::from_secs(5);
/// Rows that the thread rebuilds between two looks at the index.
const BATCH: usize = 50;

/// Every method may read the disk, so call it where blocking is allowed.
pub struct Views {
    store: Arc<Store>,
    index: Mutex<Index>,
    worker: OnceLock<Thread>,
}

impl Views {
    /// Reads nothing, so it holds up no start. Its thread ends once the views are dropped.
    pub fn start(store: Arc<Store>) -> std::io::Result<Arc<Self>> {
        let views = Arc::new(Self::new(store));
        let weak = Arc::downgrade(&views);
        let worker = std::thread::Builder::new().name("views".into()).spawn(move || work(&weak))?;
        views.worker.get_or_init(|| worker.thread().clone());
        Ok(views)
    }

    pub(crate) fn new(store: Arc<Store>) -> Self {
        Self { index: Mutex::new(Index::new(store.clone())), store, worker: OnceLock::new() }
    }

    /// Exact even during a rebuild, since it makes the rows that it meets.
    pub fn list(&self, list: &List, partitions: PartitionSet) -> Result<Page, Error> {
        let (mut page, sources) = queries::list(&mut *self.current()?, list, partitions)?;
        // With the index free again, since this reads a record for each row.
        queries::quote_matches(&self.store, list, &mut page, &sources)?;
        Ok(page)
    }

    pub fn candidates(&self, request: &ListCandidates, partitions: PartitionSet) -> Result<Candidates, Error> {
        queries::candidates(&mut *self.current()?, request, partitions)
    }

    pub fn count(&self, request: &Count, partitions: PartitionSet) -> Result<Counts, Error> {
        drop(self.current()?);
        // So that a command which asks again and again gets to the end, and sooner than the thread would alone.
        self.rebuild(REBUILT_AT_ONCE_MAX)?;
        queries::count(&self.index(), request, partitions)
    }

    pub fn misses(&self, request: &ListMisses, partitions: PartitionSet) -> Result<Misses, Error> {
        drop(self.current()?);
        self.rebuild(REBUILT_AT_ONCE_MAX)?;
        Ok(queries::misses(&self.index(), request, partitions))
    }

    /// Waits for no other conversation's row.
    pub fn conversation(&self, request: &ReadConversation) -> Result<Option<ConversationView>, Error> {
        let mut index = self.index();
        index.read_feed();
        let paged = request.thread.is_some_and(|paging| paging.limit.is_some());
        let Some(projection) = index.project(&request.conversation, request.thread.is_some())? else { return Ok(None) };
        let state = if paged { projection.row() } else { projection.snapshot() };
        Ok(Some(ConversationView {
            state: Accounts::read(&self.store, &[state.channel])?.place(state),
            version: projection.version().into(),
            markup: projection.markup(),
            thread: request.thread.and_then(|paging| projection.page(paging)),
        }))
    }

    /// One round of the thread's work. Says whether more is waiting.
    pub(crate) fn tend(&self, now: Instant) -> Result<bool, Error> {
        let more = self.index().tend(now)?;
        Ok(self.rebuild(BATCH)? || more)
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The index, with every commit so far in it.
    fn current(&self) -> Result<MutexGuard<'_, Index>, Error> {
        let mut index = self.index();
        index.catch_up()?;
        self.worker.get().filter(|_| index.rows.rebuilding().is_some()).into_iter().for_each(Thread::unpark);
        Ok(index)
    }

    /// Makes the most recent of the missing rows, with the index free meanwhile. Says whether there were any.
    fn rebuild(&self, count: usize) -> Result<bool, Error> {
        let missing = self.index().missing(count);
        let loaded = missing.into_iter().map(|(id, saved)| Ok((load(&self.store, &id, saved)?, id)));
        let loaded = loaded.collect::<Result<Vec<_>, Error>>()?;
        let (any, mut index) = (!loaded.is_empty(), self.index());
        loaded.into_iter().try_for_each(|(loaded, id)| index.fill(&id, loaded))?;
        Ok(any)
    }
}

fn work(views: &Weak<Views>) {
    let (mut more, mut failing) = (false, false);
    loop {
        // A lock that is taken again at once could keep a request waiting.
        std::thread::park_timeout(if more { Duration::from_micros(200) } else { PAUSE });
        let Some(views) = views.upgrade() else { return };
        let round = views.tend(Instant::now());
        if let Some(error) = round.as_ref().err().filter(|_| !failing) {
            tracing::warn!(%error, "lists, search and reports cannot be brought up to date just now");
        }
        (failing, more) = (round.is_err(), round.unwrap_or(false));
    }
}
