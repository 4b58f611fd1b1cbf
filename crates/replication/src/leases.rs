//! Every orchestrator announces itself twice a second, and the partitions are assigned among those that are heard.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use prusik_bus::vital;
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_store::{decode, encode};
use tokio::sync::mpsc;

use crate::assignment::{Announcement, Assignment, Heard, assign};
use crate::replica::Replica;

const BEAT: Duration = Duration::from_millis(500);
/// One that has been silent this long has lost its partitions.
const LEASE: Duration = Duration::from_secs(4);
/// Time for the others to answer a newcomer.
const GREETING: Duration = Duration::from_millis(200);

/// What this orchestrator tells the others of itself.
pub struct Presence {
    pub owned: PartitionSet,
    pub leaving: bool,
    pub stalled: bool,
}

/// Announces `presence` until that gives nothing, and gives this orchestrator's assignments.
pub async fn keep_leases(
    replica: Arc<Replica>,
    presence: impl Fn() -> Option<Presence> + Send + Sync + 'static,
) -> Result<mpsc::Receiver<Assignment>, Fault> {
    let (mut announcements, (assignments, assigned)) = (replica.journal.announcements().await?, mpsc::channel(1));
    vital::spawn("keeping the leases", async move {
        let (node, mut heard) = (u64::from_ne_bytes(prusik_identity::random()), Heard::new());
        // Since when we have heard ourselves without a break. Before that, silence says nothing about the others.
        let mut listening_since: Option<Instant> = None;
        let mut next_beat = tokio::time::Instant::now();
        while let Some(Presence { leaving, .. }) = presence() {
            let Ok(body) = tokio::time::timeout_at(next_beat, announcements.next()).await else {
                announce(&replica, node, presence()).await;
                let settled = listening_since.is_some_and(|since| since.elapsed() > BEAT);
                let hurried = !settled || leaving;
                next_beat = tokio::time::Instant::now() + if hurried { GREETING / 2 } else { BEAT };
                continue;
            };
            let Some(body) = body else { return };
            let Ok(announcement) = decode::<Announcement>(&body) else { continue };
            let from = announcement.node;
            let gap = heard.insert(from, (announcement, Instant::now())).map(|(_, at)| at.elapsed());
            if from != node {
                if gap.is_none() {
                    announce(&replica, node, presence()).await;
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
                // An assignment that finds the last one still being carried out is dropped; another follows.
                let _ = assignments.try_send(assign(node, &heard));
            }
        }
    });
    Ok(assigned)
}

async fn announce(replica: &Replica, node: u64, presence: Option<Presence>) {
    let Some(Presence { owned, leaving, stalled }) = presence else { return };
    if let Ok(body) = encode(&Announcement { node, owned, leaving, behind: stalled || replica.is_behind() }) {
        // Without NATS nobody hears anybody, and nothing is assigned.
        let _ = replica.journal.announce(body.into()).await;
    }
}
