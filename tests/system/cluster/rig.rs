//! Three NATS nodes on the configuration in `deploy/`, and copies of the services, each under its role's user.
//!
//! The chaos run shares this file. It signals only children that it holds.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_nats::jetstream;
use tempfile::TempDir;

#[path = "tls.rs"]
pub mod tls;

pub const NODES: [&str; 3] = ["nats-1", "nats-2", "nats-3"];
const USERS: [&str; 8] = ["admin", "whatsapp", "instagram", "web", "delivery", "console", "orchestrator", "route"];
const START_MAX: Duration = Duration::from_secs(120);
/// NATS 2.10 nodes that dial each other in the same instant can form a cluster that finds no peers for a stream.
const NODE_GAP: Duration = Duration::from_millis(300);
const PLACEMENT_MAX: Duration = Duration::from_secs(20);
const FORMATIONS_MAX: usize = 3;
const LOG_LINES_SHOWN: usize = 25;

struct Member {
    command: Command,
    /// Answers 200 once it serves, and for NATS once its streams have caught up.
    health: String,
    child: Option<Child>,
}

/// Dropping is `kill -9`.
impl Drop for Member {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

pub struct Rig {
    members: Mutex<BTreeMap<String, Member>>,
    /// A loopback address of its own, so that no other test takes a port while its process is down.
    pub host: Ipv4Addr,
    pub nodes: Vec<SocketAddr>,
    reserved: Mutex<Vec<SocketAddr>>,
    pub http: reqwest::Client,
    pub folder: TempDir,
}

/// `orchestrator-2` is a copy of the orchestrator.
pub fn role(name: &str) -> &str {
    name.split('-').next().unwrap_or(name)
}

pub fn password(user: &str) -> String {
    format!("passwordof{user}")
}

pub fn nats_url(user: &str, nodes: &[SocketAddr]) -> String {
    Vec::from_iter(nodes.iter().map(|node| format!("nats://{user}:{}@{node}", password(user)))).join(",")
}

impl Rig {
    /// With TLS between the nodes and to them.
    pub async fn new() -> Self {
        Self::build(true).await
    }

    /// For a test that speaks NATS's protocol itself.
    pub async fn without_tls() -> Self {
        Self::build(false).await
    }

    async fn build(with_tls: bool) -> Self {
        let [a, b, c, ..] = uuid::Uuid::new_v4().into_bytes();
        let mut rig = Self {
            members: Mutex::default(),
            host: Ipv4Addr::new(127, a.max(1), b, c.clamp(1, 254)),
            nodes: Vec::new(),
            reserved: Mutex::default(),
            http: (reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).pool_max_idle_per_host(0))
                .timeout(Duration::from_secs(5))
                .build()
                .expect("an HTTP client"),
            folder: tempfile::tempdir().expect("a temporary folder"),
        };
        rig.nodes = NODES.map(|_| rig.free_address()).into();
        rig.configure(with_tls);
        rig.add_nodes();
        rig.form().await;
        rig
    }

    /// The gap between the nodes makes a badly formed cluster rare, and such a one reports itself healthy.
    async fn form(&self) {
        for _ in 0..FORMATIONS_MAX {
            self.start(&NODES).await;
            if tokio::time::timeout(PLACEMENT_MAX, self.place_a_stream()).await.is_ok() {
                return;
            }
            for name in NODES {
                self.end(name, "KILL").await;
                fs::remove_dir_all(self.path(name)).expect("the node's store");
            }
        }
        panic!("NATS formed no cluster that holds a stream on every node");
    }

    /// Returns once a stream could be put on every node, and is gone again.
    async fn place_a_stream(&self) {
        let mut options = async_nats::ConnectOptions::with_user_and_password("admin".into(), password("admin"));
        if self.path("ca.pem").exists() {
            options = options.add_root_certificates(self.path("ca.pem"));
        }
        let client = options.retry_on_initial_connect().connect(self.nodes[0].to_string()).await;
        let streams = jetstream::new(client.expect("a NATS client"));
        let probe = jetstream::stream::Config { name: "probe".into(), num_replicas: NODES.len(), ..Default::default() };
        while streams.create_stream(probe.clone()).await.is_err() || streams.delete_stream(&probe.name).await.is_err() {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn free_address(&self) -> SocketAddr {
        let mut reserved = self.reserved.lock().expect("the lock");
        loop {
            let address = TcpListener::bind((self.host, 0)).and_then(|free| free.local_addr()).expect("a free port");
            if !reserved.contains(&address) {
                reserved.push(address);
                return address;
            }
        }
    }

    fn configure(&self, with_tls: bool) {
        let deploy = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/nats");
        for file in ["server.conf", "users.conf", "tls.conf"] {
            let mut text = fs::read_to_string(deploy.join(file)).expect("the NATS configuration");
            if with_tls {
                text = text.replace("# include tls.conf", "include tls.conf");
            }
            let text = text.replace("/etc/nats/tls", &self.folder.path().to_string_lossy());
            fs::write(self.path(file), text).expect("a writable folder");
        }
        if with_tls {
            tls::make_certificates(self.folder.path(), self.host);
        }
        let version = Command::new("nats-server").arg("--version").output().expect("nats-server on PATH").stdout;
        let is_old = String::from_utf8_lossy(&version).contains("v2.9.");
        assert!(!is_old, "this nats-server is too old. Run scripts/install-tools, and put .tools/bin first on PATH");
    }

    fn add_nodes(&self) {
        let routes = NODES.map(|_| self.free_address());
        for (index, name) in NODES.into_iter().enumerate() {
            let (mut command, monitor) = (Command::new("nats-server"), self.free_address());
            command.arg("-c").arg(self.path("server.conf")).env("NATS_NAME", name);
            command.env("NATS_STORE", format!("{:?}", self.path(name))).env("NATS_STORE_MAX", "4GB");
            for (setting, at) in
                [("LISTEN", self.nodes[index]), ("MONITOR", monitor), ("CLUSTER_LISTEN", routes[index])]
            {
                command.env(format!("NATS_{setting}"), at.to_string());
            }
            command.envs((1..).zip(routes).map(|(n, route)| (format!("NATS_ROUTE_{n}"), nats_url("route", &[route]))));
            command.envs(USERS.map(|user| (format!("NATS_{}_PASSWORD", user.to_uppercase()), password(user))));
            let health = format!("http://{monitor}/healthz");
            self.members().insert(name.into(), Member { command, health, child: None });
        }
    }

    /// `command` is the binary with its settings and workspace. Gives the service's URL, which outlasts restarts.
    pub fn add(&self, name: &str, mut command: Command, nodes: &[SocketAddr]) -> String {
        let address = self.free_address();
        command.args(["serve", role(name), "--listen", &address.to_string(), "--data"]).arg(self.path(name));
        command.env("PRUSIK_NATS", nats_url(role(name), nodes));
        command.envs(Some(self.path("ca.pem")).filter(|ca| ca.exists()).map(|ca| ("PRUSIK_NATS_CA", ca)));
        self.members().insert(name.into(), Member { command, health: format!("http://{address}/readyz"), child: None });
        format!("http://{address}")
    }

    /// From its next start. An empty value unsets it.
    pub fn set(&self, name: &str, setting: &str, value: &str) {
        self.with(name, |member| _ = member.command.env(setting, value));
    }

    fn members(&self) -> MutexGuard<'_, BTreeMap<String, Member>> {
        self.members.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T>(&self, name: &str, work: impl FnOnce(&mut Member) -> T) -> T {
        work(self.members().get_mut(name).unwrap_or_else(|| panic!("{name} is no member")))
    }

    /// Starts them together and waits until all are healthy. None may end meanwhile.
    pub async fn start(&self, names: &[&str]) {
        let started = Instant::now();
        let starting = names.iter().zip(0..).map(async |(name, place)| {
            if NODES.contains(name) {
                tokio::time::sleep(NODE_GAP * place).await;
            }
            let health = self.with(name, |member| self.revive(name, member));
            loop {
                self.assert_running(name);
                if self.is_healthy(&health).await {
                    return;
                }
                assert!(started.elapsed() < START_MAX, "{name} did not become healthy");
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        });
        futures::future::join_all(starting).await;
    }

    /// A restarted NATS 2.10 node can go on listing a consumer that is gone.
    async fn is_healthy(&self, url: &str) -> bool {
        let Ok(answer) = self.http.get(url).send().await else { return false };
        answer.status() == 200 || answer.text().await.is_ok_and(|cause| cause.contains("consumer not found"))
    }

    fn revive(&self, name: &str, member: &mut Member) -> String {
        if member.child.as_mut().is_none_or(|child| child.try_wait().expect("its status").is_some()) {
            let log = File::options().create(true).append(true).open(self.path(&format!("{name}.log"))).expect("a log");
            let command = member.command.stdin(Stdio::null()).stdout(log.try_clone().expect("a log")).stderr(log);
            member.child = Some(command.spawn().unwrap_or_else(|error| panic!("{name} cannot start: {error}")));
        }
        member.health.clone()
    }

    pub fn assert_running(&self, name: &str) {
        let ended = self.with(name, |member| member.child.as_mut().map(|child| child.try_wait().expect("its status")));
        assert_eq!(ended, Some(None), "{name} ended by itself");
    }

    /// `STOP`, `CONT`, `TERM` or `KILL`. The child has not been waited for, so its id cannot be another's.
    pub fn signal(&self, name: &str, signal: &str) {
        self.assert_running(name);
        self.with(name, |member| {
            let child = member.child.as_mut().expect("a process that was started");
            let sent =
                Command::new("sh").args(["-c", "kill -s \"$0\" \"$1\"", signal, &child.id().to_string()]).status();
            assert!(sent.expect("a shell").success());
        });
    }

    /// Signals, waits for the end, and says whether it was a success.
    pub async fn end(&self, name: &str, signal: &str) -> bool {
        self.signal(name, signal);
        let started = Instant::now();
        loop {
            if let Some(status) = self.with(name, |member| member.child.as_mut()?.try_wait().expect("its status")) {
                return status.success();
            }
            assert!(started.elapsed() < START_MAX, "{name} did not end");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    pub fn log(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(&format!("{name}.log"))).unwrap_or_default()).into_owned()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let names = Vec::from_iter(std::mem::take(&mut *self.members()).into_keys());
        if std::thread::panicking() {
            for name in names {
                let log = self.log(&name);
                let lines = Vec::from_iter(log.lines());
                eprintln!("==== {name}\n{}", lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n"));
            }
            self.folder.disable_cleanup(true);
            eprintln!("The whole logs and the stores are kept in {}", self.folder.path().display());
        }
    }
}
