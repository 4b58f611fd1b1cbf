//! Snapshots: each partition's content in the object store, as it was from some entry of the journal on.
//!
//! A snapshot is read while commits go on. Every change sets or deletes a place whatever it held, so the snapshot and
//! the entries after its position add up to the partition.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use prusik_bus::{Journal, Stored, patiently};
use prusik_conversation::{Millis, SHARED_PARTITION};
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_store::{Change, Error, FORMAT, Store, decode, encode};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::entries::{destroy_keys, lacking_keys, put_keys, random_id, reseal_keys, take_keys};
use crate::reading::fetch_keys;
use crate::replica::Replica;

const CATALOG: &str = "snapshots";
const PART_BYTES: usize = 4 * 1024 * 1024;

/// Which snapshots there are. It is one value, changed by compare-and-set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Catalog {
    /// What the journal's first entry said, which a trim removes.
    pub journal: String,
    pub format: u8,
    pub hashing: [u8; 32],
    pub snapshots: BTreeMap<u8, Snapshot>,
    /// Each partition should have a snapshot from after this entry.
    pub wanted_after: u64,
    /// The journal's first entry after the last trim, and when that was.
    pub trimmed: u64,
    pub trimmed_at: Millis,
    pub resealing: Option<Resealing>,
}

/// The latest rotation of the master key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Resealing {
    /// The new key's id.
    pub key: String,
    /// Entries up to this one may be sealed under a former key.
    pub after: u64,
    pub at: Millis,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// An entry of its partition. It holds all changes up to there.
    pub position: u64,
    pub id: String,
    pub parts: u32,
    pub bytes: u64,
}

impl Snapshot {
    fn prefix(&self, partition: u8) -> String {
        format!("snapshot.{partition}.{}.{}.", self.position, self.id)
    }
}

impl Catalog {
    pub async fn stored(journal: &Journal) -> Result<Option<Stored>, prusik_bus::Error> {
        journal.state.get(CATALOG).await
    }

    pub fn open(store: &Store, stored: &Stored) -> Result<Self, Error> {
        let catalog: Self = decode(&store.unseal(CATALOG, &stored.body).ok_or(Error::WrongMasterKey)?)?;
        if catalog.format > FORMAT { Err(Error::Newer(catalog.format)) } else { Ok(catalog) }
    }

    /// With its revision.
    pub async fn read(journal: &Journal, store: &Store) -> Result<(Self, u64), Fault> {
        let Some(stored) = patiently(|| Self::stored(journal)).await? else { return Ok(Default::default()) };
        Ok((Self::open(store, &stored)?, stored.revision))
    }

    /// Gives the catalog as it is afterwards.
    pub async fn change(replica: &Replica, change: impl Fn(&mut Self)) -> Result<Self, Fault> {
        loop {
            let (mut catalog, revision) = Self::read(&replica.journal, &replica.store).await?;
            (catalog.journal, catalog.format) = (replica.membership.borrow().journal.clone(), FORMAT);
            catalog.hashing = *replica.store.hashing_key().expose();
            change(&mut catalog);
            let sealed = replica.store.seal(CATALOG, &encode(&catalog)?);
            if replica.journal.state.put(CATALOG, Some(revision), sealed.into()).await? {
                return Ok(catalog);
            }
        }
    }

    pub fn position(&self, partition: u8) -> u64 {
        self.snapshots.get(&partition).map_or(0, |snapshot| snapshot.position)
    }

    /// No entry before this one is needed. It is 0 until every partition has a snapshot.
    pub fn first_needed(&self) -> u64 {
        (0..=SHARED_PARTITION).map(|partition| self.position(partition)).min().unwrap_or(0)
    }

    pub fn bytes(&self) -> u64 {
        self.snapshots.values().map(|snapshot| snapshot.bytes).sum()
    }

    /// Whether an object is part of a snapshot that a later one has replaced.
    fn has_replaced(&self, object: &str) -> bool {
        let mut words = object.split('.');
        let (Some("snapshot"), Some(Ok(partition)), Some(Ok(position))) =
            (words.next(), words.next().map(str::parse), words.next().map(str::parse::<u64>))
        else {
            return false;
        };
        position < self.position(partition)
    }

    /// The objects that hold these partitions.
    pub fn parts(&self, partitions: PartitionSet) -> Vec<String> {
        let wanted = self.snapshots.iter().filter(|(partition, _)| partitions.contains(**partition));
        wanted
            .flat_map(|(partition, it)| (0..it.parts).map(move |part| format!("{}{part}", it.prefix(*partition))))
            .collect()
    }
}

pub(crate) async fn read_part(replica: &Replica, name: &str) -> Result<Vec<Change>, Fault> {
    let damaged = || Fault::Damaged(format!("the object {name} in NATS"));
    let mut changes =
        decode(&replica.store.unseal(name, &replica.journal.objects.get(name).await?).ok_or_else(damaged)?)?;
    fetch_keys(&replica.journal, vec![&mut changes], &HashSet::new()).await?;
    Ok(changes)
}

/// The store must hold the partition throughout, and have read the journal up to `position`.
pub(crate) async fn write(replica: &Arc<Replica>, partition: u8, position: u64) -> Result<(), Fault> {
    let mut snapshot = Snapshot { position, id: random_id(), parts: 0, bytes: 0 };
    let (prefix, objects) = (snapshot.prefix(partition), &replica.journal.objects);
    if let Err(fault) = write_parts(replica, partition, &mut snapshot).await {
        // NATS may be full, and must not stay so on its account.
        let _ = objects.remove_where(|name| name.starts_with(&prefix)).await;
        return Err(fault);
    }
    let publish = |catalog: &mut Catalog| {
        if catalog.position(partition) < position {
            catalog.snapshots.insert(partition, snapshot.clone());
        }
    };
    let catalog = Catalog::change(replica, publish).await?;
    Ok(objects.remove_where(|name| catalog.has_replaced(name)).await?)
}

async fn write_parts(replica: &Arc<Replica>, partition: u8, snapshot: &mut Snapshot) -> Result<(), Fault> {
    let (mut dump, prefix) = (Dump::of(&replica.store, PartitionSet::only(partition)), snapshot.prefix(partition));
    while let Some(mut changes) = dump.next(PART_BYTES).await? {
        let keys = take_keys(&mut changes);
        if replica.store.master().is_rotating() {
            reseal_keys(&replica.journal, replica.store.master(), &keys).await?;
        }
        supply_keys(replica, keys).await?;
        let name = format!("{prefix}{}", snapshot.parts);
        let sealed = replica.store.seal(&name, &encode(&changes)?);
        replica.journal.objects.put(&name, &sealed).await?;
        (snapshot.parts, snapshot.bytes) = (snapshot.parts + 1, snapshot.bytes + sealed.len() as u64);
    }
    Ok(())
}

/// A snapshot cannot be opened without its keys. Format 1 kept them in the journal, which is about to be trimmed.
async fn supply_keys(replica: &Arc<Replica>, keys: Vec<(String, Vec<u8>)>) -> Result<(), Fault> {
    let keys = lacking_keys(&replica.journal, keys).await?;
    if keys.is_empty() {
        return Ok(());
    }
    tracing::info!(keys = keys.len(), "putting keys that NATS lacks into it");
    let names = Vec::from_iter(keys.iter().map(|(name, _)| name.clone()));
    put_keys(&replica.journal, keys).await?;
    // One that was erased meanwhile must not come back.
    patiently(|| async { Ok(replica.catch_up().await?) }).await?;
    let erased = |replica: &Replica| {
        names
            .into_iter()
            .filter_map(|name| replica.store.holds_key(&name).map(|held| (!held).then_some(name)).transpose())
            .collect()
    };
    destroy_keys(&replica.journal, replica.on_disk(erased).await?).await
}

/// A store's content, read on a thread of its own. Its end shows that the store has lost nothing.
pub(crate) struct Dump(mpsc::Receiver<Result<Option<Change>, Error>>, bool);

impl Dump {
    pub fn of(store: &Arc<Store>, partitions: PartitionSet) -> Self {
        let ((sender, changes), store) = (mpsc::channel(16), store.clone());
        tokio::task::spawn_blocking(move || {
            let unwanted = |_| Error::Disk(std::io::ErrorKind::Interrupted.into());
            let dumped = store.dump_of(partitions, |change| sender.blocking_send(Ok(Some(change))).map_err(unwanted));
            sender.blocking_send(dumped.map(|()| None)).is_ok()
        });
        Self(changes, false)
    }

    /// The next changes, which end with the one that takes them past `bytes_max`.
    pub async fn next(&mut self, bytes_max: usize) -> Result<Option<Vec<Change>>, Fault> {
        let (Self(changes, ended), mut part, mut bytes) = (self, Vec::new(), 0);
        while !*ended && bytes < bytes_max {
            let next = changes.recv().await.ok_or(Fault::Stopped)??;
            (*ended, bytes) = (next.is_none(), bytes + next.as_ref().map_or(0, Change::bytes));
            part.extend(next);
        }
        Ok((!part.is_empty()).then_some(part))
    }
}
