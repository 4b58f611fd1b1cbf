//! A disk that is full or fails, and a record that is corrupt.

use std::process::Command;

use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::meta::{self, Channel};
use prusik_store::Change;
use reqwest::Method;
use rlimit::Resource;
use serde_json::{Value, json};

use crate::erasure::open_store;
use crate::support::{
    ADMIN_TOKEN, Layout, Process, Setup, System, Via, answer, assert_has, eventually, http, items, shop, text, until,
};

/// Overwrites a conversation's first record. Every process must have stopped.
pub fn damage(system: &System, conversation: &str) {
    let place = [b"r", conversation.as_bytes(), &1_u64.to_be_bytes()].concat();
    open_store(system, ".prusik").apply(vec![Change::Put(place.into(), b"\x01\0rotten".to_vec().into())]).unwrap();
}

/// Serves under `wrapper`, which is given the engine's command line. Gives the engine's URL too.
async fn serve_under(system: &System, wrapper: &[&str]) -> (Process, String) {
    let (mut plain, mut command) = (system.command(&["serve"]), Command::new(wrapper[0]));
    plain.args(system.nats.iter().flat_map(|nats| ["--nats".into(), nats.url()]));
    command.args(&wrapper[1..]).arg(plain.get_program());
    command.args(plain.get_args()).current_dir(plain.get_current_dir().unwrap()).env_clear();
    command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut process = Process::spawn(command, system.scratch.path("wrapped.log")).unwrap();
    let url = process.announced("is listening on").await.unwrap();
    (process, url)
}

/// Sets the soft limit, or lifts it to the hard one.
fn limit(process: &Process, resource: Resource, soft: Option<u64>) {
    let (mut was, mut hard) = (0, 0);
    rlimit::prlimit(process.id() as i32, resource, None, Some((&mut was, &mut hard))).unwrap();
    rlimit::prlimit(process.id() as i32, resource, Some((soft.unwrap_or(hard), hard)), None).unwrap();
}

async fn readiness(url: &str) -> (u16, Value) {
    answer(http().get(format!("{url}/readyz"))).await
}

async fn until_ready(url: &str) {
    until("the engine to be ready", async || readiness(url).await.0 == 200).await;
}

fn noise(words: usize) -> String {
    (0..words).map(|_| uuid::Uuid::new_v4().simple().to_string()).collect()
}

/// A limit on the size of files makes writes fail as a full disk does, with no warning from the disk's free space.
#[tokio::test]
async fn on_a_full_disk_nothing_more_is_acknowledged_until_there_is_room_or_a_restart() {
    // The smaller limit stops the write-ahead log, and the larger a checkpoint.
    for (kib, restarts) in [(256, false), (576, false), (576, true)] {
        // The disk may fill between a send and its record, and the default wait to send again is a minute.
        let system = Setup::shop(Layout::OneProcess).env("PRUSIK_RESEND_AFTER_MS", "100").prepare().await;
        let (process, url) = serve_under(&system, &["sh", "-c", "trap '' XFSZ; exec \"$@\"", "sh"]).await;
        limit(&process, Resource::FSIZE, Some(kib * 1024));
        let visitor = system.visitor(Via::Whatsapp).await;
        let mut acknowledged = Vec::new();
        let refused = loop {
            assert!(acknowledged.len() < 2000, "the disk never filled");
            let text = noise(90);
            let message = visitor.compose(&text, None);
            match meta::post(&url, Channel::Whatsapp, &message).await {
                200 => acknowledged.push(text),
                status => break (status, message, text),
            }
        };
        assert_eq!((refused.0, acknowledged.is_empty()), (503, false));
        assert_eq!(meta::post(&url, Channel::Whatsapp, &visitor.compose("Short", None)).await, 503);
        let (status, body) = readiness(&url).await;
        assert_eq!(status, 503);
        assert_has(&body.to_string(), "free space");
        assert_has(&process.log(), "nothing more is acknowledged");

        if !restarts {
            limit(&process, Resource::FSIZE, None);
            until_ready(&url).await;
            assert_eq!(meta::post(&url, Channel::Whatsapp, &refused.1).await, 200);
        }
        drop(process);
        system.start().await;
        visitor.deliver(&refused.1).await;
        let said = json!(visitor.events("visitor_said").await).to_string();
        assert!(acknowledged.iter().chain([&refused.2]).all(|text| said.matches(text).count() == 1));
        assert!(!said.contains("Short"));
        system.idle(&visitor.conversation().await).await;
        system.verify().await;
    }
}

#[tokio::test]
async fn a_replica_whose_disk_was_full_catches_up_and_answers_what_has_queued() {
    let system = Setup::shop(Layout::SixProcesses).env("PRUSIK_RESEND_AFTER_MS", "100").prepare().await;
    let (process, url) = serve_under(&system, &["sh", "-c", "trap '' XFSZ; exec \"$@\"", "sh"]).await;
    limit(&process, Resource::FSIZE, Some(8192));
    let mut visitors = Vec::new();
    for _ in 0..4 {
        let visitor = system.visitor(Via::Whatsapp).await;
        assert_eq!(meta::post(&url, Channel::Whatsapp, &visitor.compose(&noise(90), None)).await, 200);
        visitors.push(visitor);
    }
    until("the engine to stall", async || readiness(&url).await.0 == 503).await;
    limit(&process, Resource::FSIZE, None);
    for visitor in &visitors {
        assert_eq!(visitor.hear().await.text, "Noted.");
    }
    until_ready(&url).await;
    assert_eq!(items(&system.json(&["conversations"]).await).len(), 4);
    system.verify().await;
}

/// The data folder is a small file system, which something else fills to its last byte while a write is under way.
#[tokio::test]
async fn on_a_full_disk_people_can_be_erased_and_a_write_keeps_its_result() {
    let gate = Gate::new();
    let held = gate.clone();
    let system = Setup::shop(Layout::OneProcess).backend(move |call| shop::backend(call).after(held.clone()));
    let system = system.prepare().await;
    let data = system.folder.path(".prusik").display().to_string();
    let mount = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--size", "16777216", "--tmpfs", &data];
    let (process, url) =
        serve_under(&system, &[&mount[..], &["sh", "-c", "echo $$ > pid; exec \"$@\"", "sh"]].concat()).await;
    let post = async |message: &Value| meta::post(&url, Channel::Whatsapp, message).await;
    let (leaver, writer) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Whatsapp).await);
    assert_eq!(
        (post(&leaver.compose("Hello", None)).await, post(&writer.compose(shop::CANCEL, None)).await),
        (200, 200)
    );
    leaver.hear().await;
    assert_eq!(post(&writer.compose("Approve", Some(&writer.card().await.1.approve))).await, 200);
    system.backend.wait_for_calls(1).await;

    let filler = format!("/proc/{}/root{data}/filler", system.folder.read("pid").trim());
    assert!(std::fs::write(&filler, vec![1; 16 << 20]).is_err());
    gate.open();
    until("the engine to stall", async || readiness(&url).await.0 == 503).await;
    let late = leaver.compose("Anyone?", None);
    assert_eq!(post(&late).await, 503);
    let staff = |method, path: &str| http().request(method, format!("{url}/api/v1{path}")).bearer_auth(ADMIN_TOKEN);
    let contact = format!("/contacts/{}", leaver.id);
    until("the erasure", async || answer(staff(Method::DELETE, &contact)).await.0 == 200).await;
    assert_eq!((answer(staff(Method::GET, &contact)).await.0, post(&late).await), (404, 503));

    std::fs::remove_file(filler).unwrap();
    writer.hear().await;
    let listed = answer(staff(Method::GET, "/conversations")).await.1;
    let recording = format!("/conversations/{}/recording", text(&listed["conversations"][0]["id"]));
    let records = answer(staff(Method::GET, &recording)).await.1["records"].take();
    let result = items(&records).iter().find(|record| record["input"]["type"] == "tool_answered").unwrap();
    assert_eq!(result["input"]["answer"]["status"], 200);
    assert_eq!((post(&late).await, system.backend.calls().len()), (200, 1));
    assert!(!process.log().contains("panicked"));
}

/// Posts a file as a new web visitor, on a connection that is open before `meanwhile` is called.
async fn upload_after(url: &str, meanwhile: impl FnOnce()) -> u16 {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let key = answer(client.post(format!("{url}/api/v1/chat/visitors"))).await.1["key"].take();
    meanwhile();
    let upload = client.post(format!("{url}/api/v1/chat/uploads")).bearer_auth(text(&key));
    answer(upload.json(&json!({"name": "list.txt", "data": "dGVh"}))).await.0
}

#[tokio::test]
async fn a_moment_without_file_descriptors_passes() {
    let system = Setup::shop(Layout::OneProcess).prepare().await;
    let (process, url) = serve_under(&system, &["env"]).await;
    assert_eq!(upload_after(&url, || limit(&process, Resource::NOFILE, Some(3))).await, 503);
    limit(&process, Resource::NOFILE, None);
    until_ready(&url).await;
    assert_eq!(upload_after(&url, || ()).await, 202);
    drop(process);
    system.start().await;
    assert_eq!(items(&system.get("/conversations").await["conversations"]).len(), 1);
    system.verify().await;
}

#[tokio::test]
async fn a_fault_that_does_not_pass_ends_the_process() {
    let system = Setup::shop(Layout::OneProcess).prepare().await;
    let (mut process, url) = serve_under(&system, &["env"]).await;
    std::fs::remove_dir(system.folder.path(".prusik/media")).unwrap();
    system.folder.write(".prusik/media", "no folder");
    assert_ne!(upload_after(&url, || ()).await, 202);
    assert_eq!(eventually("the process to end", async || process.status()).await.code(), Some(1));
    assert_has(&process.log(), "error: the data folder cannot be read or written");
}

#[tokio::test]
async fn a_corrupt_record_sets_one_conversation_aside() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let (unlucky, other) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Whatsapp).await);
    for visitor in [&unlucky, &other] {
        assert_eq!(visitor.ask("say First.").await, "First.");
        system.idle(&visitor.conversation().await).await;
    }
    let id = unlucky.conversation().await;
    system.kill_all();
    damage(&system, &id);
    system.start().await;

    let complaint = format!("event 1 of conversation {id} is damaged");
    let listed = system.run(&["conversations"]).await;
    assert_has(&(listed.out + &listed.err), &complaint);
    assert_has(&system.run(&["replay", "--verify"]).await.refused(), &complaint);
    // A status names its conversation, so it can never be handled.
    unlucky.deliver(&system.meta.sent()[0].status("delivered")).await;
    assert_has(&system.run(&["skipped"]).await.ok(), "parked");
    for visitor in [&unlucky, &other] {
        assert_eq!(visitor.ask("say Second.").await, "Second.");
    }
    assert_ne!(unlucky.conversation().await, id);
    let exported = system.json(&["contacts", "export", &id]).await;
    assert_has(&exported["conversations"][0]["error"].to_string(), &complaint);
    assert_eq!(exported["parked"][0]["input"]["type"], "status");
    system.json(&["contacts", "erase", &id]).await;
    system.verify().await;
}
