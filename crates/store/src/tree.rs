//! The store's entries: sled, with the commits of the write-ahead log on top. It can be closed and opened again.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::{Bound, RangeBounds};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

use sled::IVec;

use crate::Error;
use crate::change::Staged;
use crate::entries::{Entries, Sources, Written};
use crate::health::{Health, keep_sled_quiet};
use crate::segments::SEGMENT_BYTES;
use crate::tally::{self, Tally};
use crate::wal::{self, Frame, Wal};

const CACHE_BYTES: u64 = 64 * 1024 * 1024;
/// sled reclaims one segment in each period. With its defaults, a busy log outgrows that and takes half as much again.
const RECLAIM_PERIOD_MS: u64 = 100;
/// A sled that has been closed lets go of its lock from a background thread.
const UNLOCK_WAIT: Duration = Duration::from_secs(10);

pub(crate) struct Tree {
    folder: PathBuf,
    open: RwLock<Option<Open>>,
    health: Arc<Health>,
}

type Recent = BTreeMap<IVec, Option<IVec>>;

struct Open {
    db: sled::Db,
    /// sled's own. Its `flush` uses `sync_file_range`, which does not survive a power cut.
    file: File,
    wal: Mutex<Wal>,
    /// What the write-ahead log holds and sled does not.
    recent: RwLock<Recent>,
}

impl Open {
    fn wal(&self) -> MutexGuard<'_, Wal> {
        self.wal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn recent(&self) -> RwLockReadGuard<'_, Recent> {
        self.recent.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn show(&self, Staged(writes): &Staged) {
        let written = writes.iter().map(|(place, value)| (place[..].into(), value.as_deref().map(IVec::from)));
        self.recent.write().unwrap_or_else(PoisonError::into_inner).extend(written);
    }
}

fn cloned((place, value): (&IVec, &Option<IVec>)) -> Written {
    (place.clone(), value.clone())
}

/// Returns once no sled has the folder open.
pub(crate) fn wait_for_unlock(folder: &Path) -> Result<(), Error> {
    let file = match File::open(folder.join("db")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        opened => opened?,
    };
    let started = Instant::now();
    while file.try_lock().is_err() {
        if started.elapsed() > UNLOCK_WAIT {
            return Err(Error::Locked(folder.into()));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(file.unlock()?)
}

impl Tree {
    pub fn open(folder: PathBuf) -> Result<Self, Error> {
        keep_sled_quiet();
        let tree = Self { folder, open: RwLock::default(), health: Arc::default() };
        tree.reopen().map(|()| tree)
    }

    /// sled writes as it opens, and overwrites whatever follows the first byte that it cannot read.
    pub fn reopen(&self) -> Result<(), Error> {
        wait_for_unlock(&self.folder)?;
        // sled would take a snapshot that it did not finish for its latest.
        for entry in crate::files::entries(&self.folder)? {
            if entry.extension().is_some_and(|extension| extension == "generating") {
                std::fs::remove_file(entry)?;
            }
        }
        let config = sled::Config::new().path(&self.folder).cache_capacity(CACHE_BYTES);
        let config = config.segment_size(SEGMENT_BYTES).flush_every_ms(Some(RECLAIM_PERIOD_MS));
        let db = self.health.watch(|| config.open())?;
        let file = File::open(self.folder.join("db"))?;
        // What a failed commit has left may be read from now on.
        file.sync_data()?;
        let saved = self.health.watch(|| db.get(tally::PLACE))?.and_then(|bytes| Tally::from_bytes(&bytes));
        let commits = wal::read(&self.folder)?;
        let commits = saved.map_or(&[][..], |saved| wal::following(&commits, &saved));
        let open = Open { db, file, wal: Wal::resume(&self.folder, commits)?.into(), recent: RwLock::default() };
        commits.iter().for_each(|commit| open.show(&commit.writes));
        *self.open.write().unwrap_or_else(PoisonError::into_inner) = Some(open);
        self.health.failed.store(false, Ordering::Relaxed);
        Ok(())
    }

    pub fn close(&self) {
        let open = self.open.write().unwrap_or_else(PoisonError::into_inner).take();
        // sled syncs as it closes, and panics if that fails.
        let _ = Health::default().watch(|| {
            drop(open);
            Ok(())
        });
        self.health.failed.store(true, Ordering::Relaxed);
    }

    pub fn has_failed(&self) -> bool {
        self.health.failed.load(Ordering::Relaxed)
    }

    pub fn damage(&self) -> &OnceLock<String> {
        &self.health.damage
    }

    fn with<T>(&self, work: impl FnOnce(&Open) -> sled::Result<T>) -> Result<T, Error> {
        match &*self.open.read().unwrap_or_else(PoisonError::into_inner) {
            Some(open) => self.health.watch(|| work(open)),
            None => Err(io::Error::new(ErrorKind::ResourceBusy, "the log is closed after a failed write").into()),
        }
    }

    /// Gives nothing if the write-ahead log has no room for these writes, which then need a checkpoint.
    pub fn frame(&self, writes: &Staged) -> Result<Option<Frame>, Error> {
        self.with(|open| Ok(open.wal().frame(writes)))
    }

    /// Returns once it would survive a power cut. Reads see it after [`Self::show`].
    pub fn append(&self, frame: &Frame) -> Result<(), Error> {
        self.with(|open| Ok(open.wal().append(frame)?))
    }

    pub fn show(&self, writes: &Staged) -> Result<(), Error> {
        self.with(|open| {
            open.show(writes);
            Ok(())
        })
    }

    /// Puts all recent writes into sled, with these after them. Returns once that would survive a power cut.
    pub fn checkpoint(&self, writes: &Staged) -> Result<(), Error> {
        self.with(|open| {
            // First, or an older write would hide a part of these once sled has them.
            open.show(writes);
            let mut batch = sled::Batch::default();
            for (place, value) in open.recent().iter().map(cloned) {
                match value {
                    Some(value) => batch.insert(place, value),
                    None => batch.remove(place),
                }
            }
            open.db.apply_batch(batch)?;
            open.db.flush()?;
            open.file.sync_data()?;
            open.wal().rewind();
            open.recent.write().unwrap_or_else(PoisonError::into_inner).clear();
            Ok(())
        })
    }

    pub fn get(&self, place: impl AsRef<[u8]>) -> Result<Option<IVec>, Error> {
        self.with(|open| {
            let recent = open.recent().get(place.as_ref()).cloned();
            recent.map_or_else(|| open.db.get(place), Ok)
        })
    }

    pub fn range<K: AsRef<[u8]>>(&self, range: impl RangeBounds<K>) -> Entries {
        let bounds = (range.start_bound().map(K::as_ref), range.end_bound().map(K::as_ref));
        self.entries(bounds.0, |place| RangeBounds::<[u8]>::contains(&bounds, place), |db| db.range::<&[u8], _>(bounds))
    }

    pub fn scan_prefix(&self, prefix: impl AsRef<[u8]>) -> Entries {
        let prefix = prefix.as_ref();
        self.entries(Bound::Included(prefix), |place| place.starts_with(prefix), |db| db.scan_prefix(prefix))
    }

    /// The recent writes are taken first, so that a checkpoint meanwhile hides none of them.
    fn entries(
        &self,
        start: Bound<&[u8]>,
        is_within: impl Fn(&[u8]) -> bool,
        saved: impl FnOnce(&sled::Db) -> sled::Iter,
    ) -> Entries {
        let sources = self.with(|open| {
            let recent = open.recent();
            let within = recent.range::<[u8], _>((start, Bound::Unbounded)).take_while(|(place, _)| is_within(place));
            Ok(Sources::new(saved(&open.db), within.map(cloned).collect()))
        });
        Entries::new(sources, self.health.clone())
    }
}
