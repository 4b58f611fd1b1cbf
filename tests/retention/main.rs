//! Under steady traffic with retention on, disk use levels off. The engine's clock is shifted through ten periods.
//!
//! `RETENTION_CONVERSATIONS` sets the traffic of each half period, and `PRUSIK_BIN` names another build.
#![cfg(test)]

#[path = "../system/support/mod.rs"]
pub mod support;

use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use futures::{StreamExt, stream};
use prusik_stand_ins::meta::{Channel, Person, webhooks};
use prusik_stand_ins::model::Reply;
use serde_json::json;

use crate::support::{Folder, Layout, Setup, System, eventually, until};

const PERIODS: u64 = 10;
/// Half a period, and a little more.
const STEP_DAYS: u64 = 16;
const TURNS: usize = 5;
const AT_ONCE: usize = 20;
/// sled and NATS take and free space in blocks of several megabytes.
const SLACK_BYTES: u64 = 8 << 20;
const SHIFTED: [&str; 3] = ["whatsapp", "delivery", "orchestrator"];

/// What the files take on disk, holes left out.
fn disk_bytes(folder: &Folder, name: &str) -> u64 {
    folder.files(name).iter().filter_map(|(path, _)| path.metadata().ok()).map(|file| file.blocks() * 512).sum()
}

/// Of the length of a message or a reply, and as hard to compress.
fn words(count: usize) -> String {
    let word = |_| String::from_iter(uuid::Uuid::new_v4().as_bytes()[..4].iter().map(|it| char::from(b'a' + it % 26)));
    Vec::from_iter((0..count).map(word)).join(" ")
}

/// Each turn has a tool call, a reply and two statuses.
async fn converse(system: &System, phone: String, ahead: Duration) {
    let post = async |body| {
        let body = webhooks::ahead(body, ahead);
        until("a webhook to be taken", async || system.webhook(Channel::Whatsapp, &body).await == 200).await;
    };
    for turn in 0..TURNS {
        post(Person::new(Channel::Whatsapp, &phone).text(&words(12))).await;
        let sent = eventually("a reply", async || system.meta.sent_to(&phone).into_iter().nth(turn)).await;
        post(sent.status("delivered")).await;
        post(sent.status("read")).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn disk_use_levels_off_over_ten_retention_periods() {
    let count: u64 = std::env::var("RETENTION_CONVERSATIONS").map_or(300, |count| count.parse().expect("a number"));
    let setup = Setup::shop(Layout::SixProcesses).env("PRUSIK_RETENTION_DAYS", "30").model(|asked| {
        let find = || Reply::call("find_order", json!({"order": "T-100", "email": "ines@mail.example"}));
        asked.last_result().map_or_else(find, |_| Reply::text(words(40)))
    });
    let mut system = setup.prepare().await;
    system.start_roles(&["console"]).await;

    let mut sizes = Vec::new();
    for step in 0..2 * PERIODS {
        system.set_clock_ahead(Duration::from_secs(step * STEP_DAYS * 86_400));
        let nats = system.nats.as_ref().unwrap();
        let journal = async || nats.stream("prusik-tern-tea-journal").await.cached_info().state.clone();
        let before = if step < 2 { None } else { Some(journal().await.last_sequence) };
        system.start_roles(&SHIFTED).await;
        until("the oldest to be erased, and the journal trimmed", async || {
            let left = system.get("/overview").await["totals"]["conversations"].as_u64();
            left == Some(count * step.min(1)) && Some(journal().await.first_sequence) > before
        })
        .await;
        let snapshots = nats.stream("OBJ_prusik-tern-tea-kept").await.cached_info().state.bytes;
        let (ahead, trimmed) = (Duration::from_secs(step * STEP_DAYS * 86_400), journal().await.bytes);
        let phones = stream::iter((0..count).map(|number| format!("4477{:08}", step * count + number)));
        phones.for_each_concurrent(AT_ONCE, |phone| converse(&system, phone, ahead)).await;
        for role in SHIFTED.into_iter().rev() {
            system.terminate(role).await;
        }

        let (in_nats, folder) = (disk_bytes(&system.scratch, "nats"), &system.folder);
        let [log, keys, views] = [".prusik/log", ".prusik/keys", ".prusik/views"].map(|name| disk_bytes(folder, name));
        let per_turn = |bytes: u64| bytes / (count * TURNS as u64);
        let [journalled, kept] = [journal().await.bytes.saturating_sub(trimmed), snapshots].map(per_turn);
        println!(
            "day {}: NATS {in_nats}, log {log}, keys {keys}, views {views}; a turn: journal {journalled}, snapshot {kept}",
            step * STEP_DAYS
        );
        sizes.push([in_nats, log, keys + views, snapshots]);
    }

    // Without retention, the last periods would take three times what the first three do.
    let (early, late) = sizes.split_at(6);
    for (index, (name, slack)) in
        [("NATS", SLACK_BYTES), ("log", SLACK_BYTES), ("keys and views", 1 << 20), ("snapshots", 0)]
            .into_iter()
            .enumerate()
    {
        let most = |sizes: &[[u64; 4]]| sizes.iter().map(|size| size[index]).max().unwrap();
        assert!(most(late) <= most(early) * 5 / 4 + slack, "{name} grew: {sizes:?}");
    }
}
