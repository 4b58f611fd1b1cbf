//! Carries messages through kills, freezes and cut connections, with real processes on loopback.
//!
//! `CHAOS_MESSAGES`, `CHAOS_FAULTS` and `CHAOS_SEED` size and seed a run, and `PRUSIK_BIN` names another build.
#![cfg(test)]

mod judge;
mod proxy;
#[path = "../system/cluster/rig.rs"]
pub mod rig;
#[path = "../system/support/shop.rs"]
pub mod shop;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prusik_stand_ins::backend::BackendStandIn;
use prusik_stand_ins::meta::MetaStandIn;
use prusik_stand_ins::model::ModelStandIn;
use tokio::sync::watch;

use crate::rig::{NODES, Rig, role};
use crate::world::{MESSAGES_PER_CONTACT, World};

const SERVICES: [&str; 8] = [
    "orchestrator-1",
    "orchestrator-2",
    "orchestrator-3",
    "orchestrator-4",
    "whatsapp-1",
    "whatsapp-2",
    "delivery-1",
    "delivery-2",
];
/// It meets no fault. Erasures through it have the journal trimmed while the faults go on.
const CONSOLE: &str = "console";
const ADMIN_TOKEN: &str = "admin-token-of-the-chaos-run";
const MESSAGES_MAX: u64 = 1_000_000;
const FAULTS_MAX: u64 = 10_000;
/// A lasting fault is healed when its round's messages have all reached the model, or after this long.
const FAULT_MAX: Duration = Duration::from_secs(25);
const ROUND_MAX: Duration = Duration::from_secs(60);
/// Until then, the last faults can still lead to a second send.
const RESEND_WAIT: Duration = Duration::from_secs(75);
const SETTLE_MAX: Duration = Duration::from_secs(180);

#[derive(Debug, Clone, Copy)]
enum Fault {
    Kill,
    Freeze,
    Cut,
    /// An orchestrator is killed, and comes back with an empty disk.
    Wipe,
}

struct Run {
    rig: Rig,
    console: String,
    world: Arc<World>,
    cuts: BTreeMap<&'static str, watch::Sender<bool>>,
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

impl Run {
    async fn start(world: Arc<World>, settings: Vec<(String, String)>) -> Self {
        let (rig, mut cuts) = (Rig::new().await, BTreeMap::new());
        for (name, text) in shop::FILES {
            let path = rig.path("workspace").join(name);
            std::fs::create_dir_all(path.parent().expect("a folder")).expect("a writable folder");
            std::fs::write(path, text.replace("  handoff: {}\n", "")).expect("a writable file");
        }
        let binary = std::env::var_os("PRUSIK_BIN").unwrap_or(env!("CARGO_BIN_EXE_prusik").into());
        let binary = std::fs::canonicalize(binary).expect("PRUSIK_BIN names a file");
        let mut console = String::new();
        for name in SERVICES.into_iter().chain([CONSOLE]) {
            let (cut, mut proxies) = (watch::Sender::new(false), Vec::new());
            for node in &rig.nodes {
                let address = rig.free_address();
                proxy::start(address, *node, cut.subscribe()).await;
                proxies.push(address);
            }
            let mut command = Command::new(&binary);
            command.current_dir(rig.path("workspace")).env_clear().envs(settings.clone());
            command.envs(std::env::var_os("RUST_LOG").map(|filter| ("RUST_LOG", filter)));
            let url = rig.add(name, command, &proxies);
            console.clone_from(&url);
            world.adapters.lock().expect("the lock").extend((role(name) == "whatsapp").then_some(url));
            cuts.insert(name, cut);
        }
        rig.start(&[&SERVICES[..], &[CONSOLE]].concat()).await;
        Self { rig, console, world, cuts }
    }

    /// It may fail, since the last fault's partitions can still be changing hands.
    async fn erase_someone(&self) {
        let (url, http) = (format!("{}/api/v1/contacts/+447700900777", self.console), &self.rig.http);
        for request in [http.post(format!("{url}/opt-in")).json(&serde_json::json!({})), http.delete(url)] {
            let _ = request.bearer_auth(ADMIN_TOKEN).send().await;
        }
    }

    /// One fault while these contacts write. Gives its kind, and the longest that a message took to reach the model.
    async fn round(&self, round: u64, contacts: Range<u64>) -> (String, Duration) {
        let (world, rig) = (&self.world, &self.rig);
        let pick = |what: &str, bound: usize| world.pick((what, round), bound as u64) as usize;
        let targets = [&SERVICES[..], &NODES].concat();
        let target = targets[pick("target", targets.len())];
        let kinds = if NODES.contains(&target) { 2 } else { 3 + usize::from(role(target) == "orchestrator") };
        let fault = [Fault::Kill, Fault::Freeze, Fault::Cut, Fault::Wipe][pick("fault", kinds)];
        let (messages, brief) = ((contacts.start, 0)..(contacts.end, 0), pick("brief", 3) == 0);
        let count = contacts.clone().count() * MESSAGES_PER_CONTACT as usize;
        let all_read = || world.seen().read.range(messages.clone()).count() == count;

        self.erase_someone().await;
        contacts.for_each(|contact| drop(tokio::spawn(world.clone().visit(contact))));
        tokio::time::sleep(Duration::from_millis(500 + pick("start", 1500) as u64)).await;
        match fault {
            Fault::Kill | Fault::Wipe => drop(rig.end(target, "KILL").await),
            Fault::Freeze => rig.signal(target, "STOP"),
            Fault::Cut => drop(self.cuts[target].send_replace(true)),
        }
        within(if brief { Duration::from_millis(pick("length", 3000) as u64) } else { FAULT_MAX }, all_read).await;
        match fault {
            Fault::Kill => {}
            Fault::Wipe => std::fs::remove_dir_all(rig.path(target)).expect("its data folder"),
            Fault::Freeze => rig.signal(target, "CONT"),
            Fault::Cut => drop(self.cuts[target].send_replace(false)),
        }
        targets.iter().filter(|name| **name != target).for_each(|name| rig.assert_running(name));
        // The next fault waits until every NATS node has caught up.
        rig.start(&targets).await;
        within(ROUND_MAX, all_read).await;
        assert!(all_read(), "messages still wait {ROUND_MAX:?} after fault {} was healed", round + 1);

        let seen = world.seen();
        let wait = |(message, at): (_, &Instant)| seen.read.get(message).map_or(at.elapsed(), |read| *read - *at);
        let longest = seen.posted.range(messages.clone()).map(wait).max().unwrap_or_default();
        let length = if brief { "brief" } else { "lasting" };
        println!("fault {}: {fault:?} {target}, {length}; longest wait {longest:.1?}", round + 1);
        (format!("{} {fault:?}, {length}", role(target)), longest)
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_promises_hold_under_faults() {
    let contacts = setting("CHAOS_MESSAGES", 20_000, MESSAGES_MAX).div_ceil(MESSAGES_PER_CONTACT);
    let (faults, seed) = (setting("CHAOS_FAULTS", 100, FAULTS_MAX), setting("CHAOS_SEED", 1, u64::MAX));
    println!("seed {seed}: {} messages, {faults} faults", contacts * MESSAGES_PER_CONTACT);
    let world = Arc::new(World { seed, adapters: Default::default(), seen: Default::default() });
    let (script, meta) = (world.clone(), Arc::new(MetaStandIn::start().await));
    let model = ModelStandIn::start(move |asked| script.model(asked)).await;
    let backend = BackendStandIn::start(shop::backend).await;
    let settings = [
        ("MASTER_KEY", "bWFzdGVyIGtleSBvZiB0aGUgc3lzdGVtIHRlc3RzISE="),
        ("MODEL_URL", &model.url()),
        ("MODEL_KEY", "model-key-of-the-chaos-run"),
        ("BURST_MS", "0"),
        ("ADMIN_TOKEN", ADMIN_TOKEN),
        ("SECRET_BACKEND_URL", &backend.url()),
        ("SECRET_SHOP_KEY", shop::KEY),
    ]
    .map(|(name, value)| (format!("PRUSIK_{name}"), value.to_owned()));
    let run = Run::start(world.clone(), [&settings[..], &meta.settings()].concat()).await;
    tokio::spawn(world.clone().answer_sends(meta));

    let mut waits = BTreeMap::<String, Vec<Duration>>::new();
    for round in 0..faults {
        let (kind, wait) = run.round(round, contacts * round / faults..contacts * (round + 1) / faults).await;
        waits.entry(kind).or_default().push(wait);
    }
    let all_acknowledged = || world.seen().acknowledged.len() as u64 == contacts * MESSAGES_PER_CONTACT;
    within(SETTLE_MAX, || all_acknowledged() && judge::unanswered(&world.seen()).is_empty()).await;

    tokio::time::sleep(RESEND_WAIT).await;

    println!("failover, as a round's longest wait from a message's first webhook to the model:");
    for (kind, waits) in &mut waits {
        waits.sort();
        let (count, median, worst) = (waits.len(), waits[waits.len() / 2], waits[waits.len() - 1]);
        println!("  {kind}: {count} times, median {median:.1?}, worst {worst:.1?}");
    }
    let trims: usize =
        SERVICES.iter().map(|name| run.rig.log(name).matches("journal was trimmed behind").count()).sum();
    println!("trims of the journal: {trims}");
    assert!(judge::judge(&world.seen(), &backend.calls()), "a promise was broken with CHAOS_SEED={seed}");
    assert!(trims > 0, "the run is too small to trim the journal");
    assert!(all_acknowledged(), "some webhooks were never taken");
    assert!(SERVICES.iter().all(|name| !run.rig.log(name).contains("panicked")), "a service panicked");
}
