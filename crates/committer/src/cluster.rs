//! Over NATS: following the journal, and owning the partitions that are assigned to this orchestrator.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use prusik_bus::{Bus, Held, now, vital};
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_replication::{Assignment, Batch, Owner, Standing, follow, keep_leases, keep_partitions};
use prusik_store::{Edit, Error, Table, Transaction};
use tokio::sync::{oneshot, watch};

use crate::handle::Committer;
use crate::router::Contacts;

/// With no assignment by then, as when JetStream is full, the orchestrator starts and waits for one.
const FIRST_ASSIGNMENT_MAX: Duration = Duration::from_secs(10);

/// Call it once every request is served. It returns when the orchestrator stores and owns what it should, so that one
/// which is alone starts out owning everything.
pub async fn join_cluster(committer: &Committer, bus: &Bus) -> Result<(), Fault> {
    let Some(replica) = committer.replica().cloned() else { return Ok(()) };
    bus.route_inputs_with(Contacts::new(committer.store().clone(), replica.clone()));
    vital::spawn("following the journal", follow(replica.clone(), committer.clone()));
    vital::spawn("tending the streams", replica.journal().clone().tend());
    let shared = committer.shared.clone();
    let standing = move || {
        let (status, owned) = (shared.status.borrow(), *shared.owned.borrow());
        let stalled = status.stall.is_some() || shared.hangs();
        status.failure.is_none().then_some(Standing { owned, leaving: status.leaving, stalled })
    };
    let (mut assignments, (first_done, first)) = (keep_leases(replica.clone(), standing), oneshot::channel());
    vital::spawn("storing partitions", keep_partitions(replica, committer.clone(), assignments.clone()));
    let following = follow_assignments(committer.clone(), bus.clone(), assignments.clone(), first_done);
    vital::spawn("taking partitions up", following);
    if tokio::time::timeout(FIRST_ASSIGNMENT_MAX, assignments.changed()).await.is_err() {
        tracing::warn!("this orchestrator cannot take a lease, so it owns nothing yet. Check NATS and its free space");
        return Ok(());
    }
    first.await.map_err(|_| Fault::failed("the orchestrator stopped while it took its partitions. See its log"))
}

async fn follow_assignments(
    committer: Committer,
    bus: Bus,
    mut assignments: watch::Receiver<Assignment>,
    first_done: oneshot::Sender<()>,
) {
    let (mut held, mut first_done) = (BTreeMap::<u8, Held>::new(), Some(first_done));
    let mut ownership = committer.watch_owned();
    loop {
        let is_new = tokio::select! {
            next = assignments.changed() => match next { Ok(()) => true, Err(_) => return },
            _ = ownership.changed() => false,
        };
        let assignment @ Assignment { ours, occupied, wanted, .. } = *assignments.borrow();
        held.retain(|partition, _| committer.owned().contains(*partition));
        held.iter_mut().filter(|(partition, _)| !ours.contains(**partition)).for_each(|(_, held)| held.stop_inputs());
        // It also fails when a partition is lost while it is being taken up. The next assignment tries again.
        if is_new
            && committer.alone(move |writer| writer.rebalance(assignment)).await.is_err()
            && committer.has_failed()
        {
            return;
        }
        let owned = *ownership.borrow_and_update();
        held.retain(|partition, held| {
            owned.contains(*partition) && (held.takes_inputs() || !ours.contains(*partition))
        });
        let missing = owned.within(ours).iter().filter(|partition| !held.contains_key(partition));
        let bus = &bus;
        for (partition, holding) in join_all(missing.map(|p| async move { (p, bus.hold(p).await) })).await {
            match holding {
                Ok(holding) => drop(held.insert(partition, holding)),
                Err(error) => tracing::warn!(partition, %error, "a partition's inputs cannot be read yet"),
            }
        }
        let is_loaded = wanted.without(committer.held()).and(wanted.within(assignment.orphaned)).is_empty();
        if is_loaded && (ours.without(occupied).without(owned).is_empty() || committer.fault().is_some()) {
            first_done.take().map(|done| done.send(()));
        }
    }
}

impl Owner for Committer {
    async fn apply(&self, batch: Batch) -> Result<(), Fault> {
        self.alone(|writer| writer.apply_entries(batch)).await
    }

    async fn let_go(&self, partitions: PartitionSet, resign: bool) -> Result<(), Fault> {
        self.alone(move |writer| writer.let_go(partitions, resign)).await
    }

    async fn mark(&self, partition: u8) -> Result<(), Fault> {
        self.edit(NoteSnapshot(partition)).await
    }
}

struct NoteSnapshot(u8);

impl Edit for NoteSnapshot {
    type Reply = ();

    fn partition(&self) -> u8 {
        self.0
    }

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        transaction.insert(Table::Engine, &format!("snapshot-begun/{}", self.0), &now())
    }
}
