//! When each owed event is tried.
//!
//! Each type has requests of its own for first tries, and more for retries, so a type that the receiver rejects or
//! hangs on holds up no other. An event's age says when it is due, so nothing is remembered for those that wait.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use prusik_bus::now;
use prusik_committer::Committer;
use prusik_conversation::Millis;
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_store::Alert;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::receiver::Receiver;
use crate::sender::Sender;

/// Requests under way for one type.
const FIRST_TRIES_MAX: usize = 32;
const RETRIES_MAX: usize = 8;
/// Events that are read at once, or wait in memory for one type's first tries. The rest stay in the store.
const PAGE: usize = 1024;
const PAUSE_FIRST_MS: Millis = 1000;
const PAUSE_MAX_MS: Millis = 10 * 60 * 1000;
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Looking through a long backlog takes at most one part in this many of the time.
const LOOK_SHARE: u32 = 20;

/// When the log was looked through, and which partitions were ours then.
#[derive(Clone, Copy)]
struct Look {
    at: Millis,
    owned: PartitionSet,
}

/// One type's events that fell due between two looks.
#[derive(Clone)]
struct Round {
    kind: String,
    started: Millis,
    from: Look,
    to: Look,
}

pub async fn deliver(committer: Committer, receiver: Receiver) {
    let sender = Arc::new(Sender::new(committer, receiver));
    tokio::join!(try_new_events(&sender), start_rounds(&sender));
}

/// An event that is passed over here, for want of room or after a step of the clock, gets its first try in a round.
async fn try_new_events(sender: &Arc<Sender>) {
    let (mut since, mut queues) = (now(), BTreeMap::new());
    loop {
        let reading = sender
            .committer
            .read_owned(move |store| Ok(Vec::from_iter(store.alerts_since(since).flatten().take(PAGE))));
        let page = reading.await.unwrap_or_default();
        since = page.last().map_or(since.min(now() + 1), |last| last.at + 1);
        if page.is_empty() {
            sender.committer.alerted().await;
        }
        for alert in page {
            let queue = queues.entry(alert.kind.clone()).or_insert_with(|| first_tries(sender.clone()));
            let _ = queue.try_send(alert);
        }
    }
}

fn first_tries(sender: Arc<Sender>) -> mpsc::Sender<Alert> {
    let (entrance, mut queue) = mpsc::channel::<Alert>(PAGE);
    let trying = stream::poll_fn(move |context| queue.poll_recv(context));
    tokio::spawn(trying.for_each_concurrent(FIRST_TRIES_MAX, move |alert| {
        let sender = sender.clone();
        async move {
            let kind = alert.kind.clone();
            sender.try_once(alert).await.unwrap_or_else(|error| warn(&kind, 1, &error));
        }
    }));
    entrance
}

/// Starts a round for each type that is owed and has none running.
async fn start_rounds(sender: &Arc<Sender>) {
    let started = now();
    let mut previous = Look { at: started, owned: PartitionSet::default() };
    let mut rounds = BTreeMap::<String, (Look, JoinHandle<()>)>::new();
    loop {
        let (to, timer) = (Look { at: now(), owned: sender.committer.owned() }, Instant::now());
        let kinds = sender.committer.read_owned(|store| {
            let mut kinds = BTreeSet::new();
            kinds.extend(store.alerts().flatten().map(|alert| alert.kind));
            Ok(kinds)
        });
        for kind in kinds.await.unwrap_or_default() {
            let from = match rounds.get(&kind) {
                Some((_, running)) if !running.is_finished() => continue,
                last => last.map_or(previous, |(look, _)| *look),
            };
            let round = Round { kind: kind.clone(), started, from, to };
            rounds.insert(kind, (to, tokio::spawn(round.run(sender.clone()))));
        }
        previous = to;
        tokio::time::sleep(LOOK_EVERY.max(timer.elapsed() * LOOK_SHARE)).await;
    }
}

impl Round {
    /// The newest first, since they are the likeliest to matter still.
    async fn run(self, sender: Arc<Sender>) {
        let pages = stream::unfold(None::<Alert>, |before| {
            let (round, sender) = (self.clone(), sender.clone());
            async move {
                let reading = sender.committer.read_owned(move |store| {
                    let due = store.alerts_before(before.as_ref()).flatten().filter(|alert| round.includes(alert));
                    Ok(Vec::from_iter(due.take(PAGE)))
                });
                let page = reading.await.ok()?;
                let last = page.last()?.clone();
                Some((stream::iter(page), Some(last)))
            }
        });
        let tries = pages.flatten().map(|alert| sender.try_once(alert)).buffer_unordered(RETRIES_MAX);
        let tally = tries.fold((0, None), |(failed, error), result| async move {
            (failed + usize::from(result.is_err()), result.err().or(error))
        });
        if let (failed, Some(error)) = tally.await {
            warn(&self.kind, failed, &error);
        }
    }

    /// A start or a newly owned partition tries everything at once, and a start begins the pauses anew.
    fn includes(&self, alert: &Alert) -> bool {
        let retries_by = |look: Look| retries_within(look.at - alert.at.max(self.started));
        let is_new_here = !self.from.owned.contains(alert.conversation.partition());
        alert.kind == self.kind && (is_new_here || retries_by(self.to) != retries_by(self.from))
    }
}

/// How many retries fall due in an event's first `age_ms`, as the pause doubles up to its maximum.
fn retries_within(age_ms: Millis) -> i64 {
    let (mut left, mut pause, mut count) = (age_ms, PAUSE_FIRST_MS, 0);
    while pause < PAUSE_MAX_MS && left >= pause {
        (left, pause, count) = (left - pause, pause * 2, count + 1);
    }
    count + left.max(0) / PAUSE_MAX_MS
}

fn warn(kind: &str, failed: usize, error: &Fault) {
    tracing::warn!(kind, failed, %error, "an event webhook failed. Check PRUSIK_EVENTS_URL and its receiver");
}

#[cfg(test)]
mod tests {
    use super::retries_within;

    #[test]
    fn the_pause_doubles_from_a_second_to_ten_minutes() {
        let due = (1..2300).filter(|second| retries_within(second * 1000) > retries_within(second * 1000 - 1));
        assert_eq!(Vec::from_iter(due), [1, 3, 7, 15, 31, 63, 127, 255, 511, 1023, 1623, 2223]);
        assert_eq!(retries_within(-5_000_000), 0);
    }
}
