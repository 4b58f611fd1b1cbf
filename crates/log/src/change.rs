//! Changes: what a transaction consists of, what orchestrators send each other, and what a backup holds.
//! Whatever is text in them is sealed already.

use std::sync::PoisonError;

use prusik_conversation::ConversationId;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{Error, FORMAT, Log};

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

impl Log {
    /// Returns once all of it would survive a power cut. After an error, nothing more may be written or acknowledged.
    pub fn apply(&self, changes: Vec<Change>) -> Result<(), Error> {
        if changes.is_empty() {
            return Ok(());
        }
        let mut taps = self.taps.lock().unwrap_or_else(PoisonError::into_inner);
        taps.note(&changes);
        // A batch costs sled a second wait for the disk, and one write is atomic without it.
        if let [Change::Put(place, value)] = &changes[..] {
            let value = self.set_aside_if_large(value.to_vec())?;
            return self.write_durably(|db| db.insert(&place[..], value).map(drop));
        }
        let (mut batch, mut new_keys) = (sled::Batch::default(), Default::default());
        let mut files_to_delete = Vec::new();
        for change in changes {
            match change {
                Change::Put(place, value) => batch.insert(&place[..], self.set_aside_if_large(value.into_vec())?),
                Change::Delete(place) => batch.remove(&place[..]),
                Change::Key(name, sealed) => self.store_key(&mut batch, &mut new_keys, name, &sealed)?,
                Change::DestroyKey(name) => self.destroy_key(&mut batch, &mut new_keys, &name)?,
                Change::Media(conversation, id, sealed) => self.store_media(&conversation, &id, &sealed)?,
                Change::DeleteMedia(conversation) => files_to_delete.push(conversation),
            }
        }
        files_to_delete.iter().try_for_each(|conversation| self.delete_media(conversation))?;
        self.write_durably(|db| db.apply_batch(batch))
    }

    fn write_durably(&self, write: impl FnOnce(&sled::Db) -> sled::Result<()>) -> Result<(), Error> {
        // First, so that sled never refers to bytes that are not on disk.
        self.keys.sync()?;
        self.large.sync()?;
        let _hidden = self.durable.write().unwrap_or_else(PoisonError::into_inner);
        write(&self.db)?;
        self.db.flush()?;
        Ok(self.db_file.sync_data()?)
    }

    /// Only sealed values grow this large, and those start with their format and `INLINE`.
    fn set_aside_if_large(&self, value: Vec<u8>) -> Result<Vec<u8>, Error> {
        if value.len() <= INLINE_BYTES_MAX {
            return Ok(value);
        }
        let offset = self.large.append(&value)?;
        Ok([&[FORMAT, LARGE][..], &offset.to_be_bytes(), &(value.len() as u64).to_be_bytes()].concat())
    }

    /// The sealed value that was set aside, if `stored` points to one that is there.
    pub(crate) fn fetch_large(&self, stored: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        match stored.strip_prefix(&[FORMAT, LARGE]).map(|pointer| pointer.as_chunks().0) {
            Some([offset, length]) => {
                Ok(self.large.read(u64::from_be_bytes(*offset), u64::from_be_bytes(*length) as usize)?)
            }
            _ => Ok(None),
        }
    }
}
