//! The write-ahead log, which holds the commits since sled's last checkpoint. A write to sled wakes all of its threads
//! and grows its file, which costs many times what one write and sync of this file do.
//!
//! It has a fixed size, so a sync has no metadata to write, and it is filled from the start again after each checkpoint.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde_bytes::{ByteBuf, Bytes};

use crate::change::Staged;
use crate::files::sync_folder;
use crate::format::WAL_FILE;
use crate::tally::{self, Tally};

/// Commits wait while this much goes into sled.
const WAL_BYTES: usize = 512 * 1024;
/// Each commit has sectors of its own, so a write that is torn harms no earlier one.
const SECTOR_BYTES: usize = 512;
/// A checksum and a length.
const HEADER_BYTES: usize = 8;

pub(crate) struct Commit {
    pub tally: Tally,
    pub writes: Staged,
    /// Where the next one starts.
    pub end: usize,
}

/// A commit as the file holds it.
pub(crate) struct Frame(Vec<u8>);

impl Frame {
    /// Gives nothing if it would take more than `room`.
    fn new(Staged(writes): &Staged, room: usize) -> Option<Self> {
        let least = writes.iter().map(|(place, value)| place.len() + value.as_ref().map_or(0, Vec::len)).sum::<usize>();
        let mut bytes = Vec::with_capacity(Some(least).filter(|least| *least < room)? + 2 * SECTOR_BYTES);
        bytes.resize(HEADER_BYTES, 0);
        let writes = writes.iter().map(|(place, value)| (Bytes::new(place), value.as_deref().map(Bytes::new)));
        rmp_serde::encode::write(&mut bytes, &Vec::from_iter(writes)).ok()?;
        let length = u32::try_from(bytes.len() - HEADER_BYTES).ok()?;
        bytes[4..HEADER_BYTES].copy_from_slice(&length.to_be_bytes());
        let checksum = crc32fast::hash(&bytes[4..]);
        bytes[..4].copy_from_slice(&checksum.to_be_bytes());
        bytes.resize(bytes.len().next_multiple_of(SECTOR_BYTES), 0);
        (bytes.len() <= room).then_some(Self(bytes))
    }
}

fn commit_at(file: &[u8], start: usize) -> Option<Commit> {
    let (checksum, summed) = file[start..].split_first_chunk()?;
    let (length, rest) = summed.split_first_chunk()?;
    let body = rest.get(..u32::from_be_bytes(*length) as usize)?;
    if crc32fast::hash(&summed[..length.len() + body.len()]).to_be_bytes() != *checksum {
        return None;
    }
    let writes = rmp_serde::from_slice::<Vec<(ByteBuf, Option<ByteBuf>)>>(body).ok()?;
    let writes = writes.into_iter().map(|(place, value)| (place.into_vec(), value.map(ByteBuf::into_vec)));
    let writes = Staged(writes.collect());
    let tally = Tally::from_bytes(writes.0.get(tally::PLACE)?.as_deref()?)?;
    Some(Commit { tally, writes, end: (start + HEADER_BYTES + body.len()).next_multiple_of(SECTOR_BYTES) })
}

/// The whole commits that follow the latest checkpoint which any of them names, in order. Damage leaves gaps.
pub(crate) fn read(folder: &Path) -> io::Result<Vec<Commit>> {
    let file = match std::fs::read(folder.join(WAL_FILE)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        read => read?,
    };
    let (mut commits, mut start) = (Vec::new(), 0);
    while start < file.len().min(WAL_BYTES) {
        let commit = commit_at(&file, start);
        start = commit.as_ref().map_or(start + SECTOR_BYTES, |commit| commit.end);
        commits.extend(commit);
    }
    let latest = commits.iter().map(|commit| commit.tally.checkpoint).max();
    commits.retain(|commit| Some(commit.tally.checkpoint) == latest);
    Ok(commits)
}

/// Those that lead on from a checkpoint without a gap.
pub(crate) fn following<'a>(commits: &'a [Commit], saved: &Tally) -> &'a [Commit] {
    let follows = |(commit, number): &(&Commit, u64)| {
        (commit.tally.checkpoint, commit.tally.commit) == (saved.checkpoint, *number)
    };
    &commits[..commits.iter().zip(saved.commit + 1..).take_while(follows).count()]
}

pub(crate) struct Wal {
    folder: PathBuf,
    /// Opened by the first commit, so that a store which is refused keeps the file as it is.
    file: Option<File>,
    end: usize,
}

impl Wal {
    /// Goes on after `commits`, which may be read from now on.
    pub fn resume(folder: &Path, commits: &[Commit]) -> io::Result<Self> {
        let end = commits.last().map_or(0, |commit| commit.end);
        if end > 0 {
            // The last one may be unsynced. After a sync that failed, the system tries again only if it is written again.
            let start = commits.iter().nth_back(1).map_or(0, |commit| commit.end);
            let path = folder.join(WAL_FILE);
            let (bytes, file) = (std::fs::read(&path)?, File::options().write(true).open(path)?);
            file.write_all_at(bytes.get(start..end.min(bytes.len())).unwrap_or_default(), start as u64)?;
            file.sync_data()?;
        }
        Ok(Self { folder: folder.into(), file: None, end })
    }

    /// Gives nothing if there is no room for these writes.
    pub fn frame(&self, writes: &Staged) -> Option<Frame> {
        Frame::new(writes, WAL_BYTES.saturating_sub(self.end))
    }

    /// Returns once it would survive a power cut.
    pub fn append(&mut self, Frame(bytes): &Frame) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(open_at_full_size(&self.folder)?),
        };
        file.write_all_at(bytes, self.end as u64)?;
        file.sync_data()?;
        self.end += bytes.len();
        Ok(())
    }

    /// Only once sled has all of it on disk.
    pub fn rewind(&mut self) {
        self.end = 0;
    }
}

fn open_at_full_size(folder: &Path) -> io::Result<File> {
    let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(folder.join(WAL_FILE))?;
    let length = file.metadata()?.len();
    // Space that is only reserved would still cost each first write a change of metadata.
    file.write_all_at(&vec![0; WAL_BYTES.saturating_sub(length as usize)], length)?;
    sync_folder(folder)?;
    Ok(file)
}
