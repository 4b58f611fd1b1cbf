//! A group of changes that reach the disk together.

use std::collections::BTreeMap;

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};
use prusik_conversation::SHARED_PARTITION;
use prusik_identity::SealingKey;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::change::INLINE;
use crate::dictionary::DICTIONARY;
use crate::{Change, Error, SEALED, Store};

const ENCODED_BYTES_USUAL: usize = 1024;

/// Its point reads see its own writes.
pub struct Transaction<'a> {
    pub(crate) store: &'a Store,
    /// The partition whose journal takes the changes from here on.
    pub partition: u8,
    writes: BTreeMap<Vec<u8>, (u8, Option<Vec<u8>>)>,
    pub(crate) others: Vec<(u8, Change)>,
}

impl<'a> Transaction<'a> {
    pub(crate) fn new(store: &'a Store) -> Self {
        Self { store, partition: SHARED_PARTITION, writes: BTreeMap::new(), others: Vec::new() }
    }

    pub(crate) fn put(&mut self, place: Vec<u8>, value: Vec<u8>) {
        self.writes.insert(place, (self.partition, Some(value)));
    }

    pub(crate) fn delete(&mut self, place: Vec<u8>) {
        self.writes.insert(place, (self.partition, None));
    }

    pub(crate) fn add(&mut self, change: Change) {
        self.others.push((self.partition, change));
    }

    pub(crate) fn get(&self, place: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        match self.writes.get(place) {
            Some((_, written)) => Ok(written.clone()),
            None => Ok(self.store.db.get(place)?.map(|value| value.to_vec())),
        }
    }

    /// The places under a prefix, committed or not.
    pub(crate) fn places(&self, prefix: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
        let written =
            self.writes.range(prefix.to_vec()..).map(|(place, _)| place).take_while(|place| place.starts_with(prefix));
        let stored = self.store.db.scan_prefix(prefix).keys().map(|place| Ok(place?.to_vec()));
        stored.chain(written.cloned().map(Ok)).collect()
    }

    /// Empties it, for a caller that has the changes journalled before it applies them.
    pub fn take(&mut self) -> BTreeMap<u8, Vec<Change>> {
        let writes = std::mem::take(&mut self.writes).into_iter().map(|(place, (partition, value))| match value {
            Some(value) => (partition, Change::put(place, value)),
            None => (partition, Change::Delete(place.into())),
        });
        let mut changes = BTreeMap::<u8, Vec<Change>>::new();
        self.others
            .drain(..)
            .chain(writes)
            .for_each(|(partition, change)| changes.entry(partition).or_default().push(change));
        changes
    }

    pub fn commit(&mut self) -> Result<(), Error> {
        let changes = self.take().into_values().flatten().collect();
        self.store.apply(changes)
    }
}

/// Encodes, compresses and seals a value that will be stored under `place`, and can be opened nowhere else.
/// Compression is what stores a text once when an input and its event both hold it.
pub(crate) fn pack(key: &SealingKey, place: &[u8], value: &impl Serialize) -> Result<Vec<u8>, Error> {
    let compressed = compress_prepend_size_with_dict(&encode(value)?, DICTIONARY);
    Ok([&[SEALED, INLINE], &key.seal(place, &compressed)[..]].concat())
}

impl Store {
    /// `None` if it is damaged.
    pub(crate) fn unpack<T: DeserializeOwned>(
        &self,
        key: &SealingKey,
        place: &[u8],
        stored: &[u8],
    ) -> Result<Option<T>, Error> {
        Ok(self.unseal_packed(key, place, stored)?.and_then(|plain| rmp_serde::from_slice(&plain).ok()))
    }

    /// Its MessagePack, exactly as it was written, or `None` if it is damaged.
    pub(crate) fn unseal_packed(
        &self,
        key: &SealingKey,
        place: &[u8],
        stored: &[u8],
    ) -> Result<Option<Vec<u8>>, Error> {
        let large = self.fetch_large(stored)?;
        let compressed = large
            .as_deref()
            .unwrap_or(stored)
            .strip_prefix(&[SEALED, INLINE])
            .and_then(|sealed| key.open(place, sealed));
        Ok(compressed.and_then(|compressed| decompress_size_prepended_with_dict(&compressed, DICTIONARY).ok()))
    }
}

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::with_capacity(ENCODED_BYTES_USUAL);
    rmp_serde::encode::write_named(&mut bytes, value).map_err(std::io::Error::other)?;
    Ok(bytes)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    rmp_serde::from_slice(bytes).map_err(|_| Error::Damaged("an index or a journal entry".into()))
}
