//! Space that is held back in a file, and given up when the disk fills, so that the log can still be opened and people
//! erased.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::fs::{FallocateFlags, fallocate, statvfs};

const FILE: &str = "reserve";
/// To open, sled fills one segment and writes a snapshot, which grows with the log. An erasure may then need a checkpoint.
const RESERVE_BYTES_MIN: u64 = 6 * 1024 * 1024;
const LOG_BYTES_PER_RESERVED_BYTE: u64 = 64;
/// A commit leaves this much free for a checkpoint, since a write that fails inside sled costs a reopening.
pub(crate) const FREE_BYTES_MIN: u64 = 2 * 1024 * 1024;

pub(crate) struct Reserve {
    folder: PathBuf,
    /// The fault for which it was given up.
    released: Mutex<Option<String>>,
}

pub(crate) fn free_bytes(folder: &Path) -> io::Result<u64> {
    // A file system that gives no size has no known limit.
    Ok(statvfs(folder)
        .map(|disk| if disk.f_blocks == 0 { u64::MAX } else { disk.f_bavail.saturating_mul(disk.f_frsize) })?)
}

pub(crate) fn wanted_bytes(folder: &Path) -> u64 {
    RESERVE_BYTES_MIN + folder.join("log/db").metadata().map_or(0, |store| store.len() / LOG_BYTES_PER_RESERVED_BYTE)
}

pub(crate) fn full() -> io::Error {
    io::Error::new(ErrorKind::StorageFull, "the disk is full")
}

impl Reserve {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), released: Mutex::default() }
    }

    /// Before sled is opened.
    pub fn make_room(folder: &Path) -> io::Result<()> {
        if free_bytes(folder)? < wanted_bytes(folder) {
            Self::new(folder).release(&full());
        }
        Ok(())
    }

    fn released(&self) -> MutexGuard<'_, Option<String>> {
        self.released.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Why it was given up, until it is held again.
    pub fn fault(&self) -> Option<String> {
        self.released().clone()
    }

    pub fn release(&self, fault: &io::Error) {
        self.released().get_or_insert_with(|| fault.to_string());
        // It may be gone already, and a disk that refuses this fails the next write too.
        let _ = fs::remove_file(self.folder.join(FILE));
    }

    pub fn take(&self) -> io::Result<()> {
        let (path, wanted) = (self.folder.join(FILE), wanted_bytes(&self.folder));
        let missing = wanted.saturating_sub(path.metadata().map_or(0, |file| file.len()));
        if free_bytes(&self.folder)? < missing + 2 * FREE_BYTES_MIN {
            return Err(full());
        }
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        match fallocate(file, FallocateFlags::empty(), 0, wanted).map_err(io::Error::from) {
            Err(error) if error.kind() != ErrorKind::Unsupported => return Err(error),
            _ => *self.released() = None,
        }
        Ok(())
    }

    /// A limit on the size of one file says nothing of the disk.
    pub fn take_at_start(&self) {
        if let Some(error) = self.take().err().filter(|error| error.kind() != ErrorKind::FileTooLarge) {
            self.release(&error);
        }
    }
}
