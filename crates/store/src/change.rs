//! Changes: what a transaction consists of, what orchestrators send each other, and what a backup holds.
//! Whatever is text in them is sealed already.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError, Weak};

use prusik_conversation::ConversationId;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::backup::Taps;
use crate::dump::Scan;
use crate::erase::DELETIONS;
use crate::replica::MEMBERSHIP;
use crate::tally::{self, Mark, Sums, Tally};
use crate::{Error, SEALED, Store};

/// A sled page holds 16 values. Pages over 512 KiB go to files that sled never syncs, so values stay well under that.
const INLINE_BYTES_MAX: usize = 4096;
pub(crate) const INLINE: u8 = 0;
const LARGE: u8 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Put(ByteBuf, ByteBuf),
    Delete(ByteBuf),
    /// A key that can be destroyed, sealed under the master key.
    Key(String, ByteBuf),
    DestroyKey(String),
    Media(ConversationId, String, ByteBuf),
    DeleteMedia(ConversationId),
}

impl Change {
    pub(crate) fn put(place: impl Into<Vec<u8>>, value: impl Into<Vec<u8>>) -> Self {
        Self::Put(place.into().into(), value.into().into())
    }

    /// Whether it describes this folder, and so belongs in no journal or backup.
    pub(crate) fn is_local(&self) -> bool {
        matches!(self, Self::Put(place, _) | Self::Delete(place) if place.starts_with(b"m"))
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Put(place, bytes) => place.len() + bytes.len() + 16,
            Self::Key(_, bytes) | Self::Media(_, _, bytes) | Self::Delete(bytes) => bytes.len() + 32,
            Self::DestroyKey(_) | Self::DeleteMedia(_) => 32,
        }
    }
}

/// What only the holder of the lock on commits may touch.
#[derive(Default)]
pub(crate) struct Writer {
    pub tally: Tally,
    /// Absent while a store is being made, upgraded or repaired.
    pub mark: Option<Mark>,
    pub taps: Taps,
    pub feeds: crate::feed::Feeds,
    pub scans: Vec<Weak<Mutex<Scan>>>,
    /// The places of destructions that are done, for the next batch to delete.
    pub destroyed: BTreeSet<Vec<u8>>,
}

impl Writer {
    /// Backups and checks that are under way cannot know whether a failed commit is there.
    pub fn forget_readers(&mut self) {
        (self.taps, self.scans) = Default::default();
    }
}

/// A commit's writes to sled.
#[derive(Default)]
pub(crate) struct Staged(pub BTreeMap<Vec<u8>, Option<Vec<u8>>>);

impl Staged {
    pub fn put(&mut self, place: Vec<u8>, value: Vec<u8>) {
        self.0.insert(place, Some(value));
    }

    pub fn delete(&mut self, place: Vec<u8>) {
        self.0.insert(place, None);
    }
}

/// The offset and length in `large`, if the value was set aside.
pub(crate) fn large_extent(stored: &[u8]) -> Option<(u64, u64)> {
    match stored.strip_prefix(&[SEALED, LARGE])?.as_chunks().0 {
        [offset, length] => Some((u64::from_be_bytes(*offset), u64::from_be_bytes(*length))),
        _ => None,
    }
}

impl Store {
    /// Returns once all of it would survive a power cut. After an error nothing may be acknowledged, and if the error
    /// [passes](Error::passes), [`Self::recover`] makes the log usable again.
    pub fn apply(&self, changes: Vec<Change>) -> Result<(), Error> {
        if changes.is_empty() {
            return Ok(());
        }
        self.admit(changes.iter())?;
        let applied = self.apply_admitted(&changes);
        if let Err(Error::Disk(fault)) = &applied {
            self.reserve.release(fault);
        }
        applied
    }

    fn apply_admitted(&self, changes: &[Change]) -> Result<(), Error> {
        let mut writer = self.writer();
        let (keys_end, large_end) = (self.keys.end(), self.large.end());
        let staged = self.stage(changes).inspect_err(|_| {
            self.keys.rewind(keys_end);
            self.large.rewind(large_end);
        })?;
        let deletes = staged.0.keys().any(|place| place.starts_with(DELETIONS));
        self.write(&mut writer, staged)?;
        writer.taps.note(changes);
        if deletes { self.finish_deletions(&mut writer) } else { Ok(()) }
    }

    /// Writes what lies outside sled. Nothing refers to it yet.
    fn stage(&self, changes: &[Change]) -> Result<Staged, Error> {
        let (mut staged, mut files_to_delete) = (Staged::default(), Vec::new());
        for change in changes {
            match change {
                Change::Put(place, value) => staged.put(place.to_vec(), self.set_aside_if_large(value)?),
                Change::Delete(place) => staged.delete(place.to_vec()),
                Change::Key(name, sealed) => self.store_key(&mut staged, name, sealed)?,
                Change::DestroyKey(name) => self.stage_key_deletion(&mut staged, name)?,
                Change::Media(conversation, id, sealed) => self.store_media(&mut staged, conversation, id, sealed)?,
                Change::DeleteMedia(conversation) => files_to_delete.push(conversation),
            }
        }
        files_to_delete
            .into_iter()
            .try_for_each(|conversation| self.stage_media_deletion(&mut staged, conversation))?;
        Ok(staged)
    }

    pub(crate) fn write(&self, writer: &mut Writer, Staged(mut writes): Staged) -> Result<(), Error> {
        // First, so that sled never refers to bytes that are not on disk.
        self.keys.sync()?;
        self.large.sync()?;
        let mut tally =
            Tally { keys_bytes: self.keys.end(), large_bytes: self.large.end(), ..writer.tally.following() };
        tally.replica |= writes.contains_key(MEMBERSHIP);
        let tally_before = tally.clone();
        if writes.len() > 1 {
            for place in &writer.destroyed {
                writes.entry(place.clone()).or_default();
            }
        }
        let mut steps = Vec::with_capacity(writes.len());
        for (place, new) in &writes {
            let old = self.db.get(place)?;
            count(&mut tally.sums, place, old.as_deref(), new.as_deref());
            steps.push((place, old, new.as_deref()));
        }

        let hidden = self.durable.write().unwrap_or_else(PoisonError::into_inner);
        writer.feeds.note(&steps);
        let written = self.db.write(|db| match steps[..] {
            // A batch costs sled a second wait for the disk. Whoever reads in order meets the tally before this place.
            [(place, None, Some(value))] if &place[..] > tally::PLACE => {
                db.insert(tally::PLACE, Tally { next: Some(place.clone().into()), ..tally_before }.to_bytes()?)?;
                db.insert(place, value).map(drop)
            }
            _ => {
                let mut batch = sled::Batch::default();
                for (place, old, new) in &steps {
                    match new {
                        Some(value) => batch.insert(&place[..], *value),
                        None if old.is_some() => batch.remove(&place[..]),
                        None => {}
                    }
                }
                batch.insert(tally::PLACE, tally.to_bytes()?);
                db.apply_batch(batch)
            }
        });
        // Its memory holds what the disk may not.
        written.inspect_err(|_| self.db.close())?;
        drop(hidden);

        writer.destroyed.retain(|place| !writes.contains_key(place));
        writer.scans.retain(|scan| {
            let Some(scan) = scan.upgrade() else { return false };
            let Scan { after, ahead } = &mut *scan.lock().unwrap_or_else(PoisonError::into_inner);
            let to_come = steps.iter().filter(|(place, ..)| **place > *after);
            to_come.for_each(|(place, old, new)| count(ahead, place, old.as_deref(), *new));
            true
        });
        writer.tally = tally;
        // The commit stands even if the mark cannot follow it.
        if let Some(Err(error)) = writer.mark.as_ref().map(|mark| mark.advance(&self.master, &writer.tally)) {
            tracing::warn!(%error, "`mark` cannot be written. Check the disk");
        }
        Ok(())
    }

    /// Only sealed values grow this large, and those start with `SEALED` and `INLINE`.
    fn set_aside_if_large(&self, value: &[u8]) -> Result<Vec<u8>, Error> {
        if value.len() <= INLINE_BYTES_MAX {
            return Ok(value.to_vec());
        }
        let offset = self.large.append(value)?;
        Ok([&[SEALED, LARGE][..], &offset.to_be_bytes(), &(value.len() as u64).to_be_bytes()].concat())
    }

    /// The sealed value that was set aside, if `stored` points to one that is there.
    pub(crate) fn fetch_large(&self, stored: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        Ok(large_extent(stored).map_or(Ok(None), |(offset, length)| self.large.read(offset, length as usize))?)
    }
}

fn count(sums: &mut Sums, place: &[u8], old: Option<&[u8]>, new: Option<&[u8]>) {
    old.into_iter().for_each(|old| sums.remove(place, old));
    new.into_iter().for_each(|new| sums.add(place, new));
}
