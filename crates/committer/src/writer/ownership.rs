//! Taking partitions up, giving them up, and storing what other orchestrators commit.

use prusik_conversation::SHARED_PARTITION;
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_replication::{Assignment, Batch};
use prusik_telemetry::metrics::METRICS;

use super::Writer;

impl Writer<'_> {
    pub fn take_up(&mut self, wanted: PartitionSet) -> Result<(), Fault> {
        self.partitions.own(wanted);
        self.publish_owned();
        if self.wakes { self.wake(|partitions, storage| partitions.take_up(storage, wanted)).map(drop) } else { Ok(()) }
    }

    pub(super) fn resign(&mut self, partitions: PartitionSet, cause: &str) {
        let owned = self.partitions.owned();
        let gone = owned.within(partitions);
        if !gone.is_empty() {
            tracing::info!(partitions = ?Vec::from_iter(gone.iter()), cause, "giving partitions up");
            self.partitions.resign(gone, &mut *self.host.runner);
            self.publish_owned();
        }
    }

    pub(super) fn publish_owned(&self) {
        let owned = self.partitions.owned();
        METRICS.partitions.set(owned.iter().count() as i64);
        self.shared.owned.send_if_modified(|published| std::mem::replace(published, owned) != owned);
    }

    /// Hands over what is no longer ours once its writes and sends have ended, and takes what is free.
    pub fn rebalance(&mut self, Assignment { ours, occupied, .. }: Assignment) -> Result<(), Fault> {
        self.attempt(|_| Ok(()))?;
        // One whose handover is called off is still given up, since taking it up again restarts what was held back.
        self.partitions.pause(self.partitions.owned().without(ours));
        // Delivery reports a send to the next owner, so that is waited for only when there may be none.
        let is_leaving = self.shared.status.borrow().leaving;
        let in_flight = if is_leaving { self.partitions.in_flight() } else { self.partitions.writing() };
        let in_flight = in_flight.and(self.partitions.waiting());
        self.resign(self.partitions.paused().without(in_flight), "they are being handed over");
        let held = self.shared.replica.as_ref().map(|replica| replica.held()).unwrap_or_default();
        let wanted = ours.within(held).without(occupied).without(self.in_use());
        let Some(appends) = self.appends.as_mut().filter(|_| !wanted.is_empty()) else { return Ok(()) };
        wanted.iter().for_each(|partition| appends.fence(partition));
        let settled = appends.settle();
        self.fencing = self.fencing.and(wanted);
        self.attempt(|writer| Ok(writer.note(settled)?))?;
        self.take_up_fenced()
    }

    fn in_use(&self) -> PartitionSet {
        self.partitions.owned().and(self.fencing).and(self.fenced)
    }

    pub(super) fn take_up_fenced(&mut self) -> Result<(), Fault> {
        let won = std::mem::take(&mut self.fenced);
        if won.is_empty() {
            return Ok(());
        }
        tracing::info!(partitions = ?Vec::from_iter(won.iter()), "taking partitions up");
        self.take_up(won)
    }

    /// Stops storing those that are not in use or, with `resign`, all of them.
    pub fn let_go(&mut self, partitions: PartitionSet, resign: bool) -> Result<(), Fault> {
        if resign {
            self.lose(partitions, "this data folder is too far behind");
        }
        let (unused, replica) = (partitions.without(self.in_use()), self.shared.replica.as_ref());
        self.attempt(|_| Ok(replica.map_or(Ok(()), |replica| replica.let_go(unused))?))
    }

    pub fn apply_entries(&mut self, batch: Batch) -> Result<(), Fault> {
        self.attempt(|writer| {
            let Some(settled) = writer.appends.as_mut().map(|appends| appends.apply(batch)) else { return Ok(()) };
            let foreign = writer.note(settled)?;
            match foreign.contains(SHARED_PARTITION).then(|| writer.shared.deployment.reload()) {
                // A store that lags can hold a value whose key has gone since. The entry that replaced it is to come.
                Some(Err(error @ Fault::Damaged(_))) => {
                    tracing::info!(%error, "versions and secrets stay as they were until more of the journal is read");
                    Ok(())
                }
                reloaded => reloaded.unwrap_or(Ok(())),
            }
        })
    }
}
