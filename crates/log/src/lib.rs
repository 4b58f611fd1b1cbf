//! The durable, sealed event log on sled.
//!
//! A data folder holds `log/` (sled: records and indexes), `keys` (each conversation's key, sealed under the master
//! key), `large` (values too big for sled) and `media/`. The format is described in `docs/storage.md`.

mod backup;
#[cfg(test)]
mod backup_tests;
mod change;
mod dictionary;
mod dump;
mod erase;
mod error;
mod files;
mod index;
mod keys;
mod listing;
mod media;
mod records;
mod replica;
mod restore;
mod shelf;
#[cfg(test)]
mod tests;
mod transaction;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, RwLock};

pub use backup::Backup;
pub use change::Change;
pub use error::Error;
pub use files::write_private;
pub use index::{Alert, Contact, Unfinished};
pub use keys::ConversationKey;
pub use listing::{Facet, Listed};
pub use media::SealedMedia;
use prusik_identity::SealingKey;
pub use replica::Membership;
pub use restore::Restored;
pub use shelf::Shelf;
pub use transaction::{Transaction, decode, encode};

use crate::files::AppendFile;

/// Of the store and of each record.
pub const FORMAT: u8 = 1;
const CACHE_BYTES: u64 = 64 * 1024 * 1024;
/// sled reclaims one segment in each period. With its defaults, a busy log outgrows that and takes half as much again.
const SEGMENT_BYTES: usize = 2 * 1024 * 1024;
const RECLAIM_PERIOD_MS: u64 = 100;
const FORMAT_FILE: &str = "format";
const FORMAT_KEY: &[u8] = b"mformat";
const MASTER_CHECK_KEY: &[u8] = b"mmaster";

pub struct Log {
    db: sled::Db,
    /// sled's own file. Its `flush` uses `sync_file_range`, which does not survive a power cut.
    db_file: File,
    keys: AppendFile,
    large: AppendFile,
    master: SealingKey,
    folder: PathBuf,
    /// Held while a commit is in sled but not yet on disk, so that no reader sees what a crash could undo.
    durable: RwLock<()>,
    /// Held for the whole of a commit.
    taps: Mutex<backup::Taps>,
}

impl Log {
    pub fn exists(folder: &Path) -> bool {
        folder.join("log/db").exists()
    }

    pub fn open(folder: &Path, master: SealingKey) -> Result<Self, Error> {
        if folder.join(restore::UNDER_WAY).exists() {
            return Err(Error::HalfRestored(folder.into()));
        }
        // Before sled is opened, since opening it writes, and a later format may not be sled's at all.
        let marked = std::fs::read_to_string(folder.join(FORMAT_FILE)).ok().and_then(|text| text.trim().parse().ok());
        if let Some(format) = marked.filter(|format| *format != FORMAT) {
            return Err(Error::Newer(format));
        }
        let log = Self::open_unmarked(folder, master)?;
        if marked.is_none() {
            write_private(&folder.join(FORMAT_FILE), format!("{FORMAT}\n").as_bytes())?;
        }
        Ok(log)
    }

    fn open_unmarked(folder: &Path, master: SealingKey) -> Result<Self, Error> {
        files::create_private_folder(&folder.join("media"))?;
        let keys = AppendFile::open(&folder.join("keys"))?;
        keys.lock().map_err(|_| Error::Locked(folder.into()))?;
        let large = AppendFile::open(&folder.join("large"))?;
        let config = sled::Config::new().path(folder.join("log")).cache_capacity(CACHE_BYTES);
        let db = config.segment_size(SEGMENT_BYTES).flush_every_ms(Some(RECLAIM_PERIOD_MS)).open()?;
        let db_file = File::open(folder.join("log/db"))?;
        let (durable, taps) = Default::default();
        let log = Self { db, db_file, keys, large, master, folder: folder.into(), durable, taps };
        log.check_or_initialise()?;
        Ok(log)
    }

    fn check_or_initialise(&self) -> Result<(), Error> {
        let Some(format) = self.db.get(FORMAT_KEY)? else {
            let mut transaction = self.begin();
            transaction.put(FORMAT_KEY.into(), vec![FORMAT]);
            transaction.put(MASTER_CHECK_KEY.into(), self.master.seal(MASTER_CHECK_KEY, b""));
            transaction.commit()?;
            for folder in [self.folder.join("log"), self.folder.clone()] {
                File::open(folder)?.sync_all()?;
            }
            return Ok(());
        };
        if *format != [FORMAT] {
            return Err(Error::Newer(format.first().copied().unwrap_or_default()));
        }
        let check = self.db.get(MASTER_CHECK_KEY)?;
        check.and_then(|check| self.master.open(MASTER_CHECK_KEY, &check)).map(drop).ok_or(Error::WrongMasterKey)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// One thread writes. Any may read.
    pub fn begin(&self) -> Transaction<'_> {
        Transaction::new(self)
    }
}
