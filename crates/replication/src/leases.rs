//! Each orchestrator keeps renewing an entry in a key-value bucket, and the partitions are assigned among those whose
//! entries are fresh.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prusik_bus::{Journal, now, patiently, vital};
use prusik_conversation::Millis;
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_store::{Store, decode, encode};
use tokio::sync::watch;

use crate::assignment::{Assignment, Presence, assign};
use crate::replica::Replica;

const BEAT: Duration = Duration::from_millis(400);
/// While partitions are changing hands.
const HURRIED_BEAT: Duration = Duration::from_millis(100);
/// One that has not renewed its entry for this long has lost its partitions.
const LEASE_MS: Millis = 3200;
/// After a break in our own renewals, the others get this long to renew theirs, since NATS may have been away for all.
const GRACE_MS: Millis = 2500;

/// How this orchestrator stands.
pub struct Standing {
    pub owned: PartitionSet,
    pub leaving: bool,
    /// Its disk is full or hangs.
    pub stalled: bool,
}

struct Lease {
    replica: Arc<Replica>,
    node: u64,
    started: Millis,
    /// By the server's clock.
    renewed: Option<Millis>,
    unbroken_since: Millis,
}

/// Renews the lease until `standing` gives nothing. Until the first assignment, nothing is assigned.
pub fn keep_leases(
    replica: Arc<Replica>,
    standing: impl Fn() -> Option<Standing> + Send + Sync + 'static,
) -> watch::Receiver<Assignment> {
    let (assignments, node) = (watch::Sender::default(), replica.membership.borrow().node);
    let (assigned, mut lease) =
        (assignments.subscribe(), Lease { replica, node, started: now(), renewed: None, unbroken_since: 0 });
    vital::spawn("keeping the leases", async move {
        while let Some(standing @ Standing { leaving, .. }) = standing() {
            // Without NATS nobody hears of anybody, and nothing is assigned.
            let (began, assignment) = (Instant::now(), lease.renew(standing).await.ok().flatten());
            let is_ours = |it: Assignment| it.owned.without(it.ours.without(it.occupied)).is_empty();
            let until = began + Duration::from_millis(LEASE_MS as u64 / 2);
            lease.replica.leased_until.send_replace(assignment.is_some_and(is_ours).then_some(until));
            let is_settled = assignment.is_some_and(|it| it.ours == it.owned && it.orphaned.is_empty()) && !leaving;
            if let Some(assignment) = assignment {
                assignments.send_replace(assignment);
            }
            tokio::time::sleep(if is_settled { BEAT } else { HURRIED_BEAT }).await;
        }
    });
    assigned
}

impl Lease {
    async fn renew(&mut self, Standing { owned, leaving, stalled }: Standing) -> Result<Option<Assignment>, Fault> {
        let (Self { replica, node, started, .. }, bucket) = (&*self, &self.replica.journal.nodes);
        let (held, read, unable) = (replica.held(), replica.read(), stalled || replica.is_behind());
        let key = key_mark(&replica.store);
        let us = Presence { node: *node, started: *started, owned, held, read, leaving, unable, key };
        bucket.put(&format!("{node:x}-{started}"), None, encode(&us)?.into()).await?;
        let entries = bucket.all().await?;
        let entries = Vec::from_iter(entries.iter().filter_map(|it| Some((it.at, decode::<Presence>(&it.body).ok()?))));
        let ours = entries.iter().rfind(|(_, one)| (one.node, one.started) == (us.node, us.started));
        let Some(&(at, _)) = ours else { return Ok(None) };
        if self.renewed.replace(at).is_some_and(|before| at - before > LEASE_MS / 2) {
            self.unbroken_since = at;
        }
        // An orchestrator that has restarted need not wait for its former lease to end.
        let mut alive = BTreeMap::new();
        for (_, one) in entries.iter().filter(|(renewed, _)| at - renewed < LEASE_MS) {
            let latest = alive.entry(one.node).or_insert(*one);
            *latest = if one.started >= latest.started { *one } else { *latest };
        }
        if alive.remove(&us.node).is_some_and(|latest| latest.started != us.started) {
            tracing::warn!("another orchestrator runs on a copy of this data folder, so this one takes another name");
            self.node = u64::from_ne_bytes(prusik_identity::random());
            return Ok(None);
        }
        Ok((at - self.unbroken_since >= GRACE_MS).then(|| assign(&us, &Vec::from_iter(alive.into_values()))))
    }
}

fn key_mark(store: &Store) -> [u8; 8] {
    store.master().id().as_bytes().first_chunk().copied().unwrap_or_default()
}

/// The others could not read what this one seals, and so could not take its partitions.
pub(crate) async fn refuse_another_key(journal: &Journal, store: &Store) -> Result<(), Fault> {
    let last_renewal = async || {
        let differs = |body: &[u8]| decode::<Presence>(body).is_ok_and(|other| other.key != key_mark(store));
        let entries = patiently(|| journal.nodes.all()).await?;
        Ok::<_, Fault>(entries.iter().filter(|entry| differs(&entry.body)).map(|entry| entry.at).max())
    };
    let Some(before) = last_renewal().await? else { return Ok(()) };
    // One that has just stopped leaves its entry behind.
    tokio::time::sleep(BEAT * 4).await;
    if last_renewal().await? <= Some(before) {
        return Ok(());
    }
    Err(Fault::failed(
        "another orchestrator runs with a different first key in PRUSIK_MASTER_KEY. To rotate the key, stop them all \
        before you start one. To go back, start this one with the keys the other way round, as OLD,NEW",
    ))
}
