//! Writes a format's fixtures: a day in a shop, in one process and over NATS. Run it through `tests/formats/make`.
//!
//! Each archive holds `workspace/` with its data folder, and `shown.json`: what the build showed. That of one process
//! adds `shop.backup` and `exports/`, and the other JetStream's store in `nats/`. The keys are the system tests'.
#![cfg(test)]

mod day;
#[macro_use]
#[path = "../system/support/mod.rs"]
pub mod support;

use std::path::Path;
use std::process::Command;

use serde_json::{Map, Value, json};

use crate::support::{Layout, ROLES, System, Visitor, items, text};

on_both_buses!(write_fixture);

async fn write_fixture(layout: Layout) {
    let mut system = day::setup(layout).start().await;
    let earlier = day::before_a_restore(&system).await;
    system.folder.env.insert("PRUSIK_GUARDRAIL_API".into(), "moderations".into());
    system.start().await;
    let (readers, waiting) = day::live(&system, &earlier).await;
    save_what_is_shown(&system, &readers, waiting).await;
    system.run(&["backup", &system.scratch.path("shop.backup").display().to_string()]).await.ok();
    system.verify().await;

    for role in if layout == Layout::OneProcess { &ROLES[..1] } else { &ROLES[..] } {
        system.terminate(role).await;
    }
    system.nats.iter().for_each(|nats| nats.kill());
    pack(&system);
}

/// `readers` are web visitors who have not signed in.
async fn save_what_is_shown(system: &System, readers: &[Visitor<'_>], waiting: Value) {
    let lists = ["/conversations", "/conversations?env=preview", "/approvals", "/messages/scheduled", "/flags"];
    let mut paths = Vec::from_iter(lists.into_iter().chain(["/skipped", "/secrets", "/staff"]).map(String::from));
    let mut contacts = Map::new();
    for list in &lists[..2] {
        for listed in items(&system.get(list).await["conversations"]) {
            let (id, contact) = (text(&listed["id"]), text(&listed["contact"]));
            paths.extend([format!("/conversations/{id}"), format!("/conversations/{id}/thread")]);
            system.scratch.write(&format!("exports/{id}.jsonl"), system.run(&["export", id]).await.ok());
            contacts.insert(contact.into(), system.json(&["contacts", "export", contact]).await);
        }
    }
    let (mut api, mut transcripts) = (Map::new(), Map::new());
    for path in paths {
        api.insert(path.clone(), system.get(&path).await);
    }
    for reader in readers {
        transcripts.insert(reader.id.clone(), reader.transcript().await);
    }
    let shown = json!({"api": api, "contacts": contacts, "transcripts": transcripts, "waiting": waiting});
    system.scratch.write("shown.json", shown.to_string());
}

fn pack(system: &System) {
    for (path, bytes) in system.folder.files("") {
        let name = path.strip_prefix(system.folder.path("")).unwrap().display().to_string();
        if ![".prusik/console.url", ".prusik/terminal"].iter().any(|local| name.starts_with(local)) {
            system.scratch.write(&format!("workspace/{name}"), bytes);
        }
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/formats");
    let folder = folder.join(system.folder.read(".prusik/format").trim());
    let archive = folder.join(if system.nats.is_some() { "nats.tar.gz" } else { "one-process.tar.gz" });
    assert!(!archive.exists(), "{} exists, and a fixture is written only once", archive.display());
    std::fs::create_dir_all(folder).unwrap();
    let mut tar = Command::new("tar");
    tar.args(["--owner=0", "--group=0", "--numeric-owner", "--sort=name", "--mtime=@0", "-czf"]).arg(archive);
    tar.arg("-C").arg(system.scratch.path("")).args(["workspace", "shown.json"]);
    assert!(
        tar.args(if system.nats.is_some() { &["nats"][..] } else { &["shop.backup", "exports"] })
            .status()
            .unwrap()
            .success()
    );
}
