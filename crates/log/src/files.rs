//! The files beside sled. Only their owner can read them.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// Addressed by offset. Bytes that a crash left half written are never referred to, so they need no repair.
pub(crate) struct AppendFile {
    file: File,
    end: AtomicU64,
    unsynced: AtomicBool,
}

impl AppendFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)?;
        Ok(Self { end: file.metadata()?.len().into(), file, unsynced: false.into() })
    }

    pub fn lock(&self) -> Result<(), fs::TryLockError> {
        self.file.try_lock()
    }

    pub fn append(&self, bytes: &[u8]) -> io::Result<u64> {
        let offset = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.overwrite(offset, bytes).map(|()| offset)
    }

    pub fn overwrite(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.unsynced.store(true, Ordering::Relaxed);
        self.file.write_all_at(bytes, offset)
    }

    /// `None` if the file ends before that.
    pub fn read(&self, offset: u64, length: usize) -> io::Result<Option<Vec<u8>>> {
        if offset.saturating_add(length as u64) > self.end.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, offset).map(|()| Some(bytes))
    }

    pub fn sync(&self) -> io::Result<()> {
        if self.unsynced.swap(false, Ordering::Relaxed) { self.file.sync_data() } else { Ok(()) }
    }
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Writes a file whole or not at all, durably, with its folder.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    create_private_folder(folder)?;
    let partial = path.with_extension("partial");
    let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&partial)?;
    file.write_all(bytes)?;
    file.sync_data()?;
    fs::rename(partial, path)?;
    File::open(folder)?.sync_all()
}
