//! Carries messages, approvals and staff's replies through faults, with real processes on loopback.
//!
//! `CHAOS_MESSAGES`, `CHAOS_FAULTS` and `CHAOS_SEED` size and seed a run. `CHAOS_ONLY` keeps to the faults whose name has
//! that text, such as `nats Freeze`. `PRUSIK_BIN` names another build.
#![cfg(test)]

mod faults;
mod judge;
mod proxy;
#[path = "../system/cluster/rig.rs"]
pub mod rig;
mod seen;
#[path = "../system/support/shop.rs"]
pub mod shop;
mod staff;
mod visitors;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prusik_stand_ins::backend::BackendStandIn;
use prusik_stand_ins::meta::MetaStandIn;
use prusik_stand_ins::model::ModelStandIn;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::faults::{Cluster, Fault};
use crate::world::{MESSAGES_PER_CONTACT, Part, World, part_of, pick};

const MESSAGES_MAX: u64 = 1_000_000;
const FAULTS_MAX: u64 = 10_000;
/// A lasting fault is healed when its round's messages have all reached the model, or after this long.
const FAULT_MAX: Duration = Duration::from_secs(25);
const ROUND_MAX: Duration = Duration::from_secs(60);
/// Until then, the last faults can still lead to a second send.
const RESEND_WAIT: Duration = Duration::from_secs(75);
const SETTLE_MAX: Duration = Duration::from_secs(180);

struct Run {
    cluster: Cluster,
    world: Arc<World>,
    people: JoinSet<()>,
    /// Has every web visitor read their transcript again.
    reread: watch::Sender<()>,
}

fn setting(name: &str, default: u64, max: u64) -> u64 {
    let value = std::env::var(name).map_or(Some(default), |text| text.parse().ok());
    value.filter(|value| (1..=max).contains(value)).unwrap_or_else(|| panic!("set {name} to a number from 1 to {max}"))
}

async fn within(limit: Duration, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() && started.elapsed() < limit {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

/// Every kind comes once before any comes again.
fn plan(seed: u64, count: u64) -> Vec<(&'static str, Fault)> {
    let only = std::env::var("CHAOS_ONLY").unwrap_or_default();
    let mut kinds = Vec::from_iter(faults::all_kinds().into_iter().enumerate());
    kinds.retain(|(_, (role, fault))| format!("{role} {fault:?}").contains(&only));
    assert!(!kinds.is_empty(), "CHAOS_ONLY names no fault. Write it like `nats Freeze`");
    let shuffled = |pass: u64| {
        kinds.sort_by_key(|(index, _)| pick(seed, (pass, index), u64::MAX));
        kinds.clone()
    };
    (0..).flat_map(shuffled).map(|(_, kind)| kind).take(count as usize).collect()
}

impl Run {
    fn bring_in_staff(&mut self, contacts: Range<u64>) {
        for contact in contacts.filter(|contact| part_of(*contact) == Part::GetsAStaffReply) {
            self.people.spawn(self.world.clone().step_in(contact));
        }
    }

    /// One fault while these contacts write. Gives the longest that a message took to reach the model.
    async fn round(&mut self, round: u64, kind @ (role, fault): (&str, Fault), contacts: Range<u64>) -> Duration {
        let (world, cluster) = (&self.world, &self.cluster);
        let pick = |what: &str, bound: u64| world.pick((what, round), bound);
        let (target, brief) = (cluster.target(kind, pick("target", 12) as usize), pick("brief", 4) == 0);
        // A NATS node that returns can force a second election, which must count in its own round.
        let late = contacts.end - if role == "nats" { (contacts.end - contacts.start) / 4 } else { 0 };
        let read_up_to = |end: u64| {
            world.seen().read.range((contacts.start, 0)..(end, 0)).count() as u64
                == (end - contacts.start) * MESSAGES_PER_CONTACT
        };
        let (messages, all_read) = ((contacts.start, 0)..(contacts.end, 0), || read_up_to(contacts.end));
        let mut write = |some: Range<u64>| {
            some.for_each(|contact| drop(self.people.spawn(world.clone().visit(contact, self.reread.subscribe()))));
        };

        world.erase_someone().await;
        write(contacts.start..late);
        tokio::time::sleep(Duration::from_millis(500 + pick("start", 1500))).await;
        let began = jiff::Timestamp::now();
        cluster.cause(fault, target).await;
        within(if brief { Duration::from_millis(pick("length", 3000)) } else { FAULT_MAX }, || read_up_to(late)).await;
        cluster.heal(fault, target).await;
        write(late..contacts.end);
        within(ROUND_MAX, all_read).await;
        assert!(all_read(), "messages still wait {ROUND_MAX:?} after fault {} was healed", round + 1);

        let seen = world.seen();
        let waits = seen.posted.range(messages.clone()).map(|(message, at)| seen.read[message] - *at);
        let (longest, length) = (waits.max().unwrap_or_default(), if brief { "brief" } else { "lasting" });
        println!("fault {} at {began:.1}: {fault:?} {target}, {length}; longest wait {longest:.1?}", round + 1);
        longest
    }

    /// Returns when all that was begun has been answered, or should have been.
    async fn settle(&self, contacts: u64) {
        let staff_replies = (0..contacts).filter(|contact| part_of(*contact) == Part::GetsAStaffReply).count();
        let is_done = || {
            let seen = self.world.seen();
            (seen.acknowledged.len() as u64, seen.staff_replies.len())
                == (contacts * MESSAGES_PER_CONTACT, staff_replies)
        };
        within(SETTLE_MAX, || is_done() && self.world.seen().unanswered().is_empty()).await;
        self.reread.send_replace(());
        tokio::time::sleep(RESEND_WAIT).await;
        assert!(is_done(), "some messages or staff actions were never taken");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_promises_hold_under_faults() {
    let contacts = setting("CHAOS_MESSAGES", 20_000, MESSAGES_MAX).div_ceil(MESSAGES_PER_CONTACT);
    let (faults, seed) = (setting("CHAOS_FAULTS", 100, FAULTS_MAX), setting("CHAOS_SEED", 1, u64::MAX));
    println!("seed {seed}: {} messages, {faults} faults", contacts * MESSAGES_PER_CONTACT);
    let (cluster, meta) = (Cluster::new().await, MetaStandIn::start().await);
    let (http, urls) = (cluster.rig.http.clone(), cluster.urls.clone());
    let world = Arc::new(World { seed, http, urls, seen: Default::default() });
    let script = world.clone();
    let model = ModelStandIn::start(move |asked| script.model(asked)).await;
    let backend = BackendStandIn::start(shop::backend).await;
    let settings = [
        ("MASTER_KEY", "bWFzdGVyIGtleSBvZiB0aGUgc3lzdGVtIHRlc3RzISE="),
        ("MODEL_URL", &model.url()),
        ("MODEL_KEY", "model-key-of-the-chaos-run"),
        ("BURST_MS", "0"),
        ("WEB_RATE", "0"),
        ("ADMIN_TOKEN", staff::ADMIN_TOKEN),
        ("SECRET_BACKEND_URL", &backend.url()),
        ("SECRET_SHOP_KEY", shop::KEY),
    ]
    .map(|(name, value)| (format!("PRUSIK_{name}"), value.to_owned()));
    settings.iter().chain(&meta.settings()).for_each(|(name, value)| cluster.set(name, value));
    cluster.start().await;
    let mut run = Run { cluster, world: world.clone(), people: JoinSet::new(), reread: watch::Sender::default() };
    run.people.spawn(world.clone().answer_sends(meta));
    run.people.spawn(world.clone().settle_refunds());

    let (mut waits, mut earlier) = (BTreeMap::<String, Vec<Duration>>::new(), 0..0);
    for (round, kind @ (role, fault)) in (0..).zip(plan(seed, faults)) {
        let writing = contacts * round / faults..contacts * (round + 1) / faults;
        run.bring_in_staff(std::mem::replace(&mut earlier, writing.clone()));
        waits.entry(format!("{role} {fault:?}")).or_default().push(run.round(round, kind, writing).await);
        std::iter::from_fn(|| run.people.try_join_next()).for_each(|ended| ended.expect("nobody to have panicked"));
    }
    run.bring_in_staff(earlier);
    run.settle(contacts).await;

    println!("failover, as a round's longest wait from a message's first try to the model:");
    for (kind, waits) in &mut waits {
        waits.sort();
        let (count, median, worst) = (waits.len(), waits[waits.len() / 2], waits[waits.len() - 1]);
        println!("  {kind}: {count} times, median {median:.1?}, worst {worst:.1?}");
    }
    let trims = run.cluster.count_in_logs("journal was trimmed behind");
    println!("trims of the journal: {trims}");
    assert!(judge::judge(&world.seen(), &backend.calls()), "a promise was broken with CHAOS_SEED={seed}");
    assert!(trims > 0, "the run is too small to trim the journal");
    assert_eq!(run.cluster.count_in_logs("panicked"), 0, "a service panicked");
}
