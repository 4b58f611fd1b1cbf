//! Over NATS: following the journal, and owning the partitions that are assigned to this orchestrator.

use std::collections::BTreeMap;

use futures::future::join_all;
use prusik_bus::{Bus, Held, vital};
use prusik_messages::Fault;
use prusik_replication::{Assignment, Presence, keep_leases, watch_lag};
use tokio::sync::{mpsc, oneshot};

use crate::handle::Committer;

/// Call it once every request is served. It returns when the first assignment has been carried out, so that an
/// orchestrator which is alone starts out owning everything.
pub async fn join_cluster(committer: &Committer, bus: &Bus) -> Result<(), Fault> {
    let Some(replica) = committer.replica().cloned() else { return Ok(()) };
    let (followed, follower, shared) = (replica.clone(), committer.clone(), committer.shared.clone());
    vital::spawn("following the journal", async move {
        followed.follow(|entries| follower.alone(|writer| writer.apply_entries(entries))).await;
    });
    vital::spawn("measuring the streams", replica.journal().clone().measure());
    vital::spawn("watching the journal", watch_lag(replica.clone()));
    let presence = move || {
        let (status, owned) = (shared.status.borrow(), *shared.owned.borrow());
        status.failure.is_none().then(|| Presence { owned, leaving: status.leaving, stalled: status.stall.is_some() })
    };
    let (assignments, (first_done, first)) = (keep_leases(replica, presence).await?, oneshot::channel());
    vital::spawn("taking partitions up", follow_assignments(committer.clone(), bus.clone(), assignments, first_done));
    first.await.map_err(|_| Fault::failed("the orchestrator stopped while it took its partitions. See its log"))
}

async fn follow_assignments(
    committer: Committer,
    bus: Bus,
    mut assignments: mpsc::Receiver<Assignment>,
    first_done: oneshot::Sender<()>,
) {
    let (mut held, mut first_done) = (BTreeMap::<u8, Held>::new(), Some(first_done));
    let mut ownership = committer.watch_owned();
    while !assignments.is_closed() {
        let assignment = tokio::select! { next = assignments.recv() => next, _ = ownership.changed() => None };
        let owned = *ownership.borrow_and_update();
        held.retain(|partition, _| owned.contains(*partition));
        let Some(assignment @ Assignment { ours, .. }) = assignment else { continue };
        held.iter_mut().filter(|(partition, _)| !ours.contains(**partition)).for_each(|(_, held)| held.stop_inputs());
        // It also fails when a partition is lost while it is being taken up. The next assignment tries again.
        if committer.alone(|writer| writer.rebalance(assignment)).await.is_err() && committer.has_failed() {
            return;
        }
        let owned = committer.owned();
        held.retain(|partition, held| {
            owned.contains(*partition) && (held.takes_inputs() || !ours.contains(*partition))
        });
        let missing = owned.iter().filter(|partition| ours.contains(*partition) && !held.contains_key(partition));
        let bus = &bus;
        for (partition, holding) in join_all(missing.map(|p| async move { (p, bus.hold(p).await) })).await {
            match holding {
                Ok(holding) => drop(held.insert(partition, holding)),
                Err(error) => tracing::warn!(partition, %error, "a partition's inputs cannot be read yet"),
            }
        }
        first_done.take().map(|done| done.send(()));
    }
}
