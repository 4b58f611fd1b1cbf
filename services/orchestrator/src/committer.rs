//! The one thread that writes. It takes jobs in groups, commits each group once, and only then acts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use lru::LruCache;
use prusik_bus::now;
use prusik_conversation::transcript::Item;
use prusik_conversation::{ConversationId, Input, Millis};
use prusik_log::{Error, Transaction};

use crate::conversations::Live;
use crate::engine::Engine;
use crate::runner::Runner;

const GROUP_JOBS_MAX: usize = 512;
const CACHED_CONVERSATIONS_MAX: usize = 20_000;
/// The system clock can be stepped, so no wait trusts it for long.
const WAIT_MS_MAX: Millis = 1000;

/// Runs in a group, and returns what tells its asker whether the group was committed.
pub(crate) type Job = Box<dyn FnOnce(&mut Committer<'_>) -> Finish + Send>;
type Finish = Box<dyn FnOnce(Result<(), String>)>;

pub(crate) struct Committer<'a> {
    pub engine: &'a Arc<Engine>,
    pub transaction: Transaction<'a>,
    /// Evicted only between groups, since a conversation with uncommitted records cannot be read back.
    pub cache: LruCache<ConversationId, Live>,
    /// The conversations that this group has changed, with what their visitors may now see.
    pub touched: BTreeMap<ConversationId, Vec<Item>>,
    pub timers: BTreeSet<(Millis, ConversationId)>,
    pub alerted: bool,
    runner: Runner,
}

pub(crate) fn spawn(engine: Arc<Engine>, jobs: mpsc::Receiver<Job>) -> Result<(), String> {
    let runtime = tokio::runtime::Handle::current();
    let thread = std::thread::Builder::new().name("committer".into()).spawn(move || {
        let _runtime = runtime.enter();
        let _alarm = Alarm(&engine);
        let mut committer = Committer {
            engine: &engine,
            transaction: engine.log.begin(),
            cache: LruCache::unbounded(),
            touched: BTreeMap::new(),
            timers: BTreeSet::new(),
            alerted: false,
            runner: Runner::new(engine.clone()),
        };
        if !engine.options.passive {
            committer.recover();
        }
        committer.run(&jobs);
    });
    thread.map(drop).map_err(|error| format!("the orchestrator's thread cannot start: {error}"))
}

/// Makes readiness fail if the thread ever ends.
struct Alarm<'a>(&'a Engine);

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        self.0.failure.get_or_init(|| "the orchestrator has stopped. See its log, and restart it".into());
    }
}

impl Committer<'_> {
    /// Reads only the conversations that had work under way.
    fn recover(&mut self) {
        for (id, unfinished) in self.attempt(|committer| committer.engine.log.unfinished()).unwrap_or_default() {
            self.timers.extend(unfinished.wake_at.map(|at| (at, id.clone())));
            if unfinished.busy && self.attempt(|committer| committer.decide(&id, Input::Recovered)).is_ok() {
                self.touched.entry(id).or_default();
            }
        }
        self.finish_group(Vec::new());
    }

    fn run(&mut self, jobs: &mpsc::Receiver<Job>) {
        loop {
            let wait = self.timers.first().map_or(WAIT_MS_MAX, |(at, _)| (at - now()).clamp(0, WAIT_MS_MAX));
            let first = match jobs.recv_timeout(Duration::from_millis(wait.unsigned_abs())) {
                Ok(job) => Some(job),
                Err(mpsc::RecvTimeoutError::Timeout) => None,
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
            };
            let group = first.into_iter().chain(jobs.try_iter()).take(GROUP_JOBS_MAX);
            let finishes: Vec<Finish> = group.map(|job| job(self)).collect();
            self.engine.backlog.fetch_sub(finishes.len(), Ordering::Relaxed);
            self.wake_due();
            self.finish_group(finishes);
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

    /// A damaged conversation fails its own job. A failed write fails every job from then on.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, String> {
        if let Some(failure) = self.engine.failure.get() {
            return Err(failure.clone());
        }
        work(self).map_err(|error| {
            if matches!(error, Error::Disk(_)) {
                tracing::error!(%error, "the log cannot be written, so nothing more is acknowledged; restart once it is fixed");
                self.engine.failure.get_or_init(|| error.to_string());
                self.runner.stop_all();
            } else {
                tracing::error!(%error, "stored data cannot be used");
            }
            error.to_string()
        })
    }

    fn finish_group(&mut self, finishes: Vec<Finish>) {
        let committed = self.attempt(|committer| {
            committer.update_indexes()?;
            committer.transaction.commit().map_err(|error| Error::Disk(std::io::Error::other(error)))
        });
        let touched = std::mem::take(&mut self.touched);
        if committed.is_ok() {
            for (id, items) in touched {
                self.cache.peek(&id).into_iter().for_each(|live| self.runner.act(live, items.clone()));
            }
            if std::mem::take(&mut self.alerted) {
                self.engine.alerts_queued.notify_one();
            }
        }
        finishes.into_iter().for_each(|finish| finish(committed.clone()));
        while self.cache.len() > CACHED_CONVERSATIONS_MAX {
            self.cache.pop_lru();
        }
    }

    pub fn has_work_in_flight(&self) -> bool {
        !self.touched.is_empty() || self.runner.in_flight()
    }
}
