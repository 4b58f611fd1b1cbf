//! A deployment, as one process or as six, behind one interface.

use std::collections::BTreeMap;
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};

use prusik_stand_ins::backend::BackendStandIn;
use prusik_stand_ins::meta::{self, Channel, MetaStandIn};
use prusik_stand_ins::model::ModelStandIn;
use reqwest::Method;
use serde_json::{Value, json};

use super::process::Process;
use super::{ADMIN_TOKEN, Folder, Layout, Nats, Ran, Via, Visitor, answer, eventually, http, items};

/// In the order in which they start.
pub const ROLES: [&str; 6] = ["whatsapp", "instagram", "web", "delivery", "console", "orchestrator"];
const WHOLE: &str = "prusik";

/// In one process, every role names that process. A restarted process has another port.
pub struct System {
    // Fields drop in order, and the children must go before their folders.
    processes: Mutex<BTreeMap<String, (Process, String)>>,
    pub nats: Option<Nats>,
    pub layout: Layout,
    pub model: ModelStandIn,
    pub backend: BackendStandIn,
    pub meta: MetaStandIn,
    /// The workspace, with the data folder `.prusik` in it.
    pub folder: Folder,
    /// The logs and NATS's store.
    pub scratch: Folder,
}

impl System {
    pub(super) async fn new(
        layout: Layout,
        folder: Folder,
        model: ModelStandIn,
        backend: BackendStandIn,
        meta: MetaStandIn,
    ) -> Self {
        let scratch = Folder::default();
        let nats = if layout == Layout::SixProcesses { Some(Nats::start(&scratch.path("")).await) } else { None };
        Self { processes: Mutex::default(), nats, layout, model, backend, meta, folder, scratch }
    }

    fn processes(&self) -> MutexGuard<'_, BTreeMap<String, (Process, String)>> {
        self.processes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn process_of<'a>(&self, role: &'a str) -> &'a str {
        assert!(ROLES.contains(&role), "{role} is not a role");
        if self.nats.is_some() { role } else { WHOLE }
    }

    /// Starts every process that is not running.
    pub async fn start(&self) {
        self.start_roles(&ROLES).await;
    }

    pub async fn start_roles(&self, roles: &[&str]) {
        for role in roles {
            let name = self.process_of(role);
            if self.processes().contains_key(name) {
                continue;
            }
            let command = match &self.nats {
                Some(nats) => self.folder.command(&["serve", role, "--nats", &nats.url()]),
                None => self.folder.command(&["serve"]),
            };
            let mut process = Process::spawn(command, self.scratch.path(&format!("{name}.log"))).expect("the binary");
            let url = process.announced("is listening on").await.unwrap_or_else(|log| panic!("{name} ended:\n{log}"));
            self.processes().insert(name.into(), (process, url));
        }
    }

    /// For the processes and commands that start from now on. NATS and the stand-ins keep the true time.
    pub fn set_clock_ahead(&mut self, by: std::time::Duration) {
        self.folder.env.extend(super::shifted_clock(by.as_secs() as i64));
    }

    fn take(&self, role: &str) -> Process {
        self.processes().remove(self.process_of(role)).unwrap_or_else(|| panic!("{role} is not running")).0
    }

    /// `kill -9`
    pub fn kill(&self, role: &str) {
        drop(self.take(role));
    }

    /// `kill -9` for every role. NATS stays up.
    pub fn kill_all(&self) {
        self.processes().clear();
    }

    /// SIGTERM. Returns when the process has ended.
    pub async fn terminate(&self, role: &str) -> ExitStatus {
        self.take(role).terminate().await
    }

    /// `kill -9`, and a start.
    pub async fn restart(&self, role: &str) {
        self.kill(role);
        self.start().await;
    }

    pub fn url(&self, role: &str) -> String {
        self.processes().get(self.process_of(role)).unwrap_or_else(|| panic!("{role} is not running")).1.clone()
    }

    /// What every process, NATS included, has logged in all its runs.
    pub fn logs(&self) -> String {
        let log = |name: &str| {
            let bytes = std::fs::read(self.scratch.path(&format!("{name}.log"))).ok()?;
            Some(format!("==== {name}\n{}", String::from_utf8_lossy(&bytes)))
        };
        [WHOLE, "nats"].into_iter().chain(ROLES).filter_map(log).collect()
    }

    /// A command that finds the console as a local user's does: through the data folder.
    pub fn command(&self, args: &[&str]) -> Command {
        self.folder.command(args)
    }

    pub async fn run(&self, args: &[&str]) -> Ran {
        self.folder.run(args).await
    }

    /// What a command that must succeed prints with `--json`.
    pub async fn json(&self, args: &[&str]) -> Value {
        self.folder.json(args).await
    }

    /// A request to the staff API, under `/api/v1`, with the admin token.
    pub fn api(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        http().request(method, format!("{}/api/v1{path}", self.url("console"))).bearer_auth(ADMIN_TOKEN)
    }

    pub async fn get(&self, path: &str) -> Value {
        let (status, body) = answer(self.api(Method::GET, path)).await;
        assert_eq!(status, 200, "GET {path}: {body}");
        body
    }

    pub async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        answer(self.api(Method::POST, path).json(&body)).await
    }

    /// Signs and posts a webhook as Meta does, and gives the status.
    pub async fn webhook(&self, channel: Channel, body: &Value) -> u16 {
        meta::post(&self.url(channel.name()), channel, body).await
    }

    /// Someone who has not written before.
    pub async fn visitor(&self, via: Via) -> Visitor<'_> {
        Visitor::new(self, via).await
    }

    pub async fn state(&self, conversation: &str) -> Value {
        self.get(&format!("/conversations/{conversation}")).await
    }

    /// The state, once the engine has nothing left to do for the conversation.
    pub async fn idle(&self, conversation: &str) -> Value {
        let look = async || Some(self.state(conversation).await).filter(|state| state["doing"].is_null());
        eventually("the conversation to come to rest", look).await
    }

    /// The conversations that `conversations --needs-person` lists, each with its reasons.
    pub async fn needing_a_person(&self) -> Vec<(String, Value)> {
        let listed = self.json(&["conversations", "--needs-person"]).await;
        items(&listed).iter().map(|one| (super::text(&one["id"]).into(), one["needs"].clone())).collect()
    }

    /// Every event so far, in order.
    pub async fn events(&self, conversation: &str) -> Vec<Value> {
        let recording = self.get(&format!("/conversations/{conversation}/recording")).await;
        items(&recording["records"]).iter().flat_map(|record| items(&record["events"])).cloned().collect()
    }

    /// Ends a scenario: the log replays to the same events, no stand-in had to refuse a request, and nothing panicked.
    pub async fn verify(&self) {
        let report = self.json(&["replay", "--verify"]).await;
        assert_eq!((&report["ok"], &report["differences"]), (&json!(true), &json!([])), "{report}");
        assert_eq!(self.model.refusals(), Vec::<String>::new());
        assert!(!self.logs().contains("panicked"));
    }
}

impl Drop for System {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.logs());
        }
    }
}
