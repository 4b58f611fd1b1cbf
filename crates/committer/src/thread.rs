//! When a group of jobs begins and ends.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use prusik_bus::now;
use prusik_conversation::Millis;
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_telemetry::metrics::METRICS;

use crate::writer::{STALL_RETRY_PAUSE, Writer};

const GROUP_JOBS_MAX: usize = 512;
/// With this many conversations under way, more jobs are about to come, and one sync can serve them all.
const CROWD: usize = 8;
const CROWDED_GROUP_INTERVAL: Duration = Duration::from_millis(2);
/// The system clock can be stepped, so no wait trusts it for long.
const WAIT_MS_MAX: Millis = 1000;
const SCHEDULE_READ_EVERY: Duration = Duration::from_secs(30);
/// A group that holds only drafts waits this long for their verdicts.
const VERDICT_WAIT: Duration = Duration::from_millis(250);

pub(crate) struct Job {
    pub run: Box<dyn FnOnce(&mut Writer<'_>) -> Ran + Send>,
    /// Everything before it must be committed first.
    pub alone: bool,
}

pub(crate) struct Ran {
    /// Tells the asker whether its work was committed.
    pub reply: Reply,
    /// It left a draft that delivery is checking, so its commit can wait for the verdict.
    pub awaits_verdict: bool,
}

type Reply = Box<dyn FnOnce(Result<(), Fault>)>;

#[derive(Default)]
struct Group {
    replies: Vec<(Reply, PartitionSet)>,
    /// While it holds nothing but drafts, when it is committed at the latest.
    deadline: Option<Instant>,
    urgent: bool,
}

pub(crate) fn run(mut writer: Writer<'_>, jobs: &Receiver<Job>) {
    let (mut group, mut last_group, mut schedule_read) = (Group::default(), Instant::now(), Instant::now());
    loop {
        let first = match jobs.recv_timeout(wait(&writer, &group)) {
            Ok(job) => Some(job),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        if writer.partitions.busy() >= CROWD && writer.shared.backlog.load(Ordering::Relaxed) < GROUP_JOBS_MAX {
            std::thread::sleep(CROWDED_GROUP_INTERVAL.saturating_sub(last_group.elapsed()));
        }
        last_group = Instant::now();
        writer.resume_if_passed();
        if schedule_read.elapsed() >= SCHEDULE_READ_EVERY {
            schedule_read = Instant::now();
            writer.partitions.reread_schedule();
        }
        if writer.wakes && !writer.is_stalled() && writer.partitions.next_due() <= now() {
            group.urgent |= writer.wake(|partitions, storage| partitions.due(storage, now())) != Ok(false);
        }
        for job in first.into_iter().chain(jobs.try_iter()).take(GROUP_JOBS_MAX) {
            // During a stall a read or an erasure can succeed, and must not share the fate of what cannot.
            if job.alone || writer.is_stalled() {
                std::mem::take(&mut group).commit(&mut writer);
            }
            writer.entered = PartitionSet::default();
            let Ran { reply, awaits_verdict } = (job.run)(&mut writer);
            group.replies.push((reply, writer.entered));
            group.urgent |= !awaits_verdict;
            group.deadline.get_or_insert_with(|| Instant::now() + VERDICT_WAIT);
            METRICS.backlog.set(writer.shared.backlog.fetch_sub(1, Ordering::Relaxed) as i64 - 1);
        }
        if group.urgent || writer.is_stalled() || group.deadline.is_none_or(|deadline| deadline <= Instant::now()) {
            std::mem::take(&mut group).commit(&mut writer);
        }
    }
}

fn wait(writer: &Writer<'_>, group: &Group) -> Duration {
    if writer.is_stalled() || writer.shared.status.borrow().failure.is_some() {
        return STALL_RETRY_PAUSE;
    }
    let due_in = if writer.wakes { writer.partitions.next_due().saturating_sub(now()) } else { WAIT_MS_MAX };
    let wait = Duration::from_millis(due_in.clamp(0, WAIT_MS_MAX).unsigned_abs());
    group.deadline.map_or(wait, |deadline| wait.min(deadline.saturating_duration_since(Instant::now())))
}

impl Group {
    fn commit(self, writer: &mut Writer<'_>) {
        let committed = writer.commit();
        for (reply, entered) in self.replies {
            let confirmed = |lost| if entered.without(lost) == entered { Ok(()) } else { Err(Fault::Unconfirmed) };
            reply(committed.clone().and_then(confirmed));
        }
    }
}
