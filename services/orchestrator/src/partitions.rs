//! Owning partitions: taking one up where the log left it, and letting it go.

use prusik_conversation::{Input, SHARED_PARTITION};
use prusik_store::Error;
use prusik_telemetry::metrics::METRICS;
use serde::{Deserialize, Serialize};

use crate::committer::Committer;

/// A set of partitions, the shared one included.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Partitions(u32);

impl Partitions {
    pub const ALL: Self = Self((2 << SHARED_PARTITION) - 1);

    pub fn only(partition: u8) -> Self {
        Self(1_u32.checked_shl(partition.into()).unwrap_or(0))
    }

    pub fn contains(self, partition: u8) -> bool {
        self.0 & Self::only(partition).0 != 0
    }

    pub fn insert(&mut self, partition: u8) {
        self.0 |= Self::only(partition).0;
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = u8> {
        (0..=SHARED_PARTITION).filter(move |partition| self.contains(*partition))
    }
}

impl FromIterator<u8> for Partitions {
    fn from_iter<I: IntoIterator<Item = u8>>(partitions: I) -> Self {
        Self(partitions.into_iter().fold(0, |set, partition| set | Self::only(partition).0))
    }
}

impl Committer<'_> {
    pub fn owns(&self, partition: u8) -> bool {
        self.engine.owned.borrow().contains(partition)
    }

    /// What the job writes from here on belongs to this partition.
    pub fn enter(&mut self, partition: u8) -> Result<(), Error> {
        if !self.owns(partition) {
            return Err(Error::Elsewhere(partition));
        }
        self.transaction.partition = partition;
        self.entered.insert(partition);
        Ok(())
    }

    fn set_owned(&mut self, owned: Partitions) {
        METRICS.partitions.set(owned.iter().count() as i64);
        self.engine.owned.send_replace(owned);
    }

    /// Reads only the conversations that had work under way.
    pub fn take_up(&mut self, partitions: Partitions) -> Result<(), Error> {
        let owned = *self.engine.owned.borrow();
        self.set_owned(owned.iter().chain(partitions.iter()).collect());
        if self.engine.options.passive {
            return Ok(());
        }
        partitions.iter().for_each(|partition| self.unrecovered.insert(partition));
        for (id, unfinished) in
            self.engine.log.unfinished()?.into_iter().filter(|(id, _)| partitions.contains(id.partition()))
        {
            self.timers.extend(unfinished.wake_at.map(|at| (at, id.clone())));
            let input = if unfinished.restored { Input::Restored } else { Input::Recovered };
            if (unfinished.busy || unfinished.restored)
                && self.attempt(|committer| committer.decide(&id, input)).is_ok()
            {
                self.touched.entry(id).or_default();
            }
        }
        self.alerted = true;
        self.engine.schedule_changed.notify_one();
        Ok(())
    }

    /// Forgets everything about them, since memory may be ahead of the journal.
    pub fn resign(&mut self, partitions: Partitions, cause: &str) {
        let owned = *self.engine.owned.borrow();
        let kept = owned.without(partitions);
        if kept == owned {
            return;
        }
        tracing::info!(partitions = ?owned.without(kept).iter().collect::<Vec<_>>(), cause, "giving partitions up");
        self.set_owned(kept);
        let gone: Vec<_> =
            self.cache.iter().map(|(id, _)| id).filter(|id| !kept.contains(id.partition())).cloned().collect();
        gone.iter().for_each(|id| drop(self.cache.pop(id)));
        self.touched.retain(|id, _| kept.contains(id.partition()));
        self.timers.retain(|(_, id)| kept.contains(id.partition()));
        self.runner.keep_only(|id| kept.contains(id.partition()));
    }

    /// Hands over what is no longer ours once its writes and sends have ended, takes what is free, and gives the result.
    pub fn rebalance(&mut self, ours: Partitions, free: Partitions) -> Result<Partitions, Error> {
        let owned = *self.engine.owned.borrow();
        // One whose handover is called off is still given up, since taking it up again restarts what was held back.
        let leaving: Partitions = owned.without(ours).iter().chain(self.runner.paused.iter()).collect();
        let settled = leaving.iter().filter(|partition| !self.runner.in_flight(Partitions::only(*partition)));
        self.resign(settled.collect(), "they are being handed over");
        self.runner.paused = leaving.iter().filter(|partition| self.owns(*partition)).collect();

        let wanted = free.without(*self.engine.owned.borrow());
        if let (Some(cluster), false) = (&self.engine.cluster, wanted.is_empty()) {
            let won = self.fence(cluster, wanted);
            tracing::info!(partitions = ?won.iter().collect::<Vec<_>>(), "taking partitions up");
            self.take_up(won)?;
        }
        Ok(*self.engine.owned.borrow())
    }
}
