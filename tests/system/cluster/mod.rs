//! Several copies of each role on a three-node NATS cluster, configured as `deploy/` has it.

mod capacity;
mod failover;
mod one_of_each;
mod permissions;
pub mod rig;
mod spread;
mod streams;

use std::collections::BTreeMap;

use prusik_conversation::{PARTITIONS, partition_of};
use prusik_stand_ins::meta::{self, Channel, Person};
use serde_json::Value;

use self::rig::{Rig, role};
use crate::support::{Layout, Ran, Setup, System, eventually, until};

const ORCHESTRATORS: [&str; 3] = ["orchestrator-1", "orchestrator-2", "orchestrator-3"];
const OTHERS: [&str; 5] = ["whatsapp-1", "whatsapp-2", "delivery-1", "delivery-2", "console"];

struct Cluster {
    rig: Rig,
    /// Only its workspace and its stand-ins are used.
    system: System,
    urls: BTreeMap<&'static str, String>,
}

fn setup() -> Setup {
    Setup::shop(Layout::OneProcess)
}

/// A phone in each partition.
fn phones() -> Vec<String> {
    let find = |partition| (0..).map(|n| format!("4477008{n:05}")).find(|phone| partition_of(phone) == partition);
    (0..PARTITIONS).filter_map(find).collect()
}

impl Cluster {
    /// The orchestrators start at the same moment, on an empty journal.
    async fn start(setup: Setup, more: &[&'static str]) -> Self {
        let (rig, mut system) = (Rig::new().await, setup.prepare().await);
        let others = [&OTHERS, more].concat();
        let names = ORCHESTRATORS.iter().chain(&others);
        let urls = BTreeMap::from_iter(names.map(|name| (*name, rig.add(name, system.command(&[]), &rig.nodes))));
        system.folder.env.insert("PRUSIK_URL".into(), urls["console"].clone());
        rig.start(&ORCHESTRATORS).await;
        rig.start(&others).await;
        let cluster = Self { rig, system, urls };
        cluster.spread_over(&ORCHESTRATORS).await;
        cluster
    }

    async fn metric(&self, name: &str, metric: &str) -> Option<u8> {
        let page = self.rig.http.get(format!("{}/metrics", self.urls[name])).send().await.ok()?.text().await.ok()?;
        page.lines().find_map(|line| line.strip_prefix(metric)?.trim().parse().ok())
    }

    /// Waits until these own every partition between them, the shared one included, in fair shares.
    async fn spread_over(&self, names: &[&str]) {
        until("the partitions to spread", async || {
            let owned = names.iter().map(async |name| self.metric(name, "prusik_partitions_owned ").await.unwrap_or(0));
            let (owned, all) = (futures::future::join_all(owned).await, PARTITIONS + 1);
            owned.iter().sum::<u8>() == all && owned.iter().all(|count| *count <= all.div_ceil(names.len() as u8))
        })
        .await;
    }

    /// Tries each copy of the adapter until one takes it.
    async fn post(&self, body: &Value) {
        until("a webhook to be taken", async || {
            for (_, url) in self.urls.iter().filter(|(name, _)| role(name) == "whatsapp") {
                if meta::post(url, Channel::Whatsapp, body).await == 200 {
                    return true;
                }
            }
            false
        })
        .await;
    }

    async fn say(&self, phone: &str, words: &str) {
        self.post(&Person::new(Channel::Whatsapp, phone).text(words)).await;
    }

    fn heard(&self, phone: &str) -> Vec<String> {
        self.system.meta.sent().into_iter().filter(|sent| sent.to == phone).map(|sent| sent.text).collect()
    }

    async fn hears(&self, phone: &str, words: &str) {
        until(&format!("{words:?} to reach {phone}"), async || self.heard(phone).iter().any(|text| text == words))
            .await;
    }

    /// Someone in every partition has the agent say this.
    async fn round(&self, words: &str) {
        for phone in phones() {
            self.say(&phone, &format!("say {words}")).await;
        }
        for phone in phones() {
            self.hears(&phone, words).await;
        }
    }

    /// Repeats a command while a partition is between owners.
    async fn json(&self, args: &[&str]) -> Value {
        let look = async || {
            let ran: Ran = self.system.run(&[&["--json"], args].concat()).await;
            (ran.code == Some(0)).then(|| ran.json()).or_else(|| {
                eprintln!("{args:?} was refused");
                None
            })
        };
        eventually(&format!("{args:?} to succeed"), look).await
    }

    async fn get(&self, path: &str) -> Value {
        let url = format!("{}/api/v1{path}", self.urls["console"]);
        eventually(path, async || {
            let request = crate::support::http().get(&url).bearer_auth(crate::support::ADMIN_TOKEN);
            Some(crate::support::answer(request).await).filter(|answer| answer.0 == 200).map(|answer| answer.1)
        })
        .await
    }

    async fn conversation(&self, phone: &str) -> String {
        crate::support::text(&self.get(&format!("/conversations?contact={phone}")).await["conversations"][0]["id"])
            .into()
    }

    /// The log replays, nothing panicked, and no service needed more than its permissions.
    async fn verify(&self, conversations: usize) {
        let report = self.json(&["replay", "--verify"]).await;
        assert!(report["ok"] == true && report["verified"] == conversations, "{report}");
        for name in self.urls.keys().chain(&rig::NODES) {
            let log = self.rig.log(name);
            assert!(!log.contains("panicked") && !log.contains("Violation"), "{name}:\n{log}");
        }
    }
}
