//! An open data folder.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, RwLock};

use prusik_identity::SealingKey;

use crate::files::AppendFile;
use crate::format::DAMAGE_FILE;
use crate::reserve::Reserve;
use crate::tree::Tree;
use crate::writer::Writer;
use crate::{Error, MasterKey, write_private};

pub struct Store {
    pub(crate) db: Tree,
    pub(crate) keys: AppendFile,
    pub(crate) large: AppendFile,
    pub(crate) master: MasterKey,
    pub(crate) hashing: RwLock<SealingKey>,
    pub(crate) folder: PathBuf,
    pub(crate) reserve: Reserve,
    /// Held while a commit becomes readable, so that no reader sees a part of it, or what a crash could undo.
    pub(crate) durable: RwLock<()>,
    /// Held for the whole of a commit.
    pub(crate) writer: Mutex<Writer>,
    /// A key, a large value or a file that was found damaged. Its seal keeps the harm to whatever it belongs to.
    pub(crate) flaw: OnceLock<String>,
    pub(crate) checked: bool,
}

impl Store {
    pub(crate) fn writer(&self) -> MutexGuard<'_, Writer> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether sled was found to have lost something. Nothing that it says can be trusted then, so the folder gets a
    /// note that makes every start refuse it until it is repaired.
    pub fn note_if_broken(&self) -> Option<Error> {
        let damage = self.db.damage().get()?;
        if let Err(error) = write_private(&self.folder.join(DAMAGE_FILE), damage.as_bytes()) {
            tracing::error!(%error, "the damage cannot be noted in the data folder");
        }
        Some(Error::Broken(damage.clone()))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }
}
