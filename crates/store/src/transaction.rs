//! A group of changes that reach the disk together.

use std::collections::{BTreeMap, HashMap, HashSet};

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};
use prusik_conversation::{ConversationId, SHARED_PARTITION};
use prusik_identity::SealingKey;
use prusik_partition::Savepoint;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sled::IVec;

use crate::dictionary::DICTIONARY;
use crate::format::{INLINE, SEALED};
use crate::master::Opens;
use crate::{Change, Error, Store};

const ENCODED_BYTES_USUAL: usize = 1024;

/// A named change to stored values that no conversation decides, such as setting a secret.
pub trait Edit: Send + 'static {
    type Reply: Send + 'static;

    /// Only its owner may make the edit.
    fn partition(&self) -> u8 {
        SHARED_PARTITION
    }

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<Self::Reply, Error>;
}

#[derive(Clone)]
pub struct ConversationKey {
    pub(crate) conversation: ConversationId,
    pub(crate) key: SealingKey,
}

/// The partition, and the new value unless it is deleted.
type Written = (u8, Option<Vec<u8>>);

/// Its reads see its own writes. It can be used again after a commit.
pub struct Transaction<'a> {
    pub store: &'a Store,
    /// The partition whose journal takes the changes from here on.
    pub partition: u8,
    writes: BTreeMap<Vec<u8>, Written>,
    pub(crate) others: Vec<(u8, Change)>,
    undo: Vec<Undo>,
    /// Of the conversations that were appended to lately.
    pub(crate) keys: HashMap<ConversationId, ConversationKey>,
    /// The workspace versions that were seen to be committed.
    pub(crate) versions: HashSet<String>,
}

enum Undo {
    /// With what the transaction had written there before.
    Write(Vec<u8>, Option<Written>),
    Other,
}

impl<'a> Transaction<'a> {
    fn new(store: &'a Store) -> Self {
        let (writes, others, undo, keys, versions) = Default::default();
        Self { store, partition: SHARED_PARTITION, writes, others, undo, keys, versions }
    }

    pub(crate) fn put(&mut self, place: Vec<u8>, value: Vec<u8>) {
        self.set(place, Some(value));
    }

    pub(crate) fn delete(&mut self, place: Vec<u8>) {
        self.set(place, None);
    }

    fn set(&mut self, place: Vec<u8>, value: Option<Vec<u8>>) {
        let before = self.writes.insert(place.clone(), (self.partition, value));
        self.undo.push(Undo::Write(place, before));
    }

    pub(crate) fn add(&mut self, change: Change) {
        self.others.push((self.partition, change));
        self.undo.push(Undo::Other);
    }

    pub fn savepoint(&self) -> Savepoint {
        Savepoint(self.undo.len())
    }

    pub fn roll_back_to(&mut self, Savepoint(length): Savepoint) {
        for undo in self.undo.drain(length.min(self.undo.len())..).rev() {
            match undo {
                Undo::Write(place, Some(before)) => drop(self.writes.insert(place, before)),
                Undo::Write(place, None) => drop(self.writes.remove(&place)),
                Undo::Other => drop(self.others.pop()),
            }
        }
    }

    /// An edit that fails leaves nothing of itself.
    pub fn edit<E: Edit>(&mut self, edit: E) -> Result<E::Reply, Error> {
        let savepoint = self.savepoint();
        self.partition = edit.partition();
        edit.apply(self).inspect_err(|_| self.roll_back_to(savepoint))
    }

    pub(crate) fn get(&self, place: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        match self.writes.get(place) {
            Some((_, written)) => Ok(written.clone()),
            None => Ok(self.store.db.get(place)?.map(|value| value.to_vec())),
        }
    }

    /// The entries under a prefix, committed or not.
    pub(crate) fn entries(&self, prefix: &[u8]) -> Result<BTreeMap<IVec, IVec>, Error> {
        let mut entries = self.store.db.scan_prefix(prefix).collect::<Result<BTreeMap<_, _>, _>>()?;
        for (place, (_, value)) in self.writes.range(prefix.to_vec()..).take_while(|(it, _)| it.starts_with(prefix)) {
            match value {
                Some(value) => entries.insert(place[..].into(), value[..].into()),
                None => entries.remove(&place[..]),
            };
        }
        Ok(entries)
    }

    pub(crate) fn places(&self, prefix: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
        Ok(self.entries(prefix)?.keys().map(|place| place.to_vec()).collect())
    }

    /// Empties it, for a caller that has the changes journalled before it applies them.
    pub fn take(&mut self) -> BTreeMap<u8, Vec<Change>> {
        self.undo.clear();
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
    /// One thread writes. Any may read.
    pub fn begin(&self) -> Transaction<'_> {
        Transaction::new(self)
    }

    /// `None` if it is damaged.
    pub(crate) fn unpack<T: DeserializeOwned>(
        &self,
        key: &impl Opens,
        place: &[u8],
        stored: &[u8],
    ) -> Result<Option<T>, Error> {
        Ok(self.unseal_packed(key, place, stored)?.and_then(|plain| rmp_serde::from_slice(&plain).ok()))
    }

    /// Its MessagePack, exactly as it was written, or `None` if it is damaged.
    pub(crate) fn unseal_packed(
        &self,
        key: &impl Opens,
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
