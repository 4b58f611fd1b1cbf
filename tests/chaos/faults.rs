//! The cluster of a run, and what is done to it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use tokio::sync::watch;

use crate::rig::{NODES, Rig, role};
use crate::{proxy, shop};

pub const ROLES: [&str; 6] = ["orchestrator", "whatsapp", "instagram", "web", "delivery", "console"];
/// It runs only while it is being added.
const NEWCOMER: &str = "orchestrator-5";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    Kill,
    Freeze,
    /// Its connections to NATS are dropped.
    Cut,
    /// It is killed, and comes back with an empty disk.
    Wipe,
    /// Its disk takes no commit, while the rest of it runs.
    Hang,
    /// One more joins with an empty disk, and then leaves.
    Add,
}

/// Each role with what can happen to it. Those that hold state come twice as often.
pub fn all_kinds() -> Vec<(&'static str, Fault)> {
    use Fault::{Add, Cut, Freeze, Hang, Kill, Wipe};
    let orchestrators = [Kill, Freeze, Cut, Wipe, Hang, Add].map(|fault| ("orchestrator", fault));
    let stateful = [&orchestrators[..], &[("nats", Kill), ("nats", Freeze)]].concat();
    let others = ROLES[1..].iter().flat_map(|role| [Kill, Freeze, Cut].map(|fault| (*role, fault)));
    stateful.repeat(2).into_iter().chain(others).collect()
}

pub struct Cluster {
    pub rig: Rig,
    /// Those that should be running.
    pub members: Vec<String>,
    pub urls: BTreeMap<&'static str, Vec<String>>,
    cuts: BTreeMap<String, watch::Sender<bool>>,
}

impl Cluster {
    pub async fn new() -> Self {
        let rig = Rig::new().await;
        for (name, text) in shop::FILES {
            let path = rig.path("workspace").join(name);
            fs::create_dir_all(path.parent().expect("a folder")).expect("a writable folder");
            fs::write(path, text.replace("  handoff: {}\n", "")).expect("a writable file");
        }
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/chaos/hang.rs");
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "--crate-type=cdylib", "-Dwarnings", "-o"]).arg(rig.path("hang.so")).arg(source);
        assert!(rustc.status().expect("rustc on PATH").success());

        let binary = std::env::var_os("PRUSIK_BIN").unwrap_or(env!("CARGO_BIN_EXE_prusik").into());
        let binary = fs::canonicalize(binary).expect("PRUSIK_BIN names a file");
        let (members, urls, cuts) = (NODES.map(String::from).into(), BTreeMap::new(), BTreeMap::new());
        let mut cluster = Self { rig, members, urls, cuts };
        for role in ROLES {
            for copy in 1..=if role == "orchestrator" { 5 } else { 2 } {
                cluster.add(role, format!("{role}-{copy}"), Command::new(&binary)).await;
            }
        }
        cluster.members.retain(|name| name != NEWCOMER);
        cluster
    }

    async fn add(&mut self, role: &'static str, name: String, mut command: Command) {
        let (rig, cut, mut proxies) = (&self.rig, watch::Sender::new(false), Vec::new());
        for node in &rig.nodes {
            let address = rig.free_address();
            proxy::start(address, *node, cut.subscribe()).await;
            proxies.push(address);
        }
        command.current_dir(rig.path("workspace")).env_clear();
        command.env("LD_PRELOAD", rig.path("hang.so")).env("CHAOS_HANG", rig.path(&format!("{name}.hangs")));
        command.envs(std::env::var_os("RUST_LOG").map(|filter| ("RUST_LOG", filter)));
        self.urls.entry(role).or_default().push(rig.add(&name, command, &proxies));
        self.cuts.insert(name.clone(), cut);
        self.members.push(name);
    }

    pub fn set(&self, setting: &str, value: &str) {
        self.cuts.keys().for_each(|name| self.rig.set(name, setting, value));
    }

    /// Returns when all are ready, and every NATS node has caught up.
    pub async fn start(&self) {
        self.rig.start(&Vec::from_iter(self.members.iter().map(String::as_str))).await;
    }

    pub fn target(&self, (of, fault): (&str, Fault), choice: usize) -> &str {
        let copies = Vec::from_iter(self.members.iter().filter(|name| role(name) == of));
        if fault == Fault::Add { NEWCOMER } else { copies[choice % copies.len()] }
    }

    pub async fn cause(&self, fault: Fault, target: &str) {
        match fault {
            Fault::Kill | Fault::Wipe => drop(self.rig.end(target, "KILL").await),
            Fault::Freeze => self.rig.signal(target, "STOP"),
            Fault::Cut => drop(self.cuts[target].send_replace(true)),
            Fault::Hang => fs::write(self.rig.path(&format!("{target}.hangs")), "").expect("a writable folder"),
            Fault::Add => self.rig.start(&[target]).await,
        }
    }

    pub async fn heal(&self, fault: Fault, target: &str) {
        match fault {
            Fault::Kill | Fault::Wipe => {}
            Fault::Freeze => self.rig.signal(target, "CONT"),
            Fault::Cut => drop(self.cuts[target].send_replace(false)),
            Fault::Hang => fs::remove_file(self.rig.path(&format!("{target}.hangs"))).expect("the file"),
            Fault::Add => assert!(self.rig.end(target, "TERM").await, "{target} did not stop cleanly"),
        }
        if matches!(fault, Fault::Wipe | Fault::Add) {
            fs::remove_dir_all(self.rig.path(target)).expect("its data folder");
        }
        self.members.iter().filter(|name| *name != target).for_each(|name| self.rig.assert_running(name));
        self.start().await;
    }

    pub fn count_in_logs(&self, words: &str) -> usize {
        self.cuts.keys().map(|name| self.rig.log(name).matches(words).count()).sum()
    }
}
