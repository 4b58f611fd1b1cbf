//! Start-up over NATS: begins the journal from this store, or brings this store up to the journal.

use std::sync::Arc;
use std::time::{Duration, Instant};

use prusik_bus::{Journal, patiently};
use prusik_conversation::SHARED_PARTITION;
use prusik_identity::SealingKey;
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_store::{Error, FORMAT, Membership, Store};

use crate::appends::Appends;
use crate::entries::{Entry, PURPOSE, append, open_entry, random_id};
use crate::following::{FAILURE_PAUSE, follow_until};
use crate::leases::refuse_another_key;
use crate::owner::Owner;
use crate::reading::Batch;
use crate::replica::Replica;
use crate::snapshots::{Catalog, Dump};

const SEED_ENTRY_BYTES: usize = 512 * 1024;
const CATCH_UP_PATIENCE: Duration = Duration::from_secs(90);
const SHARED: usize = SHARED_PARTITION as usize;

pub async fn join(journal: Journal, store: &Arc<Store>) -> Result<Arc<Replica>, Fault> {
    let mut membership = find_membership(&journal, store).await?;
    if membership.node == 0 {
        membership.node = u64::from_ne_bytes(prusik_identity::random());
    }
    refuse_another_key(&journal, store).await?;
    journal.apply_replicas().await?;
    let last = patiently(|| journal.extent()).await?.last;
    if membership.applied.iter().any(|applied| *applied > last) {
        return Err(Fault::failed(
            "this data folder is ahead of the journal, so NATS has lost messages. Stop every orchestrator, delete \
            the workspace's streams, and start again from a backup, or from a folder that holds every partition",
        ));
    }
    let replica = Arc::new(Replica::new(journal, store.clone(), membership));
    let is_done = |replica: &Replica| {
        let membership = replica.membership.borrow();
        membership.read >= last && (membership.seeded || membership.seeding)
    };
    let started = Instant::now();
    // JetStream may be electing a leader, or a snapshot may be replaced while it is read.
    while let Err(fault) = follow_until(&replica, &Starting(replica.clone()), is_done).await {
        if !matches!(fault, Fault::Failed(_)) || started.elapsed() > CATCH_UP_PATIENCE {
            return Err(fault);
        }
        tracing::warn!(%fault, "catching up with the journal stopped, and starts again");
        tokio::time::sleep(FAILURE_PAUSE).await;
    }
    if !replica.membership.borrow().seeded {
        seed(&replica).await?;
    }
    Ok(replica)
}

async fn find_membership(journal: &Journal, store: &Store) -> Result<Membership, Fault> {
    let known = store.membership()?;
    let fresh = |journal, lacks| Membership { journal, lacks, applied: vec![0; SHARED + 1], ..Membership::default() };
    let (id, hashing) = loop {
        if let Some(found) = identity(journal, store).await? {
            break found;
        }
        if known.as_ref().is_some_and(|known| !known.lacks.is_empty()) {
            return Err(Fault::failed(
                "NATS has no journal for this workspace, and this data folder holds only some partitions. Check \
                --nats. If NATS has lost its data, restore a backup into an empty folder, and start with that",
            ));
        }
        // Noted before the append, so that a crash just after it does not leave a journal that nobody seeds.
        let begun = Membership { seeding: true, ..fresh(random_id(), PartitionSet::default()) };
        store.apply(vec![begun.change()?])?;
        let hashing = Some(*store.hashing_key().expose());
        let entry = Entry::Begun { journal: begun.journal.clone(), format: FORMAT, hashing };
        if append(journal, store, (SHARED_PARTITION, 0, random_id()), entry).await?.is_some() {
            return Ok(begun);
        }
    };
    let membership = match known {
        // A repair may not have found which journal the store follows.
        Some(known) if known.refill && [&id, ""].contains(&&*known.journal) => {
            tracing::info!("filling the repaired data folder again from the journal");
            Ok(Membership { node: known.node, ..fresh(id, PartitionSet::ALL) })
        }
        Some(known) if known.journal == id => Ok(known),
        _ if store.is_blank() => Ok(fresh(id, PartitionSet::ALL)),
        _ => Err(Fault::failed(
            "NATS holds another journal for this workspace than the data folder belongs to. Start with an empty \
            --data folder to follow that journal, or with an empty NATS to move this folder into it",
        )),
    }?;
    store.adopt_hashing_key(hashing)?;
    Ok(membership)
}

/// The journal's name and hashing key, or nothing if no journal has been begun.
async fn identity(journal: &Journal, store: &Store) -> Result<Option<(String, SealingKey)>, Fault> {
    let wrong_key = || {
        Fault::failed(
            "PRUSIK_MASTER_KEY does not open the journal in NATS. Use the key of the other orchestrators. \
            If this data folder is new, empty it too, since it now has the wrong key",
        )
    };
    // A stream that another orchestrator has just created has no leader yet.
    if let Some(first) = patiently(|| journal.beginning()).await? {
        return match open_entry(store, &first).map_err(|_| wrong_key())? {
            Entry::Begun { format, .. } if format > FORMAT => Err(Error::Newer(format).into()),
            Entry::Begun { journal, hashing, .. } => {
                let derived = || store.master().hashing_key_behind(PURPOSE.as_bytes(), &first);
                Ok(Some((journal, hashing.map(SealingKey::from_bytes).or_else(derived).ok_or_else(wrong_key)?)))
            }
            _ => Err(Fault::Damaged("the journal's first entry".into())),
        };
    }
    if patiently(|| journal.extent()).await?.first <= 1 {
        return Ok(None);
    }
    let stored = patiently(|| Catalog::stored(journal)).await?;
    let stored = stored.ok_or_else(|| Fault::Damaged("the list of snapshots in NATS".into()))?;
    match Catalog::open(store, &stored) {
        Err(Error::WrongMasterKey) => Err(wrong_key()),
        catalog => Ok(Some(catalog.map(|it| (it.journal, SealingKey::from_bytes(it.hashing)))?)),
    }
}

/// Stands in for the thread that commits, which has not started.
struct Starting(Arc<Replica>);

impl Owner for Starting {
    async fn apply(&self, batch: Batch) -> Result<(), Fault> {
        let mut appends = Appends::new(self.0.clone());
        self.0.on_disk(move |_| appends.apply(batch).map(drop)).await
    }

    async fn let_go(&self, partitions: PartitionSet, _: bool) -> Result<(), Fault> {
        self.0.on_disk(move |replica| replica.let_go(partitions)).await
    }

    async fn mark(&self, partition: u8) -> Result<(), Fault> {
        Err(Fault::Elsewhere(partition))
    }
}

/// Puts the whole store into the journal. Doing it again after a crash writes the same values.
async fn seed(replica: &Arc<Replica>) -> Result<(), Fault> {
    let (Replica { journal, store, .. }, mut last) = (&**replica, replica.applied(SHARED_PARTITION));
    // What an earlier journal has left.
    patiently(|| journal.state.clear()).await?;
    patiently(|| journal.objects.remove_where(|name| name.starts_with("snapshot."))).await?;
    let contested = || Fault::failed("another orchestrator is filling the journal. Start this one again");
    let mut dump = Dump::of(store, PartitionSet::ALL);
    while let Some(changes) = dump.next(SEED_ENTRY_BYTES).await? {
        let appending = append(journal, store, (SHARED_PARTITION, last, random_id()), Entry::Commit(changes));
        last = appending.await?.ok_or_else(contested)?;
    }
    last = append(journal, store, (SHARED_PARTITION, last, random_id()), Entry::Seeded).await?.ok_or_else(contested)?;
    let seeded = replica.note(move |membership| {
        (membership.applied[SHARED], membership.read, membership.seeded, membership.seeding) =
            (last, last, true, false);
    });
    seeded.await
}
