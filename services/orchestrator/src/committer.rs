//! The one thread that writes. It takes jobs in groups, commits each group once, and only then acts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use prusik_bus::now;
use prusik_conversation::transcript::Item;
use prusik_conversation::{ConversationId, Input, Millis};
use prusik_store::{Error, Transaction};
use prusik_telemetry::metrics::METRICS;

use crate::cache::Cache;
use crate::engine::Engine;
use crate::partitions::Partitions;
use crate::runner::Runner;
use crate::stall::RETRY_PAUSE;

const GROUP_JOBS_MAX: usize = 512;
/// With this many conversations under way, more jobs are about to come, and one sync can serve them all.
const CROWD: usize = 8;
const CROWDED_GROUP_INTERVAL: Duration = Duration::from_millis(2);
/// The system clock can be stepped, so no wait trusts it for long.
const WAIT_MS_MAX: Millis = 1000;

pub(crate) struct Job {
    /// Returns what tells the asker whether its work was committed.
    pub run: Box<dyn FnOnce(&mut Committer<'_>) -> Finish + Send>,
    /// It starts a group of its own.
    pub alone: bool,
}

pub(crate) type Finish = Box<dyn FnOnce(Result<(), String>)>;

pub(crate) struct Committer<'a> {
    pub engine: &'a Arc<Engine>,
    pub transaction: Transaction<'a>,
    pub cache: Cache,
    /// The conversations that this group has changed, with what their visitors may now see.
    pub touched: BTreeMap<ConversationId, Vec<Item>>,
    pub timers: BTreeSet<(Millis, ConversationId)>,
    pub alerted: bool,
    pub repeats: crate::alerts::Repeats,
    /// The partitions that the running job has entered.
    pub entered: Partitions,
    pub runner: Runner,
    /// A fault that passes, which the current group has met.
    fault: Option<String>,
    /// When a stalled log is tried next.
    pub retry_at: Instant,
    /// Taken up, with the recovery of their conversations not yet on disk.
    pub unrecovered: Partitions,
}

pub(crate) fn spawn(engine: Arc<Engine>, jobs: mpsc::Receiver<Job>) -> Result<(), String> {
    let runtime = tokio::runtime::Handle::current();
    let thread = std::thread::Builder::new().name("committer".into()).spawn(move || {
        let _runtime = runtime.enter();
        let _alarm = Alarm(&engine);
        let mut committer = Committer {
            engine: &engine,
            transaction: engine.log.begin(),
            cache: Cache::default(),
            touched: BTreeMap::new(),
            timers: BTreeSet::new(),
            alerted: false,
            repeats: Default::default(),
            entered: Partitions::default(),
            runner: Runner::new(engine.clone()),
            fault: None,
            retry_at: Instant::now(),
            unrecovered: Partitions::default(),
        };
        committer.run(&jobs);
    });
    thread.map(drop).map_err(|error| format!("the orchestrator's thread cannot start: {error}"))
}

/// Ends the process if the thread ever ends.
struct Alarm<'a>(&'a Engine);

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        self.0.fail("the orchestrator has stopped. See its log, and restart it".into());
    }
}

impl Committer<'_> {
    fn run(&mut self, jobs: &mpsc::Receiver<Job>) {
        let mut last_group = Instant::now();

        loop {
            let wait = self.timers.first().map_or(WAIT_MS_MAX, |(at, _)| (at - now()).clamp(0, WAIT_MS_MAX));
            let wait = if self.is_stalled() { RETRY_PAUSE } else { Duration::from_millis(wait.unsigned_abs()) };
            let first = match jobs.recv_timeout(wait) {
                Ok(job) => Some(job),
                Err(mpsc::RecvTimeoutError::Timeout) => None,
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
            };
            if self.runner.busy() >= CROWD && self.engine.backlog.load(Ordering::Relaxed) < GROUP_JOBS_MAX {
                std::thread::sleep(CROWDED_GROUP_INTERVAL.saturating_sub(last_group.elapsed()));
            }
            last_group = Instant::now();
            self.resume_if_passed();
            let mut finishes = Vec::new();
            for job in first.into_iter().chain(jobs.try_iter()).take(GROUP_JOBS_MAX) {
                // During a stall a read or an erasure can succeed, and must not share the fate of what cannot.
                if job.alone || self.is_stalled() || self.fault.is_some() {
                    self.finish_group(std::mem::take(&mut finishes));
                }
                self.entered = Partitions::default();
                let finish = (job.run)(self);
                finishes.push((finish, self.entered));
                METRICS.backlog.set(self.engine.backlog.fetch_sub(1, Ordering::Relaxed) as i64 - 1);
            }
            if !self.is_stalled() {
                self.wake_due();
            }
            self.finish_group(finishes);
            if self.engine.failure.get().is_none()
                && let Some(error) = self.engine.log.note_if_broken()
            {
                self.fail(error.to_string());
            }
        }
    }

    fn wake_due(&mut self) {
        let now = now();
        for _ in 0..GROUP_JOBS_MAX {
            let Some((_, id)) =
                self.timers.first().is_some_and(|(at, _)| *at <= now).then(|| self.timers.pop_first()).flatten()
            else {
                return;
            };
            // A failure has been logged, and nobody waits for the result.
            let _ = self.attempt(|committer| committer.decide(&id, Input::Wake));
        }
    }

    /// A damaged conversation fails its own job. A fault of the disk fails the group if it passes, and every job from
    /// then on if not.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, String> {
        if let Some(failure) = self.engine.failure.get().or(self.fault.as_ref()) {
            return Err(failure.clone());
        }
        work(self).map_err(|error| match error {
            Error::Elsewhere(_) if self.engine.cluster.is_none() => Error::Joined.to_string(),
            Error::Elsewhere(partition) => prusik_bus::elsewhere(partition),
            _ if error.passes() => self.fault.get_or_insert_with(|| error.to_string()).clone(),
            Error::Disk(_) | Error::Broken(_) => {
                self.fail(error.to_string());
                error.to_string()
            }
            _ => {
                tracing::error!(%error, "stored data cannot be used");
                error.to_string()
            }
        })
    }

    pub fn fail(&mut self, reason: String) {
        tracing::error!(reason, "the log cannot be used, so nothing more is acknowledged");
        // Before the process is told to end.
        self.engine.log.note_if_broken();
        self.engine.fail(reason);
        self.resign(Partitions::ALL, "the log cannot be used");
    }

    /// Gives the partitions whose changes the journal did not take.
    fn make_durable(&mut self) -> Result<Partitions, Error> {
        self.update_indexes()?;
        let (changes, started) = (self.transaction.take(), Instant::now());
        let lost = match &self.engine.cluster {
            _ if changes.is_empty() => return Ok(Partitions::default()),
            Some(cluster) => self.replicate(cluster, changes)?,
            None => self.engine.log.apply(changes.into_values().flatten().collect()).map(|()| Partitions::default())?,
        };
        METRICS.commit_seconds.observe(started.elapsed().as_secs_f64());
        Ok(lost)
    }

    fn finish_group(&mut self, finishes: Vec<(Finish, Partitions)>) {
        // Whatever goes wrong here, memory is ahead of the disk.
        let committed = self.attempt(|committer| {
            committer.make_durable().map_err(|error| match error {
                Error::Disk(_) | Error::Broken(_) => error,
                other => Error::Disk(std::io::Error::other(other)),
            })
        });
        // An erasure can use up the disk's reserve and still succeed.
        let shortage = || self.engine.log.shortage().filter(|_| !self.is_stalled()).map(|error| error.to_string());
        if let Some(cause) = self.fault.clone().or_else(shortage) {
            self.fault = None;
            self.roll_back(cause);
        }
        let touched = std::mem::take(&mut self.touched);
        if committed.is_ok() && !self.is_stalled() {
            self.unrecovered = Partitions::default();
            for (id, items) in touched {
                self.cache.peek(&id).into_iter().for_each(|live| self.runner.act(live, items.clone()));
            }
            if std::mem::take(&mut self.alerted) {
                self.engine.alerts_queued.notify_one();
            }
        }
        for (finish, entered) in finishes {
            let unsure = || "the journal did not confirm this. Check whether it happened, and try again".into();
            finish(
                committed.clone().and_then(|lost| (entered.without(lost) == entered).then_some(()).ok_or_else(unsure)),
            );
        }
        self.cache.trim();
    }

    /// Whether stopping now would cut off a write or a send, or leave a partition that is not handed over.
    pub fn has_work_to_end(&self) -> bool {
        self.runner.in_flight(Partitions::ALL)
            || (self.engine.cluster.is_some() && !self.engine.owned.borrow().is_empty())
    }
}
