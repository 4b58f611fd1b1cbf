//! A disk that is full, and a record that is corrupt.

use std::process::Command;

use prusik_log::Change;
use prusik_stand_ins::meta::{self, Channel};
use serde_json::json;

use crate::erasure::open_store;
use crate::support::{Layout, Process, Setup, System, Via, answer, assert_has, http};

/// Overwrites a conversation's first record. Every process must have stopped.
pub fn damage(system: &System, conversation: &str) {
    let place = [b"r", conversation.as_bytes(), &1_u64.to_be_bytes()].concat();
    open_store(system, ".prusik").apply(vec![Change::Put(place.into(), b"\x01\0rotten".to_vec().into())]).unwrap();
}

/// A limit on the size of files makes writes fail as a full disk does, and needs no privilege.
fn with_small_disk(plain: &Command) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", "trap '' XFSZ; ulimit -f 1024; exec \"$@\"", "sh"]).arg(plain.get_program());
    command.args(plain.get_args()).current_dir(plain.get_current_dir().unwrap()).env_clear();
    command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

#[tokio::test]
async fn on_a_full_disk_nothing_more_is_acknowledged_and_a_restart_recovers() {
    // The disk may fill between a send and its record, and the default wait to send again is a minute.
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_RESEND_AFTER_MS", "100").prepare().await;
    let command = with_small_disk(&system.command(&["serve"]));
    let mut process = Process::spawn(command, system.scratch.path("small.log")).unwrap();
    let url = process.announced("is listening on").await.unwrap();
    let visitor = system.visitor(Via::Whatsapp).await;
    let mut acknowledged = Vec::new();
    let refused = loop {
        assert!(acknowledged.len() < 2000, "the disk never filled");
        let text: String = (0..90).map(|_| uuid::Uuid::new_v4().simple().to_string()).collect();
        let message = visitor.compose(&text, None);
        match meta::post(&url, Channel::Whatsapp, &message).await {
            200 => acknowledged.push(text),
            status => break (status, message, text),
        }
    };
    assert_eq!((refused.0, acknowledged.is_empty()), (503, false));
    assert_eq!(meta::post(&url, Channel::Whatsapp, &visitor.compose("Short", None)).await, 503);
    let (status, body) = answer(http().get(format!("{url}/readyz"))).await;
    assert_eq!(status, 503);
    assert_has(&body.to_string(), "free space");
    assert_has(&process.log(), "nothing more is acknowledged");

    drop(process);
    system.start().await;
    visitor.deliver(&refused.1).await;
    let said = json!(visitor.events("visitor_said").await).to_string();
    assert!(acknowledged.iter().chain([&refused.2]).all(|text| said.matches(text).count() == 1));
    system.idle(&visitor.conversation().await).await;
    system.verify().await;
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
