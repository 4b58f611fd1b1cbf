//! The commit thread's state: running a command or an edit, and ending a group.
//!
//! A fault of the disk that passes, such as a lack of space, is a stall. The group that met it is forgotten, and
//! nothing new is started until the store works again. Effects that are running go on, and give their results then.

mod ownership;

use std::time::{Duration, Instant};

use prusik_bus::now;
use prusik_messages::Fault;
use prusik_partition::commands::Wake;
use prusik_partition::{Command, PartitionSet, Partitions, Storage};
use prusik_replication::{Appends, Settled};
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
    /// Present over NATS.
    appends: Option<Appends>,
    /// Those whose pending append is a new owner's first, and those for which the journal has taken it.
    fencing: PartitionSet,
    fenced: PartitionSet,
    /// Those that have lost an append since the last commit.
    lost: PartitionSet,
    /// With the partition that each waits for.
    put_off: Vec<(u8, Wake)>,
}

impl<'a> Writer<'a> {
    pub fn new(shared: &'a Shared, partitions: Partitions, host: RealHost, wakes: bool) -> Self {
        let (transaction, retry_at, appends) =
            (shared.store.begin(), Instant::now(), shared.replica.clone().map(Appends::new));
        let (entered, fault, fencing, fenced, lost, put_off) = Default::default();
        Self {
            shared,
            partitions,
            host,
            entered,
            wakes,
            transaction,
            fault,
            retry_at,
            appends,
            fencing,
            fenced,
            lost,
            put_off,
        }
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
        let wakes = wakes?;
        let any = !wakes.is_empty();
        for wake in wakes {
            // Any other fault has been logged, and nobody waits for a reply.
            if let Err(Fault::Waiting(partition)) = self.execute(wake.clone()) {
                self.put_off.push((partition, wake));
            }
        }
        Ok(any)
    }

    /// Does what had to wait for the journal, and says whether there was any.
    pub fn go_on(&mut self) -> bool {
        let waiting = self.partitions.waiting();
        let wakes = Vec::from_iter(self.put_off.extract_if(.., |(it, _)| !waiting.contains(*it)).map(|(_, wake)| wake));
        let any = !wakes.is_empty() || !self.fenced.is_empty();
        if any {
            // A fault has been logged.
            let _ = self.take_up_fenced().and(self.wake(|_, _| Ok(wakes)));
        }
        any
    }

    /// Whether an append is under way, or something can go on now that one has ended.
    pub fn expects_answers(&self) -> bool {
        !self.partitions.waiting().and(self.fencing).and(self.fenced).is_empty() || !self.put_off.is_empty()
    }

    fn pending(&self) -> PartitionSet {
        self.appends.as_ref().map(Appends::pending).unwrap_or_default()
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
                Fault::Elsewhere(_) | Fault::Waiting(_) | Fault::Overloaded => {}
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
        self.partitions.wait_for(self.pending().without(self.fencing));
        if committed.is_ok() && !self.is_stalled() && self.partitions.committed(now(), &mut *self.host.runner) {
            self.shared.alerted.notify_one();
        }
        METRICS.busy.set(self.partitions.busy() as i64);
        if self.shared.status.borrow().failure.is_none()
            && let Some(error) = self.shared.store.note_if_broken()
        {
            self.fail(error.into());
        }
        let lost = std::mem::take(&mut self.lost);
        committed.map(|()| lost)
    }

    fn make_durable(&mut self) -> Result<(), Error> {
        let (changes, started) = (self.transaction.take(), Instant::now());
        let is_timed = !changes.is_empty();
        match &mut self.appends {
            Some(appends) => {
                if is_timed {
                    self.shared.store.admit(changes.values().flatten())?;
                }
                changes.into_iter().for_each(|(partition, changes)| appends.commit(partition, changes));
                let settled = appends.settle();
                self.note(settled)?;
            }
            None => self.shared.store.apply(changes.into_values().flatten().collect())?,
        }
        if is_timed {
            METRICS.commit_seconds.observe(started.elapsed().as_secs_f64());
        }
        Ok(())
    }

    /// Gives the partitions that another orchestrator may have written to.
    fn note(&mut self, settled: Result<Settled, Error>) -> Result<PartitionSet, Error> {
        let behind = "the journal has a commit that this store lacks";
        let Settled { confirmed, lost } = settled.inspect_err(|_| self.lose(PartitionSet::ALL, behind))?;
        (self.fenced, self.fencing) =
            (self.fenced.and(self.fencing.within(confirmed)), self.fencing.without(confirmed));
        lost.iter().for_each(|(partition, cause)| self.lose(PartitionSet::only(*partition), &cause.to_string()));
        Ok(lost.iter().map(|(partition, _)| *partition).collect())
    }

    /// What they have written lately may not be in the journal.
    fn lose(&mut self, partitions: PartitionSet, cause: &str) {
        self.lost = self.lost.and(self.partitions.owned().within(partitions));
        (self.fencing, self.fenced) = (self.fencing.without(partitions), self.fenced.without(partitions));
        self.appends.iter_mut().for_each(|appends| appends.abandon(partitions));
        self.put_off.retain(|(partition, _)| !partitions.contains(*partition));
        self.resign(partitions, cause);
    }

    fn fail(&mut self, reason: Fault) {
        tracing::error!(%reason, "the log cannot be used, so nothing more is acknowledged");
        // Before the process is told to end.
        self.shared.store.note_if_broken();
        self.shared.fail(reason);
        self.lose(PartitionSet::ALL, "the log cannot be used");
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
        self.lose(self.pending().and(self.partitions.waiting()).and(self.fenced), "the log cannot be written");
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
}
