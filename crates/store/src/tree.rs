//! sled, behind a handle that can close and reopen it. Its panics become errors, and its errors end an iteration,
//! which sled would go on with for ever.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::RangeBounds;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use sled::IVec;

use crate::Error;
use crate::segments::SEGMENT_BYTES;

const CACHE_BYTES: u64 = 64 * 1024 * 1024;
/// sled reclaims one segment in each period. With its defaults, a busy log outgrows that and takes half as much again.
const RECLAIM_PERIOD_MS: u64 = 100;
/// A sled that has been closed lets go of its lock from a background thread.
const UNLOCK_WAIT: Duration = Duration::from_secs(10);

pub(crate) struct Tree {
    folder: PathBuf,
    /// With sled's own file. Its `flush` uses `sync_file_range`, which does not survive a power cut.
    open: RwLock<Option<(sled::Db, File)>>,
    health: Arc<Health>,
}

#[derive(Default)]
struct Health {
    /// After one failed write, sled fails until it is reopened.
    failed: AtomicBool,
    damage: OnceLock<String>,
}

thread_local!(static IN_SLED: Cell<bool> = const { Cell::new(false) });

impl Health {
    fn watch<T>(&self, work: impl FnOnce() -> sled::Result<T>) -> Result<T, Error> {
        IN_SLED.set(true);
        let result = panic::catch_unwind(AssertUnwindSafe(work));
        IN_SLED.set(false);
        let cause = match result {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(sled::Error::Io(error))) if error.kind() != ErrorKind::UnexpectedEof => {
                self.failed.store(true, Ordering::Relaxed);
                return Err(error.into());
            }
            Ok(Err(error)) => error.to_string(),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                text.unwrap_or("sled gave up").chars().take(120).collect()
            }
        };
        Err(Error::Broken(self.damage.get_or_init(|| format!("a part of `log/db` cannot be read ({cause})")).clone()))
    }
}

/// A panic of sled's is reported as damage, and not printed as a crash too.
fn keep_sled_quiet() {
    static HOOKED: Once = Once::new();
    HOOKED.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IN_SLED.get() {
                usual(panic);
            }
        }));
    });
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
        *self.open.write().unwrap_or_else(PoisonError::into_inner) = Some((db, file));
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

    fn with<T>(&self, work: impl FnOnce(&sled::Db, &File) -> sled::Result<T>) -> Result<T, Error> {
        match &*self.open.read().unwrap_or_else(PoisonError::into_inner) {
            Some((db, file)) => self.health.watch(|| work(db, file)),
            None => Err(io::Error::new(ErrorKind::ResourceBusy, "the log is closed after a failed write").into()),
        }
    }

    /// Returns once it would survive a power cut.
    pub fn write(&self, write: impl FnOnce(&sled::Db) -> sled::Result<()>) -> Result<(), Error> {
        self.with(|db, file| {
            write(db)?;
            db.flush()?;
            Ok(file.sync_data()?)
        })
    }

    pub fn get(&self, place: impl AsRef<[u8]>) -> Result<Option<IVec>, Error> {
        self.with(|db, _| db.get(place))
    }

    pub fn range<K: AsRef<[u8]>>(&self, range: impl RangeBounds<K>) -> Entries {
        Entries { state: Some(self.with(|db, _| Ok(db.range(range)))), health: self.health.clone() }
    }

    pub fn scan_prefix(&self, prefix: impl AsRef<[u8]>) -> Entries {
        Entries { state: Some(self.with(|db, _| Ok(db.scan_prefix(prefix)))), health: self.health.clone() }
    }
}

pub(crate) struct Entries {
    state: Option<Result<sled::Iter, Error>>,
    health: Arc<Health>,
}

pub(crate) type Entry = (IVec, IVec);

impl Entries {
    pub fn keys(self) -> impl DoubleEndedIterator<Item = Result<IVec, Error>> {
        self.map(|entry| Ok(entry?.0))
    }

    pub fn values(self) -> impl DoubleEndedIterator<Item = Result<IVec, Error>> {
        self.map(|entry| Ok(entry?.1))
    }

    fn step(&mut self, step: fn(&mut sled::Iter) -> Option<sled::Result<Entry>>) -> Option<Result<Entry, Error>> {
        let Some(Ok(entries)) = &mut self.state else { return self.state.take()?.err().map(Err) };
        self.health.watch(|| step(entries).transpose()).inspect_err(|_| self.state = None).transpose()
    }
}

impl Iterator for Entries {
    type Item = Result<Entry, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.step(Iterator::next)
    }
}

impl DoubleEndedIterator for Entries {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.step(DoubleEndedIterator::next_back)
    }
}
