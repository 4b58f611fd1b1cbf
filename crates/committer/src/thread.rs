//! When a group of jobs begins and ends.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use prusik_bus::now;
use prusik_conversation::Millis;
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_telemetry::metrics::METRICS;

use crate::job::{Job, Ran, Reply};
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
/// While an append goes on in the background, its answer is looked for this often.
const APPEND_LOOK_EVERY: Duration = Duration::from_millis(2);

#[derive(Default)]
struct Group {
    /// Each with the partitions that it rests on. One stays past a commit while any of those waits for the journal.
    replies: Vec<(Reply, PartitionSet)>,
    /// While it holds nothing but drafts, when it is committed at the latest.
    deadline: Option<Instant>,
    urgent: bool,
}

pub(crate) fn run(mut writer: Writer<'_>, jobs: &Receiver<Job>) {
    let (mut group, mut last_group, mut schedule_read) = (Group::default(), Instant::now(), Instant::now());
    let mut put_off = Vec::<(u8, Job)>::new();
    loop {
        let waiting = writer.partitions.waiting();
        let resumed = Vec::from_iter(put_off.extract_if(.., |(it, _)| !waiting.contains(*it)).map(|(_, job)| job));
        let first = match jobs.recv_timeout(if resumed.is_empty() { wait(&writer, &group) } else { Duration::ZERO }) {
            Ok(job) => Some(job),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        writer.shared.note_turn();
        if writer.partitions.busy() >= CROWD && writer.shared.backlog.load(Ordering::Relaxed) < GROUP_JOBS_MAX {
            std::thread::sleep(CROWDED_GROUP_INTERVAL.saturating_sub(last_group.elapsed()));
        }
        last_group = Instant::now();
        writer.resume_if_passed();
        if schedule_read.elapsed() >= SCHEDULE_READ_EVERY {
            schedule_read = Instant::now();
            writer.partitions.reread_schedule();
        }
        group.urgent |= writer.go_on();
        if writer.wakes && !writer.is_stalled() && writer.partitions.next_due() <= now() {
            group.urgent |= writer.wake(|partitions, storage| partitions.due(storage, now())) != Ok(false);
        }
        for job in resumed.into_iter().chain(first.into_iter().chain(jobs.try_iter()).take(GROUP_JOBS_MAX)) {
            // During a stall a read or an erasure can succeed, and must not share the fate of what cannot.
            if job.alone || writer.is_stalled() {
                group.commit(&mut writer);
            }
            writer.entered = PartitionSet::default();
            match (job.run)(&mut writer) {
                Ran::Done { reply, awaits_verdict } => {
                    group.replies.push((reply, writer.entered));
                    group.urgent |= !awaits_verdict;
                    group.deadline.get_or_insert_with(|| Instant::now() + VERDICT_WAIT);
                    METRICS.backlog.set(writer.shared.backlog.fetch_sub(1, Ordering::Relaxed) as i64 - 1);
                }
                Ran::PutOff(partition, job) => put_off.push((partition, job)),
            }
        }
        group.urgent |= writer.is_stalled() || !writer.partitions.waiting().is_empty();
        if group.urgent || group.deadline.is_none_or(|deadline| deadline <= Instant::now()) {
            group.commit(&mut writer);
        }
    }
}

fn wait(writer: &Writer<'_>, group: &Group) -> Duration {
    if writer.is_stalled() || writer.shared.status.borrow().failure.is_some() {
        return STALL_RETRY_PAUSE;
    }
    if writer.expects_answers() {
        return APPEND_LOOK_EVERY;
    }
    let due_in = if writer.wakes { writer.partitions.next_due().saturating_sub(now()) } else { WAIT_MS_MAX };
    let wait = Duration::from_millis(due_in.clamp(0, WAIT_MS_MAX).unsigned_abs());
    group.deadline.map_or(wait, |deadline| wait.min(deadline.saturating_duration_since(Instant::now())))
}

impl Group {
    fn commit(&mut self, writer: &mut Writer<'_>) {
        let (committed, waiting) = (writer.commit(), writer.partitions.waiting());
        for (reply, entered) in std::mem::take(self).replies {
            match &committed {
                Err(fault) => reply(Err(fault.clone())),
                Ok(lost) if !entered.within(*lost).is_empty() => reply(Err(Fault::Unconfirmed)),
                Ok(_) if entered.within(waiting).is_empty() => reply(Ok(())),
                Ok(_) => self.replies.push((reply, entered.within(waiting))),
            }
        }
    }
}
