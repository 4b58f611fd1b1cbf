//! How many copies each stream has, and who can look after them.

use async_nats::{Client, ConnectOptions};
use serde_json::Value;

use super::rig::{Rig, password};
use super::{Cluster, ORCHESTRATORS, setup};
use crate::support::{Layout, Setup, assert_has, eventually, items, text};

async fn connect(rig: &Rig, user: &str) -> Client {
    let options = ConnectOptions::with_user_and_password(user.into(), password("admin"));
    options.add_root_certificates(rig.path("ca.pem")).connect(rig.nodes[0].to_string()).await.expect("a connection")
}

async fn ask(client: &Client, subject: &'static str) -> Value {
    let answered = async || serde_json::from_slice(&client.request(subject, "".into()).await.ok()?.payload).ok();
    eventually(subject, answered).await
}

async fn replicas(admin: &Client) -> Vec<(String, Value)> {
    let list = ask(admin, "$JS.API.STREAM.LIST").await;
    let of = |stream: &Value| (text(&stream["config"]["name"]).into(), stream["config"]["num_replicas"].clone());
    items(&list["streams"]).iter().map(of).collect()
}

#[tokio::test]
async fn streams_get_three_replicas_and_follow_a_changed_setting() {
    let cluster = Cluster::start(setup(), &[]).await;
    let (rig, admin) = (&cluster.rig, connect(&cluster.rig, "admin").await);
    let all = |count: u8| {
        let names = ["OBJ_prusik-tern-tea-kept", "prusik-tern-tea-inputs", "prusik-tern-tea-journal", "prusik-tern-tea-key"];
        names.map(|name| (name.to_owned(), Value::from(count)))
    };
    // Larger than a NATS message however it is compressed, so that the journal needs its object store.
    cluster.system.folder.write("kb/help/noise.md", Vec::from_iter((0..40_000).map(|_| format!("{}\n\n", uuid::Uuid::new_v4()))).concat());
    cluster.json(&["push"]).await;
    assert_eq!(replicas(&admin).await, all(3));

    for (setting, count) in [("2", 2), ("", 3)] {
        assert!(rig.end(ORCHESTRATORS[0], "TERM").await);
        rig.set(ORCHESTRATORS[0], "PRUSIK_NATS_REPLICAS", setting);
        rig.start(&ORCHESTRATORS).await;
        assert_eq!(replicas(&admin).await, all(count));
    }
    cluster.round("After").await;
    // The system account is the one that can remove a dead node.
    assert_has(&ask(&connect(rig, "system").await, "$SYS.REQ.SERVER.PING").await.to_string(), "nats-");
}

#[tokio::test]
async fn replicas_that_a_lone_server_cannot_give_are_refused() {
    let mut system = Setup::shop(Layout::SixProcesses).start().await;
    system.kill_all();
    system.folder.env.insert("PRUSIK_NATS_REPLICAS".into(), "3".into());
    let url = system.nats.as_ref().expect("a server").url();
    assert_has(&system.run(&["serve", "orchestrator", "--nats", &url]).await.refused(), "is in no cluster");
}
