//! Stores and backups of every released format still open whole. `tests/formats/make` wrote them.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Folder, assert_has, items, text};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/formats/1").join(name)
}

/// Its data folder is `store`, with its own master key.
fn unpacked() -> Folder {
    let folder = Folder::default();
    let tar = Command::new("tar").arg("-xzf").arg(fixture("store.tar.gz")).arg("-C").arg(folder.path("")).status();
    assert!(tar.unwrap().success());
    folder
}

/// Whether `now` has all that `then` had. A later version may add fields.
fn covers(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => then.iter().all(|(name, value)| covers(&now[name], value)),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| covers(now, then))
        }
        _ => now == then,
    }
}

async fn assert_whole(folder: &Folder, data: &str) {
    let json = async |args: &[&str]| folder.json(&[args, &["--data", data]].concat()).await;
    let contacts: Value = serde_json::from_slice(&std::fs::read(fixture("contacts.json")).unwrap()).unwrap();
    assert_eq!(items(&contacts).len(), 2);
    for then in items(&contacts) {
        let now = json(&["contacts", "export", text(&then["contact"])]).await;
        assert!(covers(&now, then), "{now}");
    }
    let report = json(&["replay", "--verify"]).await;
    assert_eq!((&report["ok"], &report["differences"]), (&json!(true), &json!([])), "{report}");
    assert_has(&json(&["secrets", "list"]).await.to_string(), "FIXTURE_KEY");
    assert_has(&json(&["staff", "list"]).await.to_string(), "sam");
    assert_has(&json(&["send", "list"]).await.to_string(), "Your order is ready.");
}

#[tokio::test]
async fn a_store_of_format_1_opens_whole() {
    assert_whole(&unpacked(), "store").await;
}

#[tokio::test]
async fn a_backup_of_format_1_restores_whole() {
    let (folder, backup) = (unpacked(), fixture("store.backup").display().to_string());
    folder.run(&["restore", &backup, "--data", "restored", "--key-file", "store/master.key"]).await.ok();
    assert_whole(&folder, "restored").await;
}

#[tokio::test]
async fn a_store_of_a_newer_format_is_refused_untouched() {
    let folder = unpacked();
    folder.write("store/format", "2\n");
    let before = folder.files("store");
    assert_has(&folder.run(&["conversations", "--data", "store"]).await.refused(), "format 2");
    assert!(folder.files("store") == before);
}
