//! The files beside sled. Only their owner can read them.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use rustix::fs::{FallocateFlags, fallocate};

/// The unit in which file systems give space back.
const BLOCK_BYTES: u64 = 4096;

/// Addressed by offset. Bytes that a crash left half written are never referred to, so they need no repair.
pub(crate) struct AppendFile {
    file: File,
    end: AtomicU64,
    unsynced: AtomicBool,
}

impl AppendFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)?;
        // A process that was killed may have left its last bytes unsynced.
        Ok(Self { end: file.metadata()?.len().into(), file, unsynced: true.into() })
    }

    pub fn lock(&self) -> Result<(), fs::TryLockError> {
        self.file.try_lock()
    }

    pub fn end(&self) -> u64 {
        self.end.load(Ordering::Relaxed)
    }

    /// One thread appends.
    pub fn append(&self, bytes: &[u8]) -> io::Result<u64> {
        let offset = self.end();
        self.overwrite(offset, bytes)?;
        Ok(self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed))
    }

    /// Drops what no commit has referred to. If the file cannot be cut, later bytes overwrite it.
    pub fn rewind(&self, end: u64) {
        self.end.store(end, Ordering::Relaxed);
        let _ = self.file.set_len(end);
    }

    /// Fills a file that was cut with zeros, so that no offset is given out twice.
    pub fn extend_to(&self, end: u64) -> io::Result<()> {
        self.unsynced.store(true, Ordering::Relaxed);
        self.file.set_len(self.end.fetch_max(end, Ordering::Relaxed).max(end))
    }

    pub fn overwrite(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.unsynced.store(true, Ordering::Relaxed);
        self.file.write_all_at(bytes, offset)
    }

    /// Gives the space of these bytes back, with that of any zeros in their blocks. They read as zeros from then on, and
    /// the file keeps its length. A file system that cannot make holes keeps the bytes.
    pub fn release(&self, offset: u64, length: u64) -> io::Result<()> {
        let (mut start, mut end) = (offset, offset.saturating_add(length).min(self.end()));
        let are_zeros = |from: u64, to: u64| {
            self.read(from, (to - from) as usize).map(|bytes| bytes.is_some_and(|it| it.iter().all(|byte| *byte == 0)))
        };
        if start >= end {
            return Ok(());
        }
        let (before, after) = (start - start % BLOCK_BYTES, end.next_multiple_of(BLOCK_BYTES));
        if are_zeros(before, start)? {
            start = before;
        }
        if are_zeros(end, after)? {
            end = after;
        }
        let _ = fallocate(&self.file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, start, end - start);
        Ok(())
    }

    /// `None` if the file ends before that.
    pub fn read(&self, offset: u64, length: usize) -> io::Result<Option<Vec<u8>>> {
        if offset.saturating_add(length as u64) > self.end() {
            return Ok(None);
        }
        let mut bytes = vec![0; length];
        match self.file.read_exact_at(&mut bytes, offset) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(None),
            read => read.map(|()| Some(bytes)),
        }
    }

    pub fn sync(&self) -> io::Result<()> {
        if self.unsynced.load(Ordering::Relaxed) {
            self.file.sync_data()?;
            self.unsynced.store(false, Ordering::Relaxed);
        }
        Ok(())
    }
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A folder that is missing has none.
pub(crate) fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed?.map(|entry| Ok(entry?.path())).collect(),
    }
}

pub(crate) fn remove_folder(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// Writes a file whole or not at all, durably, with its folder.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    create_private_folder(folder)?;
    let partial = path.with_extension("partial");
    let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&partial)?;
    // What a full disk has taken of it is given back.
    file.write_all(bytes).and_then(|()| file.sync_data()).inspect_err(|_| drop(fs::remove_file(&partial)))?;
    fs::rename(partial, path)?;
    sync_folder(folder)
}
