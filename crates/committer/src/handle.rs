//! The handle on the commit thread.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use prusik_bus::now;
use prusik_deployment::Deployment;
use prusik_messages::Fault;
use prusik_partition::commands::Finish;
use prusik_partition::{Command, Config, PartitionSet, Partitions};
use prusik_replication::Replica;
use prusik_store::{Edit, Store};
use tokio::sync::{oneshot, watch};

use crate::host::{RealHost, Runner};
use crate::job::{Job, Tried};
use crate::status::Shared;
use crate::thread;
use crate::writer::Writer;

/// With more jobs than this waiting, new inputs are turned away.
const BACKLOG_MAX: usize = 20_000;
/// A tool's longest time-out, and a little more.
const DRAIN_MAX: Duration = Duration::from_secs(35);
const DRAIN_PAUSE: Duration = Duration::from_millis(20);
/// Time to announce that nothing is owned, so that the others need not wait for the lease to run out.
const FAREWELL: Duration = Duration::from_millis(400);

#[derive(Clone)]
pub struct Committer {
    pub(crate) shared: Arc<Shared>,
    jobs: mpsc::Sender<Job>,
}

/// The thread starts apart from its handle, since the effects that it runs need the handle.
pub struct Unstarted(Committer, mpsc::Receiver<Job>);

impl Unstarted {
    /// With `wakes` false no conversation is recovered or woken, as befits a stopped store.
    pub async fn start(self, config: Config, runner: impl Runner + 'static, wakes: bool) -> Result<(), Fault> {
        let Self(committer, jobs) = self;
        let (shared, runtime) = (committer.shared.clone(), tokio::runtime::Handle::current());
        let thread = std::thread::Builder::new().name("committer".into()).spawn(move || {
            let (_runtime, _alarm) = (runtime.enter(), Alarm(&shared));
            let host = RealHost { deployment: shared.deployment.clone(), runner: Box::new(runner) };
            thread::run(Writer::new(&shared, Partitions::new(config), host, wakes), &jobs);
        });
        thread.map_err(|error| Fault::Failed(format!("the orchestrator's thread cannot start: {error}")))?;
        if committer.store().membership()?.is_some_and(|membership| membership.seeded) {
            return Ok(());
        }
        match committer.alone(|writer| writer.take_up(PartitionSet::ALL)).await {
            // On a full disk it still serves reads and erasures, and takes its work up when there is room.
            Err(Fault::Stalled(_)) => Ok(()),
            taken_up => taken_up,
        }
    }
}

/// Ends the process if the thread panics.
struct Alarm<'a>(&'a Shared);

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.fail(Fault::Stopped);
        }
    }
}

impl Committer {
    pub fn new(store: Arc<Store>, deployment: Arc<Deployment>, replica: Option<Arc<Replica>>) -> (Self, Unstarted) {
        let ((status, owned, backlog, alerted), (jobs, queue)) = (Default::default(), mpsc::channel());
        let turned = Mutex::new(Instant::now());
        let shared = Arc::new(Shared { store, deployment, replica, status, owned, backlog, alerted, turned });
        let committer = Self { shared, jobs };
        (committer.clone(), Unstarted(committer, queue))
    }

    /// Queues the command at once, and gives its reply when what it wrote is durable.
    pub fn execute<C: Command>(&self, command: C) -> impl Future<Output = Result<C::Reply, Fault>> + use<C> {
        self.repeatable(false, command, |writer, command| (writer.execute(command), false))
    }

    /// In order, up to the first that fails. Those before it still take effect, and may be run twice.
    pub fn execute_all<C: Command>(&self, all: Vec<C>) -> impl Future<Output = Result<Vec<C::Reply>, Fault>> + use<C> {
        self.repeatable(false, all, |writer, all| {
            (all.into_iter().map(|command| writer.execute(command)).collect(), false)
        })
    }

    /// In a commit that holds nothing from before, since an erasure is let through where the disk is full.
    pub fn erase<C: Command>(&self, command: C) -> impl Future<Output = Result<C::Reply, Fault>> + use<C> {
        self.repeatable(true, command, |writer, command| (writer.execute(command), false))
    }

    pub fn edit<E: Edit>(&self, edit: E) -> impl Future<Output = Result<E::Reply, Fault>> + use<E> {
        self.queue(false, edit, |writer, edit| match edit.partition() {
            partition if writer.partitions.waiting().contains(partition) => Err((partition, edit)),
            _ => Ok((writer.edit(edit), false)),
        })
    }

    /// Gives an effect's result, and again whenever a stall has undone it.
    pub async fn finish(&self, finish: Finish) {
        let finishing = || {
            self.repeatable(false, finish.clone(), |writer, finish| {
                let conversation = finish.conversation.clone();
                let finished = writer.execute(finish);
                let early = finished.is_ok() && !writer.is_stalled();
                (finished, early && writer.partitions.check_early(&conversation, now(), &mut *writer.host.runner))
            })
        };
        // A fault has been logged, and whoever takes the conversation up does the work again.
        let _ = self.outlasting_stalls(finishing).await;
    }

    /// Waits for the end of a stall before each try, and tries again if a stall has undone it.
    pub async fn outlasting_stalls<T, F>(&self, mut attempt: impl FnMut() -> F) -> Result<T, Fault>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let mut status = self.shared.status.subscribe();
        loop {
            let rollbacks = status.wait_for(|status| status.stall.is_none()).await.map_or(0, |status| status.rollbacks);
            let committed = attempt().await;
            if committed.is_ok() || status.borrow().rollbacks == rollbacks {
                return committed;
            }
        }
    }

    /// What other orchestrators have committed is seen too, unless the journal is slow.
    pub async fn catch_up(&self) {
        if let Some(replica) = self.replica().filter(|_| self.owned() != PartitionSet::ALL) {
            // A slightly old answer is better than none.
            let _ = replica.catch_up().await;
        }
    }

    /// Reads what is committed, off the threads that serve requests.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Store) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        self.catch_up().await;
        self.read_owned(read).await
    }

    /// As [`Self::read`], for what only the stores that hold this partition have.
    pub async fn read_in<T: Send + 'static>(
        &self,
        partition: u8,
        read: impl FnOnce(&Store) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let require = || match self.replica() {
            _ if self.held().contains(partition) => Ok(()),
            Some(_) => Err(Fault::Elsewhere(partition)),
            None => Err(Fault::failed(
                "this data folder holds only some of a cluster's partitions. Ask the cluster, with --url",
            )),
        };
        require()?;
        let answer = self.read(read).await;
        // It may have been dropped meanwhile.
        require().and(answer)
    }

    /// As [`Self::read`], with no wait for the journal: a partition's owner has all of it.
    pub async fn read_owned<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Store) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let store = self.store().clone();
        tokio::task::spawn_blocking(move || read(&store)).await.map_err(Fault::failed)?
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.shared.store
    }

    pub fn replica(&self) -> Option<&Arc<Replica>> {
        self.shared.replica.as_ref()
    }

    pub fn owned(&self) -> PartitionSet {
        *self.shared.owned.borrow()
    }

    /// The partitions that the store has.
    pub fn held(&self) -> PartitionSet {
        self.replica().map_or_else(|| self.store().held().unwrap_or(PartitionSet::ALL), |replica| replica.held())
    }

    pub fn watch_owned(&self) -> watch::Receiver<PartitionSet> {
        self.shared.owned.subscribe()
    }

    /// Ends when a commit may have left event webhooks to send.
    pub async fn alerted(&self) {
        self.shared.alerted.notified().await;
    }

    pub fn refuse_if_overloaded(&self) -> Result<(), Fault> {
        if self.shared.backlog.load(Ordering::Relaxed) > BACKLOG_MAX { Err(Fault::Overloaded) } else { Ok(()) }
    }

    /// After a failure, the store may show what is not on disk.
    pub fn has_failed(&self) -> bool {
        self.shared.status.borrow().failure.is_some()
    }

    /// Why it cannot serve, if that is so.
    pub fn fault(&self) -> Option<Fault> {
        let behind = self.replica().filter(|replica| replica.is_behind() || self.shared.hangs());
        let behind =
            behind.map(|_| Fault::failed("this orchestrator is behind the journal. Check its disk and its load"));
        let status = self.shared.status.borrow();
        status.failure.clone().or(status.stall.clone()).or(behind)
    }

    /// Starts no more model calls or sends, and waits for the writes and sends under way, whose outcome would otherwise
    /// be unknown. The rest resumes at the next start.
    pub async fn drain(&self) {
        self.shared.status.send_modify(|status| status.leaving = true);
        let has_work_to_end = |writer: &mut Writer<'_>| {
            writer.partitions.pause(writer.partitions.owned());
            let to_hand_over = writer.shared.replica.is_some() && !writer.partitions.owned().is_empty();
            Ok(to_hand_over || !writer.partitions.in_flight().is_empty())
        };
        let settled = async {
            while self.alone(has_work_to_end).await == Ok(true) {
                tokio::time::sleep(DRAIN_PAUSE).await;
            }
            if self.replica().is_some() {
                tokio::time::sleep(FAREWELL).await;
            }
        };
        if tokio::time::timeout(DRAIN_MAX, settled).await.is_err() {
            tracing::warn!("stopping with a write or send under way; its outcome will be reported as unknown");
        }
    }

    pub(crate) fn alone<T: Send + 'static, F>(&self, work: F) -> impl Future<Output = Result<T, Fault>> + use<T, F>
    where
        F: FnOnce(&mut Writer<'_>) -> Result<T, Fault> + Send + 'static,
    {
        self.queue(true, work, |writer, work| Ok((work(writer), false)))
    }

    /// Work that meets a partition which waits for the journal is run again when that is over.
    fn repeatable<S: Clone + Send + 'static, T: Send + 'static, F>(
        &self,
        alone: bool,
        state: S,
        work: F,
    ) -> impl Future<Output = Result<T, Fault>> + use<S, T, F>
    where
        F: Fn(&mut Writer<'_>, S) -> (Result<T, Fault>, bool) + Send + 'static,
    {
        self.queue(alone, state, move |writer, state| {
            let copy = (!writer.partitions.waiting().is_empty()).then(|| state.clone());
            match (work(writer, state), copy) {
                ((Err(Fault::Waiting(partition)), _), Some(copy)) => Err((partition, copy)),
                (done, _) => Ok(done),
            }
        })
    }

    fn queue<S: Send + 'static, T: Send + 'static, F>(
        &self,
        alone: bool,
        state: S,
        work: F,
    ) -> impl Future<Output = Result<T, Fault>> + use<S, T, F>
    where
        F: Fn(&mut Writer<'_>, S) -> Tried<S, T> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        self.shared.backlog.fetch_add(1, Ordering::Relaxed);
        // If the thread has ended, the job is dropped, and its sender with it.
        let _ = self.jobs.send(Job::new(alone, state, work, sender));
        async move { receiver.await.unwrap_or(Err(Fault::Stopped)) }
    }
}
