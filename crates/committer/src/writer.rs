//! The commit thread's state: running a command or an edit, and ending a group.
//!
//! A fault of the disk that passes, such as a lack of space, is a stall. The group that met it is forgotten, and
//! nothing new is started until the store works again. Effects that are running go on, and give their results then.

use std::time::{Duration, Instant};

use prusik_bus::{JournalEntry, now};
use prusik_conversation::SHARED_PARTITION;
use prusik_messages::Fault;
use prusik_partition::commands::Wake;
use prusik_partition::{Command, PartitionSet, Partitions, Storage};
use prusik_replication::Assignment;
use prusik_store::{Edit, Error, Transaction};
use prusik_telemetry::metrics::METRICS;

use crate::host::RealHost;
use crate::status::Shared;

pub(crate) const STALL_RETRY_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Writer<'a> {
    pub shared: &'a Shared,
    pub partitions: Partitions,
    pub host: RealHost,
    /// The partitions that the running job's reply rests on.
    pub entered: PartitionSet,
    /// False on a stopped store, where no conversation is recovered or woken.
    pub wakes: bool,
    transaction: Transaction<'a>,
    /// A stall that the open group has met.
    fault: Option<Fault>,
    retry_at: Instant,
}

impl<'a> Writer<'a> {
    pub fn new(shared: &'a Shared, partitions: Partitions, host: RealHost, wakes: bool) -> Self {
        let (transaction, entered) = (shared.store.begin(), PartitionSet::default());
        Self { shared, partitions, host, entered, wakes, transaction, fault: None, retry_at: Instant::now() }
    }

    pub fn execute<C: Command>(&mut self, command: C) -> Result<C::Reply, Fault> {
        self.attempt(|writer| {
            let (reply, entered) = writer.partitions.execute(&mut writer.transaction, &mut writer.host, command)?;
            writer.entered = writer.entered.and(entered);
            Ok(reply)
        })
    }

    pub fn edit<E: Edit>(&mut self, edit: E) -> Result<E::Reply, Fault> {
        self.attempt(|writer| {
            if !writer.partitions.owned().contains(edit.partition()) {
                return Err(Fault::Elsewhere(edit.partition()));
            }
            writer.entered.insert(edit.partition());
            Ok(writer.transaction.edit(edit)?)
        })
    }

    /// Runs the commands that the partitions ask for, and says whether there were any.
    pub fn wake(
        &mut self,
        ask: impl FnOnce(&mut Partitions, &dyn Storage) -> Result<Vec<Wake>, Fault>,
    ) -> Result<bool, Fault> {
        let wakes = self.attempt(|writer| ask(&mut writer.partitions, &writer.transaction));
        self.publish_owned();
        // A fault has been logged, and nobody waits for a reply.
        Ok(wakes?.into_iter().map(|wake| self.execute(wake)).count() > 0)
    }

    /// Damage to one thing fails its own job. A fault of the disk fails the group if it passes, and every job from then
    /// on if not.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        if let Some(fault) = self.shared.status.borrow().failure.as_ref().or(self.fault.as_ref()) {
            return Err(fault.clone());
        }
        work(self).map_err(|fault| {
            match &fault {
                Fault::Elsewhere(_) if self.shared.replica.is_none() => return Error::Joined.into(),
                Fault::Elsewhere(_) | Fault::Overloaded => {}
                Fault::Stalled(_) => self.fault = self.fault.take().or(Some(fault.clone())),
                Fault::Broken(_) => self.fail(fault.clone()),
                error => tracing::error!(%error, "stored data cannot be used"),
            }
            fault
        })
    }

    /// Gives the partitions whose changes the journal did not take.
    pub fn commit(&mut self) -> Result<PartitionSet, Fault> {
        let committed = self.attempt(|writer| {
            // Whatever goes wrong here, memory is ahead of the disk.
            writer.make_durable().map_err(|error| match error {
                Error::Disk(_) | Error::Broken(_) => error.into(),
                other => Error::Disk(std::io::Error::other(other)).into(),
            })
        });
        // An erasure can use up the disk's reserve and still succeed.
        let shortage = || self.shared.store.shortage().filter(|_| !self.is_stalled()).map(Fault::from);
        if let Some(cause) = self.fault.clone().or_else(shortage) {
            self.stall(cause);
        }
        if committed.is_ok() && !self.is_stalled() && self.partitions.committed(now(), &mut *self.host.runner) {
            self.shared.alerted.notify_one();
        }
        METRICS.busy.set(self.partitions.busy() as i64);
        if self.shared.status.borrow().failure.is_none()
            && let Some(error) = self.shared.store.note_if_broken()
        {
            self.fail(error.into());
        }
        committed
    }

    fn make_durable(&mut self) -> Result<PartitionSet, Error> {
        let (changes, started, mut lost) = (self.transaction.take(), Instant::now(), PartitionSet::default());
        match &self.shared.replica {
            _ if changes.is_empty() => return Ok(lost),
            Some(replica) => {
                self.shared.store.admit(changes.values().flatten())?;
                let committed = tokio::runtime::Handle::current().block_on(replica.commit(changes));
                let behind = "the journal has a commit that this store lacks";
                for (partition, cause) in committed.inspect_err(|_| self.resign(PartitionSet::ALL, behind))? {
                    self.resign(PartitionSet::only(partition), &cause.to_string());
                    lost.insert(partition);
                }
            }
            None => self.shared.store.apply(changes.into_values().flatten().collect())?,
        }
        METRICS.commit_seconds.observe(started.elapsed().as_secs_f64());
        Ok(lost)
    }

    fn fail(&mut self, reason: Fault) {
        tracing::error!(%reason, "the log cannot be used, so nothing more is acknowledged");
        // Before the process is told to end.
        self.shared.store.note_if_broken();
        self.shared.fail(reason);
        self.resign(PartitionSet::ALL, "the log cannot be used");
    }

    pub fn is_stalled(&self) -> bool {
        self.fault.is_some() || self.shared.status.borrow().stall.is_some()
    }

    fn stall(&mut self, cause: Fault) {
        self.fault = None;
        if !self.is_stalled() {
            tracing::error!(%cause, "the log cannot be written, so nothing more is acknowledged until that passes");
            self.retry_at = Instant::now() + STALL_RETRY_PAUSE;
        }
        self.transaction.take();
        self.partitions.rolled_back(&mut *self.host.runner);
        self.shared.status.send_modify(|status| (status.stall, status.rollbacks) = (Some(cause), status.rollbacks + 1));
    }

    /// Call it before a group's first job.
    pub fn resume_if_passed(&mut self) {
        if !self.is_stalled() || Instant::now() < self.retry_at || self.shared.status.borrow().failure.is_some() {
            return;
        }
        self.retry_at = Instant::now() + STALL_RETRY_PAUSE;
        match self.shared.store.recover() {
            Ok(()) => {
                tracing::info!("the log can be written again");
                self.shared.status.send_modify(|status| status.stall = None);
                // A fault has been logged, and stalls it again.
                if self.wakes {
                    let _ = self.wake(|partitions, storage| partitions.resume(storage));
                }
                let _ = self.attempt(|writer| writer.shared.deployment.reload());
            }
            Err(error) if error.passes() => {}
            Err(error) => self.fail(error.into()),
        }
    }

    pub fn take_up(&mut self, wanted: PartitionSet) -> Result<(), Fault> {
        self.partitions.own(wanted);
        self.publish_owned();
        if self.wakes { self.wake(|partitions, storage| partitions.take_up(storage, wanted)).map(drop) } else { Ok(()) }
    }

    fn resign(&mut self, partitions: PartitionSet, cause: &str) {
        let owned = self.partitions.owned();
        let gone = owned.without(owned.without(partitions));
        if !gone.is_empty() {
            tracing::info!(partitions = ?Vec::from_iter(gone.iter()), cause, "giving partitions up");
            self.partitions.resign(gone, &mut *self.host.runner);
            self.publish_owned();
        }
    }

    fn publish_owned(&self) {
        let owned = self.partitions.owned();
        METRICS.partitions.set(owned.iter().count() as i64);
        self.shared.owned.send_if_modified(|published| std::mem::replace(published, owned) != owned);
    }

    /// Hands over what is no longer ours once its writes and sends have ended, and takes what is free.
    pub fn rebalance(&mut self, Assignment { ours, occupied }: Assignment) -> Result<(), Fault> {
        self.attempt(|_| Ok(()))?;
        // One whose handover is called off is still given up, since taking it up again restarts what was held back.
        self.partitions.pause(self.partitions.owned().without(ours));
        self.resign(self.partitions.paused().without(self.partitions.in_flight()), "they are being handed over");
        let wanted = ours.without(occupied).without(self.partitions.owned());
        let Some(replica) = self.shared.replica.as_ref().filter(|_| !wanted.is_empty()) else { return Ok(()) };
        let won = tokio::runtime::Handle::current().block_on(replica.fence(wanted));
        tracing::info!(partitions = ?Vec::from_iter(won.iter()), "taking partitions up");
        self.take_up(won)
    }

    pub fn apply_entries(&mut self, entries: Vec<JournalEntry>) -> Result<(), Fault> {
        self.attempt(|writer| {
            let Some(replica) = &writer.shared.replica else { return Ok(()) };
            let foreign = replica.apply(entries)?;
            writer.resign(foreign, "another orchestrator has taken it over");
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
