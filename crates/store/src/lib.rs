//! The durable, sealed event log on sled.
//!
//! A data folder holds `log/` (sled: records and indexes), `keys` (each conversation's key, sealed under the master
//! key), `large` (values too big for sled), `media/` and `mark` (what the rest should add up to). The format is
//! described in `docs/storage.md`.

mod backup;
#[cfg(test)]
mod backup_tests;
mod change;
#[cfg(test)]
mod damage_tests;
mod derived;
mod dictionary;
mod dump;
mod erase;
mod error;
mod feed;
mod files;
mod index;
mod keys;
mod listing;
mod media;
mod open;
mod outbound;
mod pages;
mod records;
mod repair;
mod replica;
mod restore;
mod segments;
mod space;
mod spending;
mod storage;
#[cfg(test)]
mod storage_tests;
mod survey;
mod table;
mod tally;
#[cfg(test)]
mod tests;
mod transaction;
mod tree;
mod versions;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, RwLock};

pub use backup::Backup;
pub use change::Change;
pub use derived::Bookmark;
pub use dump::Check;
pub use error::Error;
pub use feed::{Feed, Touch};
pub use files::write_private;
pub use keys::ConversationKey;
pub use media::SealedMedia;
use prusik_identity::SealingKey;
pub use prusik_partition::{Alert, Contact, Listed, Unfinished};
pub use repair::Repaired;
pub use replica::Membership;
pub use restore::Restored;
pub use table::Table;
pub use transaction::{Edit, Transaction, decode, encode};
pub use versions::digests;

use crate::change::Writer;
use crate::files::AppendFile;

/// Of a data folder, a backup and a journal.
pub const FORMAT: u8 = 2;
/// The first byte of every sealed value. Records are never rewritten, so it does not follow the format.
const SEALED: u8 = 1;

pub struct Store {
    db: tree::Tree,
    keys: AppendFile,
    large: AppendFile,
    master: SealingKey,
    folder: PathBuf,
    reserve: space::Reserve,
    /// Held while a commit is in sled but not yet on disk, so that no reader sees what a crash could undo.
    durable: RwLock<()>,
    /// Held for the whole of a commit.
    writer: Mutex<Writer>,
    /// A key, a large value or a file that was found damaged. Its seal keeps the harm to whatever it belongs to.
    flaw: OnceLock<String>,
    checked: bool,
}

impl Store {
    fn writer(&self) -> MutexGuard<'_, Writer> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether sled was found to have lost something. Nothing that it says can be trusted then, so the folder gets a
    /// note that makes every start refuse it until it is repaired.
    pub fn note_if_broken(&self) -> Option<Error> {
        let damage = self.db.damage().get()?;
        if let Err(error) = write_private(&self.folder.join(open::DAMAGE_FILE), damage.as_bytes()) {
            tracing::error!(%error, "the damage cannot be noted in the data folder");
        }
        Some(Error::Broken(damage.clone()))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// One thread writes. Any may read.
    pub fn begin(&self) -> Transaction<'_> {
        Transaction::new(self)
    }
}
