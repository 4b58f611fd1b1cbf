//! Living through a fault of the disk that passes, such as a lack of space or of file descriptors.
//!
//! The group that met it is forgotten, and nothing new is started until the log works again. Effects that are running
//! go on, and hand their results in then.

use std::time::{Duration, Instant};

use prusik_store::Error;

use crate::committer::Committer;
use crate::partitions::Partitions;

pub(crate) const RETRY_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Default)]
pub(crate) struct Stall {
    /// Why nothing can be written just now.
    pub cause: Option<String>,
    /// How many groups have been forgotten.
    pub rollbacks: u64,
}

impl Committer<'_> {
    pub fn is_stalled(&self) -> bool {
        self.engine.stall.borrow().cause.is_some()
    }

    /// Forgets all that may be ahead of the disk.
    pub fn roll_back(&mut self, cause: String) {
        if !self.is_stalled() {
            tracing::error!(cause, "the log cannot be written, so nothing more is acknowledged until that passes");
            self.retry_at = Instant::now() + RETRY_PAUSE;
        }
        self.transaction.take();
        self.cache = Default::default();
        self.touched.clear();
        self.timers.clear();
        self.engine.stall.send_modify(|stall| *stall = Stall { cause: Some(cause), rollbacks: stall.rollbacks + 1 });
    }

    /// Starts a group.
    pub fn resume_if_passed(&mut self) {
        if !self.is_stalled() || Instant::now() < self.retry_at || self.engine.failure.get().is_some() {
            return;
        }
        self.retry_at = Instant::now() + RETRY_PAUSE;
        match self.engine.log.recover() {
            Ok(()) => {
                tracing::info!("the log can be written again");
                self.engine.stall.send_modify(|stall| stall.cause = None);
                // A failure has been logged, and stalls it again.
                let _ = self.attempt(Self::resume);
            }
            Err(error) if error.passes() => {}
            Err(error) => self.fail(error.to_string()),
        }
    }

    /// Has the runner compare what runs with what the log now asks for.
    fn resume(&mut self) -> Result<(), Error> {
        let owned = *self.engine.owned.borrow();
        // Before anything else, or a write that a crash cut off would be started again.
        self.take_up(self.unrecovered.iter().filter(|partition| owned.contains(*partition)).collect::<Partitions>())?;
        let mut busy = self.runner.conversations();
        for (id, unfinished) in self.engine.log.unfinished()? {
            if owned.contains(id.partition()) && !self.engine.options.passive {
                self.timers.extend(unfinished.wake_at.map(|at| (at, id.clone())));
                busy.extend(unfinished.busy.then_some(id));
            }
        }
        for id in busy {
            if self.attempt(|committer| committer.load(&id).map(|live| live.is_some())) == Ok(true) {
                self.touched.entry(id).or_default();
            }
        }
        self.engine.reload()
    }
}
