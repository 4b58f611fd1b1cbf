//! Reading the queued inputs. A message is erased once its inputs are committed.
//!
//! Every orchestrator reads the whole queue in order, and takes the inputs of the partitions that it owns. So one
//! person's inputs keep their order whichever alias they carry, and a partition that is slow holds up no other.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use async_nats::jetstream::stream::Stream;
use futures::future::{BoxFuture, select_all};
use futures::{FutureExt, StreamExt, TryStreamExt};
use prusik_conversation::{Envelope, SHARED_PARTITION};
use prusik_messages::Fault;
use tokio::sync::{Semaphore, mpsc, watch};

use super::lanes::{self, Ticket, Waiting};
use super::reader::{Delivered, Reader};
use super::streams::{Kept, TRY_TIMEOUT, erase, insistently, timely};
use super::{Nats, transport};
use crate::{Consumer, Error, Role, vital};

/// In memory, for all partitions together.
const WAITING_MAX: usize = 200_000;
const ERASING_AT_ONCE_MAX: usize = 64;
const RESTART_PAUSE: Duration = Duration::from_millis(200);
/// Partitions are taken up one just after another.
const CHANGE_PAUSE: Duration = Duration::from_millis(10);
const WATCH_PAUSE: Duration = Duration::from_millis(200);
/// Orchestrators can disagree about an input whose contact is being erased. Reading it again settles that.
const OLDEST_UNMOVED_MAX: Duration = Duration::from_secs(30);
const WARNING_GAP: Duration = Duration::from_secs(30);

/// Knows the contacts.
pub trait Router: Send + Sync {
    /// The queue is about to be read from its start.
    fn begin(&self);
    /// Ends when all that any orchestrator has committed is known here.
    fn catch_up(&self) -> BoxFuture<'_, Result<(), Fault>>;
    /// False if another orchestrator may have taken partitions that this one still serves.
    fn holds_lease(&self) -> bool;
    /// Asked of each input in the queue's order. Gives nothing for one that needs no commit.
    fn route(&self, from: Role, envelope: &Envelope) -> Result<Option<u8>, Fault>;
    fn is_committed(&self, envelope: &Envelope) -> bool;
}

#[derive(Default)]
pub(crate) struct Intake {
    partitions: watch::Sender<BTreeSet<u8>>,
    router: OnceLock<Arc<dyn Router>>,
    started: OnceLock<()>,
}

impl Intake {
    pub fn route_with(&self, router: Arc<dyn Router>) {
        self.router.get_or_init(|| router);
    }

    /// A former owner gets the same requests as the new one until it reads that it is fenced. It must not be the first
    /// to answer, from a store that is behind.
    pub(super) async fn confirm_ownership(&self) {
        if let Some(router) = self.router.get().filter(|router| !router.holds_lease()) {
            // By the time that this fails, a new owner has answered.
            let _ = router.catch_up().await;
        }
    }
}

/// A partition's inputs are taken for as long as this is kept.
pub(super) struct Taking(Arc<Nats>, u8);

impl Drop for Taking {
    fn drop(&mut self) {
        self.0.intake.partitions.send_if_modified(|partitions| partitions.remove(&self.1));
    }
}

/// One reading of the queue from its start.
struct Pass<'a> {
    nats: &'a Nats,
    stream: Stream,
    router: Option<&'a dyn Router>,
    lanes: BTreeMap<u8, mpsc::UnboundedSender<Waiting>>,
    room: Arc<Semaphore>,
    erasing: mpsc::UnboundedSender<u64>,
    /// Inputs that other orchestrators commit, in messages that this one erases.
    watched: Mutex<Vec<(Envelope, Arc<Ticket>)>>,
    /// Of the messages that must stay for a later release.
    kept: Mutex<Vec<Arc<Ticket>>>,
}

impl Nats {
    pub(super) fn take_inputs(self: &Arc<Self>, partition: u8) -> Taking {
        let consumer = self.consumer.read().unwrap_or_else(PoisonError::into_inner).clone();
        if let Some(commit) = consumer.filter(|_| partition != SHARED_PARTITION) {
            self.intake.partitions.send_if_modified(|partitions| partitions.insert(partition));
            self.intake.started.get_or_init(|| vital::spawn("reading inputs", self.clone().read_inputs(commit)));
        }
        Taking(self.clone(), partition)
    }

    async fn read_inputs(self: Arc<Self>, commit: Consumer) {
        let (mut partitions, mut warned) = (self.intake.partitions.subscribe(), None::<Instant>);
        while partitions.wait_for(|partitions| !partitions.is_empty()).await.is_ok() {
            tokio::time::sleep(CHANGE_PAUSE).await;
            let ours = partitions.borrow_and_update().clone();
            let error = tokio::select! {
                _ = partitions.changed() => continue,
                Err(error) = self.read_once(&ours, &commit), if !ours.is_empty() => error,
                () = std::future::ready(()), if ours.is_empty() => continue,
            };
            if warned.is_none_or(|at| at.elapsed() > WARNING_GAP) {
                warned = Some(Instant::now());
                tracing::warn!(%error, "the queued inputs are read again");
            }
            tokio::time::sleep(RESTART_PAUSE).await;
        }
    }

    async fn read_once(&self, ours: &BTreeSet<u8>, commit: &Consumer) -> Result<Infallible, Error> {
        self.require_connection()?;
        let stream = insistently(TRY_TIMEOUT, || async { timely(self.stream(Kept::Inputs)).await? }).await?;
        let (erasing, mut to_erase) = mpsc::unbounded_channel();
        let (mut lanes, mut running) = (BTreeMap::new(), Vec::new());
        for &partition in ours {
            let (entrance, arrivals) = mpsc::unbounded_channel();
            lanes.insert(partition, entrance);
            running.push(lanes::run(partition, arrivals, commit).boxed());
        }
        let (router, room) = (self.intake.router.get().map(|it| &**it), Arc::new(Semaphore::new(WAITING_MAX)));
        let (watched, kept) = Default::default();
        let pass = Pass { nats: self, stream, router, lanes, room, erasing, watched, kept };
        let done = futures::stream::poll_fn(|context| to_erase.poll_recv(context)).map(Ok);
        tokio::select! {
            failed = pass.read() => failed,
            failed = pass.notice_a_standstill() => failed,
            never = pass.watch() => match never {},
            (fault, ..) = select_all(running) => Err(fault.into()),
            Err(error) = done.try_for_each_concurrent(ERASING_AT_ONCE_MAX, |seq| erase(&pass.stream, seq)) => Err(error),
        }
    }
}

impl Pass<'_> {
    async fn read(&self) -> Result<Infallible, Error> {
        self.router.into_iter().for_each(Router::begin);
        let (mut reader, mut last, mut blocked) = (Reader::open(&self.stream, 0).await?, None, BTreeSet::new());
        loop {
            let (batch, mut has_holes) = (reader.next().await?, false);
            for delivered in &batch {
                has_holes |= last.replace(delivered.seq) != Some(delivered.seq - 1);
            }
            // What is gone from the queue was committed, and may have given someone another alias.
            if let Some(router) = self.router.filter(|_| has_holes) {
                router.catch_up().await?;
            }
            for delivered in batch {
                self.share_out(delivered, &mut blocked).await?;
                tokio::task::yield_now().await;
            }
        }
    }

    /// A partition is `blocked` from its first input that only a later release can read.
    async fn share_out(&self, delivered: Delivered, blocked: &mut BTreeSet<u8>) -> Result<(), Error> {
        let Delivered { seq, at, message, .. } = delivered;
        let queued = self.nats.read_queued(&message);
        let eraser = message.subject.rsplit('.').next().and_then(|token| token.parse::<u8>().ok());
        let eraser = eraser.filter(|partition| *partition < SHARED_PARTITION).unwrap_or(0);
        let (is_ours, mut stays) = (self.lanes.contains_key(&eraser), queued.newer);
        if is_ours && queued.unreadable > 0 {
            tracing::error!(partition = eraser, "an input that cannot be read was dropped");
        }
        let ticket = is_ours.then(|| Arc::new(Ticket { seq, erasing: self.erasing.clone() }));
        for (index, (from, mut envelope)) in queued.inputs.into_iter().enumerate() {
            // A message may be read more than once.
            envelope.dedup_key.get_or_insert_with(|| format!("queued {at} {seq} {index}"));
            let home = self.router.map_or(Ok(Some(envelope.partition())), |router| router.route(from, &envelope))?;
            let Some(home) = home else { continue };
            let ticket = ticket.clone();
            match self.lanes.get(&home) {
                _ if blocked.contains(&home) => stays = true,
                Some(lane) => {
                    let _room = self.room.clone().acquire_owned().await.map_err(transport)?;
                    // A lane that has ended ends this pass too.
                    let _ = lane.send(Waiting { from, envelope, since: Instant::now(), ticket, _room });
                }
                None => self.watched().extend(ticket.map(|ticket| (envelope, ticket))),
            }
        }
        if queued.newer && blocked.insert(eraser) && is_ours {
            tracing::warn!(partition = eraser, "an input comes from a later release. Upgrade this orchestrator");
        }
        match ticket {
            // No input's ticket is then the last.
            Some(ticket) if stays => self.kept.lock().unwrap_or_else(PoisonError::into_inner).push(ticket),
            Some(ticket) => ticket.hand_in(),
            None => {}
        }
        Ok(())
    }

    fn watched(&self) -> std::sync::MutexGuard<'_, Vec<(Envelope, Arc<Ticket>)>> {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn watch(&self) -> Infallible {
        let mut pause = WATCH_PAUSE;
        loop {
            tokio::time::sleep(pause).await;
            let (began, is_committed) =
                (Instant::now(), |it: &Envelope| self.router.is_some_and(|r| r.is_committed(it)));
            self.watched().extract_if(.., |(envelope, _)| is_committed(envelope)).for_each(|(_, it)| it.hand_in());
            // A long backlog takes at most a tenth of the time.
            pause = WATCH_PAUSE.max(began.elapsed() * 10);
        }
    }

    async fn notice_a_standstill(&self) -> Result<Infallible, Error> {
        let mut oldest = None;
        loop {
            tokio::time::sleep(OLDEST_UNMOVED_MAX).await;
            let state = timely(self.stream.get_info()).await?.map_err(transport)?.state;
            let now = (state.messages > 0).then_some(state.first_sequence);
            if std::mem::replace(&mut oldest, now) == now && now.is_some() {
                return Err(Error::Transport("the oldest input has waited for half a minute".into()));
            }
        }
    }
}
