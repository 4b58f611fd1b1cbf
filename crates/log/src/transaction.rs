//! A group of writes that reach the disk together.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use prusik_identity::SealingKey;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, FORMAT, Log};

/// A sled page holds 16 values. Pages over 128 KiB go to files that sled never syncs, so values stay well under that.
const INLINE_BYTES_MAX: usize = 4096;
const INLINE: u8 = 0;
const LARGE: u8 = 1;

/// Its point reads see its own writes.
pub struct Transaction<'a> {
    pub(crate) log: &'a Log,
    writes: BTreeMap<Vec<u8>, Option<Vec<u8>>>,
}

impl<'a> Transaction<'a> {
    pub(crate) fn new(log: &'a Log) -> Self {
        Self { log, writes: BTreeMap::new() }
    }

    pub(crate) fn put(&mut self, key: Vec<u8>, value: Vec<u8>) {
        self.writes.insert(key, Some(value));
    }

    pub(crate) fn delete(&mut self, key: Vec<u8>) {
        self.writes.insert(key, None);
    }

    pub(crate) fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        match self.writes.get(key) {
            Some(written) => Ok(written.clone()),
            None => Ok(self.log.db.get(key)?.map(|value| value.to_vec())),
        }
    }

    /// Returns once all of it would survive a power cut. After an error, nothing more may be written or acknowledged.
    pub fn commit(&mut self) -> Result<(), Error> {
        // First, so that sled never refers to bytes that are not on disk.
        self.log.keys.sync()?;
        self.log.large.sync()?;
        if self.writes.is_empty() {
            return Ok(());
        }
        let mut batch = sled::Batch::default();
        for (key, value) in std::mem::take(&mut self.writes) {
            match value {
                Some(value) => batch.insert(key, value),
                None => batch.remove(key),
            }
        }
        let _hidden = self.log.durable.write().unwrap_or_else(PoisonError::into_inner);
        self.log.db.apply_batch(batch)?;
        self.log.db.flush()?;
        Ok(self.log.db_file.sync_data()?)
    }
}

impl Log {
    /// Encodes, compresses and seals a value that will be stored under `place`, and can be opened nowhere else.
    /// Compression is what stores a text once when an input and its event both hold it.
    pub(crate) fn pack(&self, key: &SealingKey, place: &[u8], value: &impl Serialize) -> Result<Vec<u8>, Error> {
        let sealed = key.seal(place, &lz4_flex::compress_prepend_size(&encode(value)?));
        if sealed.len() <= INLINE_BYTES_MAX {
            return Ok([&[FORMAT, INLINE], &sealed[..]].concat());
        }
        let offset = self.large.append(&sealed)?;
        Ok([&[FORMAT, LARGE][..], &offset.to_be_bytes(), &(sealed.len() as u64).to_be_bytes()].concat())
    }

    /// `None` if it is damaged.
    pub(crate) fn unpack<T: DeserializeOwned>(
        &self,
        key: &SealingKey,
        place: &[u8],
        packed: &[u8],
    ) -> Result<Option<T>, Error> {
        let compressed = match packed {
            [FORMAT, INLINE, sealed @ ..] => key.open(place, sealed),
            [FORMAT, LARGE, pointer @ ..] => match pointer.as_chunks().0 {
                [offset, length] => {
                    let sealed = self.large.read(u64::from_be_bytes(*offset), u64::from_be_bytes(*length) as usize)?;
                    sealed.and_then(|sealed| key.open(place, &sealed))
                }
                _ => None,
            },
            _ => None,
        };
        let plain = compressed.and_then(|compressed| lz4_flex::decompress_size_prepended(&compressed).ok());
        Ok(plain.and_then(|plain| rmp_serde::from_slice(&plain).ok()))
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>, Error> {
    rmp_serde::to_vec_named(value).map_err(|error| Error::Disk(std::io::Error::other(error)))
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    rmp_serde::from_slice(bytes).map_err(|_| Error::Damaged("an index".into()))
}
