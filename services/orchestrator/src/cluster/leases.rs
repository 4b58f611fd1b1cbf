//! Who should own which partition. Every orchestrator announces itself twice a second, and all deal the partitions
//! among those that they hear in the same way.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures::StreamExt;
use prusik_bus::{Held, vital};
use prusik_store::{decode, encode};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};

use super::Cluster;
use crate::engine::{Engine, random};
use crate::partitions::Partitions;

const BEAT: Duration = Duration::from_millis(500);
/// One that has been silent this long has lost its partitions.
const LEASE: Duration = Duration::from_secs(4);
/// Time for the others to answer a newcomer.
const GREETING: Duration = Duration::from_millis(200);

#[derive(Clone, Serialize, Deserialize)]
struct Announcement {
    node: u64,
    owned: Partitions,
    leaving: bool,
    behind: bool,
}

type Heard = BTreeMap<u64, (Announcement, Instant)>;

/// Returns once the first deal is done, so that an orchestrator which is alone starts out owning everything.
pub(crate) async fn keep_leases(engine: Arc<Engine>) -> Result<(), String> {
    let Some(cluster) = &engine.cluster else { return Ok(()) };
    let mut announcements = cluster.journal.announcements().await.map_err(|error| error.to_string())?;
    let ((deals, dealt), (first_done, first)) = (mpsc::channel(1), oneshot::channel());
    vital::spawn("taking partitions up", follow_deals(engine.clone(), dealt, first_done));
    vital::spawn("keeping the leases", async move {
        let Some(cluster) = &engine.cluster else { return };
        let (node, mut heard) = (random() as u64, Heard::new());
        // Since when we have heard ourselves without a break. Before that, silence says nothing about the others.
        let mut listening_since: Option<Instant> = None;
        let mut next_beat = tokio::time::Instant::now();
        while engine.failure.get().is_none() {
            let Ok(body) = tokio::time::timeout_at(next_beat, announcements.next()).await else {
                announce(&engine, cluster, node).await;
                let settled = listening_since.is_some_and(|since| since.elapsed() > BEAT);
                let hurried = !settled || engine.draining.load(Ordering::Relaxed);
                next_beat = tokio::time::Instant::now() + if hurried { GREETING / 2 } else { BEAT };
                continue;
            };
            let Some(body) = body else { return };
            let Ok(announcement) = decode::<Announcement>(&body) else { continue };
            let from = announcement.node;
            let gap = heard.insert(from, (announcement, Instant::now())).map(|(_, at)| at.elapsed());
            if from != node {
                if gap.is_none() {
                    announce(&engine, cluster, node).await;
                }
                continue;
            }
            match gap {
                None => listening_since = Some(Instant::now()),
                // We were frozen or cut off, so the others get a full lease to be heard again.
                Some(gap) if gap > LEASE / 2 => heard.values_mut().for_each(|(_, at)| *at = Instant::now()),
                Some(_) => {}
            }
            heard.retain(|_, (_, at)| at.elapsed() < LEASE);
            if listening_since.is_some_and(|since| since.elapsed() >= GREETING) {
                // A deal that finds the last one still being carried out is dropped; another follows.
                let _ = deals.try_send(deal(node, &heard));
            }
        }
    });
    first.await.map_err(|_| "the orchestrator stopped while it took its partitions. See its log".into())
}

async fn announce(engine: &Engine, cluster: &Cluster, node: u64) {
    let (leaving, behind) = (engine.draining.load(Ordering::Relaxed), cluster.behind.load(Ordering::Relaxed));
    let behind = behind || engine.stall.borrow().cause.is_some();
    let announcement = Announcement { node, owned: *engine.owned.borrow(), leaving, behind };
    if let Ok(body) = encode(&announcement) {
        // Without NATS nobody hears anybody, and nothing is dealt.
        let _ = cluster.journal.announce(body.into()).await;
    }
}

#[derive(Debug, PartialEq)]
struct Deal {
    ours: Partitions,
    /// Still owned by another that is alive, who will hand it over.
    occupied: Partitions,
}

/// Written out, since every version of the program must agree on it.
fn liking(partition: u8, node: u64) -> u64 {
    let mix = |value: u64| (value ^ (value >> 31)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(node) ^ u64::from(partition)))
}

fn deal(node: u64, heard: &Heard) -> Deal {
    let all = heard.values().map(|(announcement, _)| announcement);
    // One that is behind counts as dead, unless there is nobody better.
    let any_able = all.clone().any(|other| !other.leaving && !other.behind);
    let alive = all.filter(|other| !(other.behind && any_able));
    let staying: Vec<u64> = alive.clone().filter(|other| !other.leaving).map(|other| other.node).collect();
    // Each partition goes to its favourite among those with room, so that most stay put when one comes or goes.
    let share = Partitions::ALL.iter().count().div_ceil(staying.len().max(1));
    let mut room: BTreeMap<u64, usize> = staying.into_iter().map(|node| (node, share)).collect();
    let mut owner = |partition: u8| {
        let open = room.iter_mut().filter(|(_, room)| **room > 0);
        let (owner, room) = open.max_by_key(|(node, _)| liking(partition, **node))?;
        *room -= 1;
        Some(*owner)
    };
    let others = alive.filter(|other| other.node != node);
    Deal {
        ours: Partitions::ALL.iter().filter(|partition| owner(*partition) == Some(node)).collect(),
        occupied: others.flat_map(|other| other.owned.iter()).collect(),
    }
}

async fn follow_deals(engine: Arc<Engine>, mut deals: mpsc::Receiver<Deal>, first_done: oneshot::Sender<()>) {
    let (mut held, mut first_done) = (BTreeMap::<u8, Held>::new(), Some(first_done));
    let mut ownership = engine.owned.subscribe();
    loop {
        let deal = tokio::select! { deal = deals.recv() => deal, _ = ownership.changed() => None };
        let owned = *ownership.borrow_and_update();
        held.retain(|partition, _| owned.contains(*partition));
        let Some(Deal { ours, occupied }) = deal else {
            if deals.is_closed() {
                return;
            }
            continue;
        };
        held.iter_mut().filter(|(partition, _)| !ours.contains(**partition)).for_each(|(_, held)| held.stop_inputs());
        let free = ours.without(occupied);
        // It also fails when a partition is lost while it is being taken up. The next deal tries again.
        let rebalanced = engine.between_groups(move |committer| committer.rebalance(ours, free)).await;
        if rebalanced.is_err() && engine.failure.get().is_some() {
            return;
        }
        let owned = *engine.owned.borrow();
        held.retain(|partition, held| {
            owned.contains(*partition) && (held.takes_inputs() || !ours.contains(*partition))
        });
        let missing = owned.iter().filter(|partition| ours.contains(*partition) && !held.contains_key(partition));
        let bus = &engine.bus;
        for (partition, result) in
            futures::future::join_all(missing.map(|p| async move { (p, bus.hold(p).await) })).await
        {
            match result {
                Ok(holding) => drop(held.insert(partition, holding)),
                Err(error) => tracing::warn!(partition, %error, "a partition's inputs cannot be read yet"),
            }
        }
        first_done.take().map(|done| done.send(()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heard(nodes: &[(u64, Partitions, bool)]) -> Heard {
        nodes
            .iter()
            .map(|&(node, owned, leaving)| {
                (node, (Announcement { node, owned, leaving, behind: false }, Instant::now()))
            })
            .collect()
    }

    #[test]
    fn every_partition_goes_to_exactly_one_that_stays() {
        let none = Partitions::default();
        let all = heard(&[(7, none, false), (3, Partitions::ALL, true), (9, none, false)]);
        let (seven, nine) = (deal(7, &all), deal(9, &all));
        assert_eq!(Partitions::ALL.without(seven.ours), nine.ours);
        assert!(matches!(seven.ours.iter().count(), 8 | 9));
        assert_eq!(seven.occupied, Partitions::ALL);
        assert_eq!(deal(3, &all), Deal { ours: none, occupied: none });
    }

    #[test]
    fn one_that_is_behind_loses_its_share_unless_all_are() {
        let mut all = heard(&[(1, Partitions::ALL, false), (2, Partitions::default(), false)]);
        all.entry(1).and_modify(|(first, _)| first.behind = true);
        assert_eq!(deal(2, &all), Deal { ours: Partitions::ALL, occupied: Partitions::default() });
        all.entry(2).and_modify(|(second, _)| second.behind = true);
        assert!(!deal(1, &all).ours.is_empty());
    }

    #[test]
    fn the_last_one_to_leave_keeps_nothing() {
        assert_eq!(deal(1, &heard(&[(1, Partitions::ALL, true)])).ours, Partitions::default());
    }
}
