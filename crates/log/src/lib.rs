//! The durable, sealed event log on sled.
//!
//! A data folder holds `log/` (sled: records and indexes), `keys` (each conversation's key, sealed under the master
//! key), `large` (values too big for sled) and `media/`. The format is described in `docs/storage.md`.

mod change;
mod error;
mod files;
mod index;
mod keys;
mod media;
mod records;
mod replica;
mod shelf;
#[cfg(test)]
mod tests;
mod transaction;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::RwLock;

pub use change::Change;
pub use error::Error;
pub use files::write_private;
pub use index::{Alert, Contact, Listed, Unfinished};
pub use keys::ConversationKey;
pub use media::SealedMedia;
use prusik_identity::SealingKey;
pub use replica::Membership;
pub use shelf::Shelf;
pub use transaction::{Transaction, decode, encode};

use crate::files::AppendFile;

/// Of the store and of each record.
pub const FORMAT: u8 = 1;
const CACHE_BYTES: u64 = 64 * 1024 * 1024;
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
}

impl Log {
    pub fn exists(folder: &Path) -> bool {
        folder.join("log/db").exists()
    }

    pub fn open(folder: &Path, master: SealingKey) -> Result<Self, Error> {
        files::create_private_folder(&folder.join("media"))?;
        let keys = AppendFile::open(&folder.join("keys"))?;
        keys.lock().map_err(|_| Error::Locked(folder.into()))?;
        let large = AppendFile::open(&folder.join("large"))?;
        let db = sled::Config::new().path(folder.join("log")).cache_capacity(CACHE_BYTES).open()?;
        let db_file = File::open(folder.join("log/db"))?;
        let log = Self { db, db_file, keys, large, master, folder: folder.into(), durable: RwLock::new(()) };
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

    /// One thread writes. Any may read.
    pub fn begin(&self) -> Transaction<'_> {
        Transaction::new(self)
    }
}
