//! A stored version is data that was accepted once, and versions share their files.

use std::collections::BTreeMap;

use prusik_identity::SealingKey;
use prusik_store::{Store, Table};
use prusik_workspace::Source;
use reqwest::Method;
use serde_json::json;

use crate::support::{Layout, MASTER_KEY, Setup, System, Via, answer, assert_has, shop, text};

/// The store of a system that is not running.
pub fn store(system: &System) -> Store {
    Store::open(&system.folder.path(".prusik"), SealingKey::from_base64(MASTER_KEY).unwrap()).unwrap()
}

/// Stores the folder unchecked, in the shape of format 1, as if a release with other rules had published it.
fn publish_as_an_earlier_release(system: &System) -> String {
    let source = Source::read(&system.folder.path("")).unwrap();
    let (log, version) = (store(system), source.version());
    let mut transaction = log.begin();
    transaction.insert(Table::Versions, &version, &source).unwrap();
    let pointers = json!({"live": version, "preview": version, "earlier": [], "edit": null, "releases": 1});
    transaction.insert(Table::Releases, "pointers", &pointers).unwrap();
    transaction.commit().unwrap();
    version
}

async fn verify_with_export(system: &System, conversation: &str) {
    system.scratch.write("old.jsonl", system.run(&["export", conversation]).await.ok());
    system.scratch.run(&["replay", "--verify", "--file", "old.jsonl"]).await.ok();
    system.verify().await;
}

#[tokio::test]
async fn a_version_that_todays_lints_refuse_starts_replays_and_can_be_rolled_back_to() {
    let setup = Setup::shop(Layout::OneProcess).edit("tools/find_order.yml", "timeout: 30", "timeout: 45");
    let setup = setup.manifest("widget: {accent_color: teal}").edit("prusik.yml", "{}", "{return_after: 400d}");
    let system = setup.prepare().await;
    assert_has(&system.run(&["serve"]).await.refused(), "at most 30");
    let old = publish_as_an_earlier_release(&system);

    system.start().await;
    assert_has(&system.logs(), "at most 30");
    let visitor = system.visitor(Via::Web).await;
    assert_has(&visitor.ask(shop::FIND).await, shop::TRACKING_URL);
    assert_has(&system.run(&["push"]).await.refused(), "at most 30");
    let files = system.get("/versions/live/files").await;
    assert_eq!(system.post("/versions/push", json!({"files": files, "cases": {}})).await.0, 400);
    let edit = system.api(Method::PUT, "/description").json(&json!({"text": "Loose tea."}));
    assert_eq!(answer(edit).await.1["action"], "edit");

    shop::FILES.into_iter().for_each(|(name, text)| system.folder.write(name, text));
    system.run(&["push", "--overwrite-description"]).await.ok();
    system.run(&["publish"]).await.ok();
    system.restart("orchestrator").await;
    system.run(&["rollback"]).await.ok();
    assert_eq!(system.json(&["rollback"]).await["version"], old);
    assert_has(&visitor.ask(shop::FIND).await, shop::TRACKING_URL);
    system.run(&["flags", "add", &visitor.conversation().await, "Shorter"]).await.ok();
    verify_with_export(&system, &visitor.conversation().await).await;
}

async fn vatio_shop() -> System {
    let setup = Setup::shop(Layout::OneProcess);
    let keys = "effect: write\napproval:\n  by: visitor\n  summary: Cancel order {order}\n";
    let system = setup.edit("tools/cancel_order.yml", keys, "").prepare().await;
    std::fs::rename(system.folder.path("prusik.yml"), system.folder.path("vatio.yml")).unwrap();
    system
}

#[tokio::test]
async fn under_vatio_yml_a_post_with_no_effect_waits_for_the_visitor() {
    let system = vatio_shop().await;
    system.start().await;
    let visitor = system.visitor(Via::Web).await;
    visitor.say(shop::CANCEL).await;
    visitor.hear().await;
    assert_eq!(system.backend.calls().len(), 0);
    visitor.forget();
    visitor.tap(&visitor.card().await.1.approve).await;
    system.backend.wait_for_calls(1).await;
    assert_has(&system.run(&["check"]).await.ok(), "If it only looks something up, add `effect: read`");
    system.verify().await;
}

#[tokio::test]
async fn a_stored_vatio_version_keeps_its_meaning_until_the_same_folder_is_published() {
    let system = vatio_shop().await;
    let old = publish_as_an_earlier_release(&system);
    system.start().await;
    let runs_at_once = async || {
        let (visitor, before) = (system.visitor(Via::Web).await, system.backend.calls().len());
        visitor.say(shop::CANCEL).await;
        visitor.hear().await;
        (system.backend.calls().len() > before, visitor.conversation().await)
    };
    let (ran, conversation) = runs_at_once().await;
    assert!(ran);

    let status = system.json(&["status"]).await;
    assert_eq!(status["unpushed"], json!([{"path": "tools/cancel_order.yml", "change": "changed"}]));
    assert_has(&system.run(&["diff"]).await.ok(), "+effect: write");
    let new = system.json(&["push"]).await["version"].take();
    assert!(new == status["folder"] && new != old);
    assert_eq!(system.json(&["status"]).await["unpushed"], json!([]));
    system.run(&["publish"]).await.ok();
    system.restart("orchestrator").await;
    assert!(!runs_at_once().await.0);
    system.run(&["rollback"]).await.ok();
    assert!(runs_at_once().await.0);
    verify_with_export(&system, &conversation).await;
}

/// Letters that do not compress.
fn noise(seed: u64, bytes: usize) -> String {
    let states = std::iter::successors(Some(seed + 1), |state| Some(state.wrapping_mul(6364136223846793005) ^ 1));
    states.skip(2).take(bytes).map(|state| char::from(b'a' + (state >> 40) as u8 % 26)).collect()
}

async fn an_edit_stores_only_the_file_that_changed(layout: Layout) {
    const PAGE_BYTES: usize = 128 * 1024;
    let page = |setup: Setup, n: u64| setup.file(&format!("kb/help/{n}.md"), noise(2 * n, PAGE_BYTES));
    let system = (0..7).fold(Setup::shop(layout), page).start().await;
    let stored = || std::fs::metadata(system.folder.path(".prusik/large")).unwrap().len() as usize;
    system.run(&["publish"]).await.ok();
    let (before, mut versions) = (stored(), BTreeMap::new());
    for edit in 0..5 {
        let page = format!("# Opening {edit}\n\n{}", noise(100 + 2 * edit, PAGE_BYTES));
        system.folder.write("kb/help/0.md", &page);
        versions.insert(text(&system.json(&["push"]).await["version"]).to_owned(), page);
    }
    assert!((4 * PAGE_BYTES..6 * PAGE_BYTES).contains(&(stored() - before)), "{} bytes", stored() - before);

    system.kill_all();
    (0..7).for_each(|n| std::fs::remove_file(system.folder.path(&format!("kb/help/{n}.md"))).unwrap());
    system.start().await;
    for (version, page) in versions {
        let files = system.get(&format!("/versions/{version}/files")).await;
        assert!(files["kb/help/0.md"] == page && files["kb/help/6.md"] == noise(12, PAGE_BYTES));
    }
}

on_both_buses!(an_edit_stores_only_the_file_that_changed);
