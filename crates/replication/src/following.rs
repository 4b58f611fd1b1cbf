//! Keeping the store up with the journal.

use std::sync::Arc;
use std::time::Duration;

use prusik_conversation::SHARED_PARTITION;
use prusik_messages::Fault;
use prusik_partition::PartitionSet;

use crate::owner::Owner;
use crate::reading::{Batch, Reader, Stopped};
use crate::replica::Replica;
use crate::snapshots::{Catalog, read_part};

/// Entries that come one by one are stored this often.
const GATHER: Duration = Duration::from_millis(10);
pub(crate) const FAILURE_PAUSE: Duration = Duration::from_millis(250);

/// It never returns.
pub async fn follow(replica: Arc<Replica>, owner: impl Owner) {
    loop {
        if let Err(error) = follow_until(&replica, &owner, |_| false).await {
            tracing::warn!(%error, "following the journal stopped, and starts again");
        }
        tokio::time::sleep(FAILURE_PAUSE).await;
    }
}

pub(crate) async fn follow_until(
    replica: &Arc<Replica>,
    owner: &impl Owner,
    is_done: impl Fn(&Replica) -> bool,
) -> Result<(), Fault> {
    loop {
        if !replica.held().contains(SHARED_PARTITION) {
            load_shared(replica).await?;
        }
        match read_until(replica, owner, &is_done).await {
            Err(Stopped::Trimmed) => {
                tracing::info!("the journal was trimmed past this data folder, which is filled again");
                owner.let_go(PartitionSet::ALL, true).await?;
            }
            ended => return ended.map_err(Stopped::fault),
        }
    }
}

async fn read_until(replica: &Replica, owner: &impl Owner, is_done: &impl Fn(&Replica) -> bool) -> Result<(), Stopped> {
    let mut reader = Reader::after(&replica.journal, replica.read());
    while !is_done(replica) {
        let entries = reader.next().await?;
        let overtaken_since = entries.last().and_then(|last| last.overtaken_since);
        {
            let _following = replica.following.lock().await;
            let batch = Batch::open(replica, entries, replica.held(), |it| it.seq > replica.applied(it.partition));
            owner.apply(batch.await?).await?;
        }
        replica.note_lag(overtaken_since);
        if overtaken_since.is_none() {
            tokio::time::sleep(GATHER).await;
        }
    }
    Ok(())
}

/// Starts again from the shared partition's snapshot. The others are loaded when they are wanted.
async fn load_shared(replica: &Arc<Replica>) -> Result<(), Fault> {
    let _keeping = replica.keeping.lock().await;
    // A partition may have been loaded since they were let go.
    replica.on_disk(|replica| replica.let_go(PartitionSet::ALL)).await?;
    replica.clear_leftovers().await?;
    let (catalog, _) = Catalog::read(&replica.journal, &replica.store).await?;
    for name in catalog.parts(PartitionSet::SHARED) {
        let changes = read_part(replica, &name).await?;
        replica.on_disk(|replica| replica.store.apply(changes)).await?;
    }
    let first = catalog.first_needed();
    let starting = replica.note(move |membership| {
        membership.applied.fill(0);
        (membership.read, membership.seeded) = (first.saturating_sub(1), first > 0);
        membership.lacks = PartitionSet::ALL.without(PartitionSet::SHARED);
    });
    starting.await
}
