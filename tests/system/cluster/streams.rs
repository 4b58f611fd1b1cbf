//! How many copies each stream has, and who can look after them.

use async_nats::{Client, ConnectOptions};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::rig::{NODES, Rig, password};
use super::{Cluster, ORCHESTRATORS, phones, setup};
use crate::support::{Layout, Setup, assert_has, eventually, items, text, until};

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
        let names = ["KV_{}-nodes", "KV_{}-state", "OBJ_{}-kept", "{}-inputs", "{}-journal", "{}-key"];
        names.map(|name| (name.replace("{}", "prusik-tern-tea"), Value::from(count)))
    };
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
async fn a_dead_node_shows_in_the_metrics_until_it_is_back() {
    let cluster = Cluster::start(setup(), &[]).await;
    let missing = async || cluster.metric(ORCHESTRATORS[0], "prusik_nats_missing_replicas").await;
    assert_eq!(missing().await, Some(0));
    cluster.rig.end(NODES[2], "KILL").await;
    until("a replica to be missed", async || missing().await == Some(1)).await;
    cluster.rig.start(&NODES[2..]).await;
    until("the replica to be back", async || missing().await == Some(0)).await;
}

/// A node that restarts repeats what was lately done to a stream, such as the clearing that began the journal.
#[tokio::test]
async fn keys_outlive_a_crash_of_every_node_of_a_new_cluster() {
    let cluster = Cluster::start(setup(), &[]).await;
    let rig = &cluster.rig;
    cluster.round("One").await;
    let held = async || {
        let state = ask(&connect(rig, "admin").await, "$JS.API.STREAM.INFO.KV_prusik-tern-tea-state").await;
        state["state"]["messages"].as_u64()
    };
    let before = eventually("the keys to be counted", held).await;
    assert!(before >= phones().len() as u64);
    for node in NODES {
        rig.end(node, "KILL").await;
    }
    rig.start(&NODES).await;
    cluster.round("Two").await;
    assert_eq!(eventually("the keys to be counted", held).await, before);
}

#[tokio::test]
async fn replicas_that_a_lone_server_cannot_give_are_refused() {
    let mut system = Setup::shop(Layout::SixProcesses).start().await;
    system.kill_all();
    system.folder.env.insert("PRUSIK_NATS_REPLICAS".into(), "3".into());
    let url = system.nats.as_ref().expect("a server").url();
    assert_has(&system.run(&["serve", "orchestrator", "--nats", &url]).await.refused(), "is in no cluster");
}

#[tokio::test]
async fn a_server_that_is_too_old_is_refused_before_anything_is_changed() {
    let system = Setup::shop(Layout::SixProcesses).prepare().await;
    let server = system.nats.as_ref().expect("a server").url().replace("nats://", "");
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("nats://{}", listener.local_addr().unwrap());
    // The real server, but for the version that it greets with.
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let (mut far, mut greeting) = (BufReader::new(TcpStream::connect(&server).await.unwrap()), String::new());
            far.read_line(&mut greeting).await.unwrap();
            let mut info: Value = serde_json::from_str(greeting.trim_start_matches("INFO ")).unwrap();
            info["version"] = "2.9.10".into();
            near.write_all(format!("INFO {info}\r\n").as_bytes()).await.unwrap();
            let _ = tokio::io::copy_bidirectional(&mut near, &mut far).await;
        }
    });
    assert_has(&system.run(&["serve", "orchestrator", "--nats", &url]).await.refused(), "2.9.10, which is too old");
    assert!(!system.folder.path(".prusik/log").exists());
    assert!(!system.scratch.files("nats").iter().any(|(path, _)| path.to_string_lossy().contains("prusik-")));
}
