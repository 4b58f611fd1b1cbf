//! Putting changes on disk, all of them or none.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use sled::IVec;

use crate::change::Staged;
use crate::erase::Deletion;
use crate::format::{LARGE, SEALED, large_extent};
use crate::master::CHECK;
use crate::places::{DELETIONS, MEMBERSHIP};
use crate::tally::{self, Sums, Tally};
use crate::writer::{Scan, Writer};
use crate::{Change, Error, Feed, Store};

/// A sled page holds 16 values. Pages over 512 KiB go to files that sled never syncs, so values stay well under that.
const INLINE_BYTES_MAX: usize = 4096;

impl Store {
    /// Returns once all of it would survive a power cut. After an error nothing may be acknowledged, and if the error
    /// [passes](Error::passes), [`Self::recover`] makes the log usable again.
    pub fn apply(&self, mut changes: Vec<Change>) -> Result<(), Error> {
        if changes.is_empty() {
            return Ok(());
        }
        self.admit(changes.iter())?;
        // A journal or a backup may be from before a rotation.
        changes.iter_mut().for_each(|change| _ = self.master.reseal_change(change));
        let applied = self.apply_admitted(&changes);
        if let Err(Error::Disk(fault)) = &applied {
            self.reserve.release(fault);
        }
        applied
    }

    /// Follows the commits from now on.
    pub fn follow(&self) -> Feed {
        self.writer().feeds.add()
    }

    fn apply_admitted(&self, changes: &[Change]) -> Result<(), Error> {
        let mut writer = self.writer();
        let (keys_end, large_end) = (self.keys.end(), self.large.end());
        let staged = self.stage(changes).inspect_err(|_| {
            self.keys.rewind(keys_end);
            self.large.rewind(large_end);
        })?;
        self.write(&mut writer, staged)?;
        writer.taps.note(changes);
        if writer.must_destroy { self.finish_deletions(&mut writer) } else { Ok(()) }
    }

    /// Writes what lies outside sled. Nothing refers to it yet.
    pub(crate) fn stage(&self, changes: &[Change]) -> Result<Staged, Error> {
        let (mut staged, mut files_to_delete) = (Staged::default(), Vec::new());
        for change in changes {
            if let Change::Put(place, _) | Change::Delete(place) = change
                && let Some(Some(earlier)) = staged.0.get(&place[..])
                && let Some(release) = release(place, earlier)
            {
                release.stage(&mut staged)?;
            }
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

    /// Adds what follows from these writes, and gives the values that they replace.
    fn complete(&self, writer: &mut Writer, staged: &mut Staged) -> Result<BTreeMap<Vec<u8>, IVec>, Error> {
        for place in &writer.destroyed {
            staged.0.entry(place.clone()).or_default();
        }
        let mut olds = BTreeMap::new();
        for place in staged.0.keys() {
            olds.extend(self.db.get(place)?.map(|old| (place.clone(), old)));
        }
        // A repair releases nothing, so that it can be run again.
        let mut releases = olds.iter().filter(|_| writer.mark.is_some()).filter_map(|(place, old)| release(place, old));
        releases.try_for_each(|release| release.stage(staged))?;
        writer.must_destroy |= staged.0.iter().any(|(place, new)| place.starts_with(DELETIONS) && new.is_some());
        Ok(olds)
    }

    pub(crate) fn write(&self, writer: &mut Writer, mut staged: Staged) -> Result<(), Error> {
        // First, so that no entry refers to bytes that are not on disk.
        self.keys.sync()?;
        self.large.sync()?;
        let mut tally =
            Tally { keys_bytes: self.keys.end(), large_bytes: self.large.end(), ..writer.tally.following() };
        tally.replica |= staged.0.contains_key(MEMBERSHIP);
        let olds = self.complete(writer, &mut staged)?;
        for (place, new) in &staged.0 {
            count(&mut tally.sums, place, olds.get(place).map(|old| &old[..]), new.as_deref());
        }
        staged.put(tally::PLACE.into(), tally.to_bytes()?);
        // Without a mark nothing would show that the write-ahead log is lost, and a repair needs the master key's check.
        let may_wait = writer.mark.is_some() && !staged.0.contains_key(CHECK);
        let frame = if may_wait { self.db.frame(&staged)? } else { None };
        if frame.is_none() {
            tally.checkpoint += 1;
            staged.put(tally::PLACE.into(), tally.to_bytes()?);
        }
        let writes = &staged.0;
        let steps = Vec::from_iter(writes.iter().map(|(place, new)| (place, olds.get(place).cloned(), new.as_deref())));

        let appended = frame.map(|frame| self.db.append(&frame));
        let hidden = self.durable.write().unwrap_or_else(PoisonError::into_inner);
        writer.feeds.note(&steps);
        let written = match appended {
            Some(appended) => appended.and_then(|()| self.db.show(&staged)),
            None => self.db.checkpoint(&staged),
        };
        // The disk may hold the commit or not, and only reading it again can tell.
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

/// Frees the space in `large` of a value that is replaced or deleted.
fn release(place: &[u8], value: &[u8]) -> Option<Deletion> {
    let (offset, length) = large_extent(value).filter(|_| matches!(place, [b'r' | b's', ..]))?;
    Some(Deletion::Large(offset, length))
}

fn count(sums: &mut Sums, place: &[u8], old: Option<&[u8]>, new: Option<&[u8]>) {
    old.into_iter().for_each(|old| sums.remove(place, old));
    new.into_iter().for_each(|new| sums.add(place, new));
}
