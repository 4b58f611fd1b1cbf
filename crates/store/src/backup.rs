//! Writing a backup while commits go on.
//!
//! Each step of the dump is followed by whatever was committed since the step before. A value that the dump read too
//! early is thus overwritten by its later change, and the file adds up to the store as it is after the last step.

use std::sync::Arc;

use prusik_conversation::Millis;
use prusik_identity::SealingKey;
use prusik_partition::PartitionSet;
use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::dump::Cursor;
use crate::{Change, Error, FORMAT, MasterKey, Store, encode};

pub(crate) const MAGIC: &[u8] = b"prusik backup\n";
/// The magic, the format, and random bytes that tie the frames to this file.
pub(crate) const HEADER_BYTES: usize = MAGIC.len() + 1 + 32;
/// A frame ends with the change that takes it past this.
const FRAME_BYTES: usize = 1024 * 1024;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Frame {
    Begun {
        at: Millis,
        /// Format 1 derived it from the master key.
        #[serde(default)]
        hashing: Option<[u8; 32]>,
    },
    Changes(Vec<Change>),
    /// The digest is of every byte before this frame.
    Ended {
        changes: u64,
        digest: ByteBuf,
    },
}

/// What a frame is sealed for, so that it opens at no other position and in no other file.
pub(crate) fn frame_place(header: &[u8], index: u64) -> Vec<u8> {
    [header, &index.to_be_bytes()].concat()
}

/// Turns changes into the bytes of a backup.
pub struct BackupFile {
    master: MasterKey,
    header: Vec<u8>,
    frames: u64,
    changes: u64,
    digest: Context,
    made: Vec<u8>,
}

impl BackupFile {
    pub fn begin(store: &Store, at: Millis) -> Result<Self, Error> {
        let header = [MAGIC, &[FORMAT], SealingKey::generate().expose()].concat();
        let (made, mut digest) = (header.clone(), Context::new(&SHA256));
        digest.update(&header);
        let mut file = Self { master: store.master.clone(), header, frames: 0, changes: 0, digest, made };
        file.write(&Frame::Begun { at, hashing: Some(*store.hashing_key().expose()) }).map(|()| file)
    }

    pub fn add(&mut self, changes: impl IntoIterator<Item = Change>) -> Result<(), Error> {
        let (mut changes, mut frame, mut bytes) = (changes.into_iter().peekable(), Vec::new(), 0);
        while let Some(mut change) = changes.next() {
            self.master.reseal_change(&mut change);
            (self.changes, bytes) = (self.changes + 1, bytes + change.bytes());
            frame.push(change);
            if bytes >= FRAME_BYTES || changes.peek().is_none() {
                self.write(&Frame::Changes(std::mem::take(&mut frame)))?;
                bytes = 0;
            }
        }
        Ok(())
    }

    pub fn end(&mut self) -> Result<(), Error> {
        let digest = self.digest.clone().finish().as_ref().to_vec().into();
        self.write(&Frame::Ended { changes: self.changes, digest })
    }

    /// The next of the bytes that are made.
    pub fn take(&mut self, bytes_max: usize) -> Vec<u8> {
        self.made.drain(..bytes_max.min(self.made.len())).collect()
    }

    fn write(&mut self, frame: &Frame) -> Result<(), Error> {
        let sealed = self.master.current().seal(&frame_place(&self.header, self.frames), &encode(frame)?);
        for bytes in [&(sealed.len() as u32).to_be_bytes()[..], &sealed] {
            self.digest.update(bytes);
            self.made.extend_from_slice(bytes);
        }
        self.frames += 1;
        Ok(())
    }
}

/// Of a store that holds every partition.
pub struct Backup {
    store: Arc<Store>,
    file: BackupFile,
    /// Nothing, once the last frame is made.
    cursor: Option<Cursor>,
}

impl Backup {
    pub fn begin(store: Arc<Store>, at: Millis) -> Result<Self, Error> {
        if let Some(flaw) = store.flaw.get().or(store.db.damage().get()) {
            return Err(Error::Broken(flaw.clone()));
        }
        if store.held()? != PartitionSet::ALL {
            let partial = "this data folder holds only some of a cluster's partitions. Back the cluster up with --url";
            return Err(Error::Backup(partial.into()));
        }
        let file = BackupFile::begin(&store, at)?;
        store.writer().taps.0.insert(file.header.clone(), Default::default());
        Ok(Self { store, file, cursor: Some(Cursor::default()) })
    }

    /// The file's next bytes, and none at its end.
    pub fn read(&mut self, bytes_max: usize) -> Result<Vec<u8>, Error> {
        while self.file.made.len() < bytes_max && !self.is_made() {
            self.step()?;
        }
        Ok(self.file.take(bytes_max))
    }

    /// Whether the last frame is made, so that later commits are left out.
    pub(crate) fn is_made(&self) -> bool {
        self.cursor.is_none()
    }

    fn step(&mut self) -> Result<(), Error> {
        let dumped = self.cursor.as_mut().map(|cursor| cursor.step(&self.store)).transpose()?.flatten();
        let too_slow = "the backup was read more slowly than the store grew. Write it to a faster place";
        let committed = self.store.writer().taps.0.get_mut(&self.file.header).map(std::mem::take);
        let (committed, _) = committed.ok_or_else(|| Error::Backup(too_slow.into()))?;
        let last = dumped.is_none();
        self.file.add(dumped.into_iter().flatten().chain(committed))?;
        if last {
            self.cursor = None;
            self.file.end()?;
        }
        Ok(())
    }
}

impl Drop for Backup {
    fn drop(&mut self) {
        self.store.writer().taps.0.remove(&self.file.header);
    }
}
