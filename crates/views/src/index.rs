//! Keeping the rows in step with the log.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prusik_conversation::{ConversationId, RULES_VERSION};
use prusik_projections::Projection;
use prusik_store::{Error, Feed, Listed, Store, Touch};

use crate::files::Files;
use crate::open::{Cache, Open};
use crate::rows::{Content, Folded, Row, Rows};

/// Raise it when the same records would give another summary. Those that were saved are then rebuilt.
const SUMMARY_VERSION: u32 = 5;
/// How many missing rows one request makes before it answers.
pub(crate) const REBUILT_AT_ONCE_MAX: usize = 500;
/// With more changed conversations than this, their rows count as missing, so that no request waits for them all.
const BEHIND_MAX: usize = 2_000;
/// Unless a request needs it, a conversation is folded only after this long with no change, many records at a time.
const QUIET: Duration = Duration::from_secs(15);
/// One with more events than this is folded from its start only for a request.
const UNASKED_EVENTS_MAX: u64 = 1_000;
/// A conversation that keeps changing is saved this often.
const SAVE_PERIOD: Duration = Duration::from_secs(5 * 60);
/// Conversations that one round of tending folds, and that it saves.
const TENDED_MAX: usize = 100;

pub(crate) struct Index {
    pub store: Arc<Store>,
    pub rows: Rows,
    feed: Feed,
    /// Whether every conversation of the store's own list has been given a row.
    seeded: bool,
    /// Those whose rows are out of date, with the last time that records were added. None means a rewrite or erasure.
    behind: HashMap<ConversationId, Option<Instant>>,
    /// Those whose saved summaries are out of date, and since when.
    unsaved: HashMap<ConversationId, Instant>,
    cache: Cache,
    files: Files,
}

impl Index {
    pub fn new(store: Arc<Store>) -> Self {
        let (feed, files, (rows, seeded, behind, unsaved)) =
            (store.follow(), Files::new(store.folder()), Default::default());
        Self { store, rows, feed, seeded, behind, unsaved, cache: Cache::new(), files }
    }

    pub fn read_feed(&mut self) {
        let now = Instant::now();
        for (id, touch) in self.feed.take() {
            if touch == Touch::Rewritten {
                self.cache.take(&id);
            }
            self.behind.insert(id, (touch == Touch::Appended).then_some(now));
        }
    }

    /// Afterwards each conversation has a row, which is either up to date or missing with up-to-date marks.
    pub fn catch_up(&mut self) -> Result<(), Error> {
        self.read_feed();
        if !self.seeded || self.behind.len() > BEHIND_MAX {
            self.seed()?;
        }
        Vec::from_iter(self.behind.keys().cloned()).iter().try_for_each(|id| self.refresh(id))?;
        // A small store is whole from the first answer on.
        if self.rows.rebuilding().is_some_and(|rebuilding| rebuilding.total <= REBUILT_AT_ONCE_MAX) {
            let missing = Vec::from_iter(self.rows.missing().map(|(_, id)| id.clone()));
            missing.iter().try_for_each(|id| self.make(id))?;
        }
        Ok(())
    }

    /// Does some of what no request has asked for. Says whether more of it is due.
    pub fn tend(&mut self, now: Instant) -> Result<bool, Error> {
        self.read_feed();
        if !self.seeded {
            self.seed()?;
        }
        let is_short = |id| self.folded(id).is_none_or(|folded| folded.bookmark.events <= UNASKED_EVENTS_MAX);
        let due = self.behind.iter().filter(|(id, changed)| {
            changed.is_none_or(|at| now.duration_since(at) >= QUIET && (self.cache.holds(id) || is_short(id)))
        });
        let to_fold = Vec::from_iter(due.map(|(id, _)| id.clone()).take(TENDED_MAX));
        to_fold.iter().try_for_each(|id| self.refresh(id))?;

        let due = self.unsaved.iter().filter(|(_, since)| now.duration_since(**since) >= SAVE_PERIOD);
        let to_save = Vec::from_iter(due.map(|(id, _)| id.clone()).take(TENDED_MAX));
        to_save.iter().try_for_each(|id| self.save(id))?;

        self.cache.trim(now);
        if self.store.has_space_to_spare() {
            self.files.compact();
        }
        Ok(to_fold.len().max(to_save.len()) == TENDED_MAX)
    }

    /// A conversation as it now stands. Its row follows.
    pub fn project(&mut self, id: &ConversationId, with_thread: bool) -> Result<Option<&Projection>, Error> {
        let read = match self.cache.take(id).filter(|open| open.projection.has_thread() || !with_thread) {
            Some(open) => open.advance(&self.store, id),
            None => Open::read(&self.store, id, with_thread),
        };
        let content = match &read {
            Ok(open) => open.as_ref().map(ready),
            Err(error) if is_unreadable(error) => Some(Content::Damaged(error.to_string())),
            Err(_) => return read.map(|_| None),
        };
        self.put(id, content)?;
        self.behind.remove(id);
        Ok(read?.map(|open| &self.cache.keep(id, open).projection))
    }

    /// The most recent of the missing rows, each with its saved summary if there is one.
    pub fn missing(&mut self, count: usize) -> Vec<(ConversationId, Option<Vec<u8>>)> {
        self.rows.missing().take(count).map(|(_, id)| (id.clone(), self.files.read(id))).collect()
    }

    /// Makes a missing row.
    pub fn make(&mut self, id: &ConversationId) -> Result<(), Error> {
        let content = load(&self.store, id, self.files.read(id))?;
        self.fill(id, content)
    }

    /// Takes what [`load`] gave, unless the row has been made or removed meanwhile.
    pub fn fill(&mut self, id: &ConversationId, content: Option<Content>) -> Result<(), Error> {
        if !self.rows.get(id).is_some_and(|row| matches!(row.content, Content::Missing)) {
            return Ok(());
        }
        if !matches!(content, Some(Content::Loaded(_))) {
            self.files.forget(id);
        }
        self.put(id, content)
    }

    /// Compares a row that came from its file with all of its records, so that a list shows damage to any of them.
    pub fn verify(&mut self, id: &ConversationId) -> Result<(), Error> {
        let Some(Row { content: Content::Loaded(folded), .. }) = self.rows.get(id) else { return Ok(()) };
        if !self.store.is_unchanged(id, &folded.bookmark)? {
            return self.refresh(id);
        }
        if let Some(Row { contact, marks, content: Content::Loaded(folded) }) = self.rows.remove(id) {
            self.rows.insert(id, Row { contact, marks, content: Content::Ready(folded) });
        }
        Ok(())
    }

    /// Gives a missing row to each conversation that has none or is behind. It unseals nothing.
    fn seed(&mut self) -> Result<(), Error> {
        self.seeded = false;
        self.behind.drain().for_each(|(id, _)| drop(self.rows.remove(&id)));
        for listed in self.store.listing(0, None) {
            let Listed { conversation, contact, marks } = listed?;
            if self.rows.get(&conversation).is_none() {
                self.rows.insert(&conversation, Row { contact, marks, content: Content::Missing });
            }
        }
        // Format 1's marks do not say who needs a person, so the records must.
        self.behind.extend(self.store.listed_by_format_1()?.into_iter().map(|listed| (listed.conversation, None)));
        // A conversation that moved while the list was read can have been passed over.
        self.read_feed();
        self.files.retain(|id| self.rows.get(id).is_some() || self.behind.contains_key(id));
        self.seeded = true;
        Ok(())
    }

    fn refresh(&mut self, id: &ConversationId) -> Result<(), Error> {
        self.project(id, false).map(drop).or_else(|error| if is_unreadable(&error) { Ok(()) } else { Err(error) })
    }

    fn folded(&self, id: &ConversationId) -> Option<&Folded> {
        self.rows.get(id)?.content.folded()
    }

    /// No content means that there is no such conversation.
    fn put(&mut self, id: &ConversationId, content: Option<Content>) -> Result<(), Error> {
        let before = self.folded(id).map(|folded| folded.bookmark);
        let listed = match content.as_ref().map(Content::folded) {
            Some(Some(Folded { summary, .. })) => Some((summary.snapshot.contact.clone(), summary.marks)),
            Some(None) => match self.rows.get(id) {
                Some(row) => Some((row.contact.clone(), row.marks)),
                None => self.store.listed(id.clone())?.map(|listed| (listed.contact, listed.marks)),
            },
            None => None,
        };
        let Some((content, (contact, marks))) = content.zip(listed) else {
            self.rows.remove(id);
            self.unsaved.remove(id);
            self.files.forget(id);
            return Ok(());
        };
        let changed = matches!(&content, Content::Ready(folded) if Some(folded.bookmark) != before);
        self.rows.insert(id, Row { contact, marks, content });
        if changed && self.files.holds(id) {
            self.unsaved.entry(id.clone()).or_insert_with(Instant::now);
        } else if changed {
            self.save(id)?;
        }
        Ok(())
    }

    fn save(&mut self, id: &ConversationId) -> Result<(), Error> {
        self.unsaved.remove(id);
        let Some(folded) = self.folded(id).filter(|_| self.store.has_space_to_spare()) else { return Ok(()) };
        self.store.seal_for(id, &purpose(), folded)?.into_iter().for_each(|sealed| self.files.write(id, &sealed));
        Ok(())
    }
}

/// A row's content: its saved summary if that is whole and up to date, and otherwise a new one.
pub(crate) fn load(store: &Store, id: &ConversationId, saved: Option<Vec<u8>>) -> Result<Option<Content>, Error> {
    if let Some(sealed) = saved
        && let Some(folded) = store.unseal_for::<Box<Folded>>(id, &purpose(), &sealed)?
        && store.ends_at(id, &folded.bookmark)?
    {
        return Ok(Some(Content::Loaded(folded)));
    }
    match Open::read(store, id, false) {
        Err(error) if is_unreadable(&error) => Ok(Some(Content::Damaged(error.to_string()))),
        read => Ok(read?.as_ref().map(ready)),
    }
}

/// A fault of one conversation, which leaves the others usable.
pub(crate) fn is_unreadable(error: &Error) -> bool {
    matches!(error, Error::Damaged(_) | Error::NewerRecord(_))
}

fn ready(open: &Open) -> Content {
    Content::Ready(Box::new(Folded { summary: open.projection.summary(), bookmark: open.bookmark }))
}

/// What a summary is sealed for, so that one from another release does not open.
pub(crate) fn purpose() -> String {
    format!("summary {SUMMARY_VERSION} {RULES_VERSION} {}", env!("CARGO_PKG_VERSION"))
}
