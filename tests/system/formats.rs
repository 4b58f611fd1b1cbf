//! Stores, journals, backups and exports of every released format still open whole. They are in `tests/formats/`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use prusik_stand_ins::meta::{Channel, PHONE_NUMBER_ID, Person};
use serde_json::{Value, json};

use crate::support::{Folder, Layout, Process, Setup, System, answer, assert_has, http, items, text, until};

on_both_buses!(a_day_in_format_1_opens_whole_and_carries_on, its_backup_restores_whole_and_repeats_nothing);

const EVENTS_OF_FORMAT_1: &str = "\
    amounts_allowed approval_requested approval_settled attachments_read call_accepted call_finished call_refused \
    call_started claimed closed configured confirm_refused discarded draft_passed draft_rejected echo_held \
    handoff_requested held_released links_marked model_answered model_asked model_failed model_told opened \
    outreach_refused prompted question_judged queued released resend_postponed restored send_ended send_failed \
    sign_in_code_issued sign_in_code_wrong sign_in_link_issued signed_in signed_out skipped staff_noted \
    staff_said_elsewhere status_held status_seen taken_over token_rejected turn_ended turn_started urls_allowed \
    urls_withheld visitor_acted visitor_said window_reopening";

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

/// `now` has all that `then` had. A later version may add fields.
#[track_caller]
fn assert_covers(now: &Value, then: &Value, at: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            for (name, then) in then {
                assert_covers(&now[name], then, &format!("{at}.{name}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_covers(now, then, &format!("{at}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "{at}"),
    }
}

async fn assert_whole(folder: &Folder, data: &str) {
    let json = async |args: &[&str]| folder.json(&[args, &["--data", data]].concat()).await;
    let contacts: Value = serde_json::from_slice(&std::fs::read(fixture("contacts.json")).unwrap()).unwrap();
    assert_eq!(items(&contacts).len(), 2);
    for then in items(&contacts) {
        let now = json(&["contacts", "export", text(&then["contact"])]).await;
        assert_covers(&now, then, "a contact");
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
    folder.write("store/format", "3\n");
    let before = folder.files("store");
    for command in ["conversations", "repair"] {
        assert_has(&folder.run(&[command, "--data", "store"]).await.refused(), "format 3");
    }
    assert!(folder.files("store") == before);
}

#[tokio::test]
async fn an_upgrade_that_was_cut_off_goes_on() {
    let folder = unpacked();
    assert_whole(&folder, "store").await;
    for has_mark in [true, false] {
        assert_eq!(folder.read("store/format"), "2\n");
        folder.write("store/format", "1\n");
        if !has_mark {
            std::fs::remove_file(folder.path("store/mark")).unwrap();
        }
        assert_whole(&folder, "store").await;
    }
    assert_eq!(folder.read("store/format"), "2\n");
}

#[tokio::test]
async fn a_damaged_store_of_format_1_is_refused_and_repaired() {
    for (name, at) in [("log/db", 9000), ("keys", 5), ("large", 100)] {
        let folder = unpacked();
        let mut bytes = std::fs::read(folder.path(&format!("store/{name}"))).unwrap();
        bytes[at] ^= 1;
        folder.write(&format!("store/{name}"), bytes);
        assert_has(&folder.run(&["replay", "--verify", "--data", "store"]).await.refused(), &format!("`{name}`"));
        assert_eq!(folder.read("store/format"), "1\n");
        assert_eq!(folder.json(&["repair", "--data", "store"]).await["whole"], false);
        assert!(!items(&folder.json(&["conversations", "--data", "store"]).await).is_empty());
    }
}

/// Stand-ins and NATS on the fixture of a whole day, with no engine yet, and what the build that wrote it showed.
async fn day(layout: Layout, made_in: Layout) -> (System, Value) {
    let system = Setup::new(layout).env("PRUSIK_SECRET_SHOP_KEY", "any").prepare().await;
    if let Some(nats) = &system.nats {
        nats.kill();
        std::fs::remove_dir_all(system.scratch.path("nats")).unwrap();
    }
    let archive = fixture(if made_in == Layout::OneProcess { "one-process.tar.gz" } else { "nats.tar.gz" });
    for (into, args) in [(&system.scratch, &[][..]), (&system.folder, &["--strip-components=1", "workspace"])] {
        let tar = Command::new("tar").arg("-xzf").arg(&archive).arg("-C").arg(into.path("")).args(args).status();
        assert!(tar.unwrap().success());
    }
    if let Some(nats) = &system.nats {
        nats.restart().await;
    }
    let shown = serde_json::from_str(&system.scratch.read("shown.json")).unwrap();
    (system, shown)
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().unwrap().iter()
}

fn conversations(shown: &Value) -> impl Iterator<Item = &Value> {
    entries(&shown["contacts"]).flat_map(|(_, contact)| items(&contact["conversations"]))
}

async fn assert_same_exports(system: &System, shown: &Value) {
    for (contact, then) in entries(&shown["contacts"]) {
        assert_covers(&system.json(&["contacts", "export", contact]).await, then, contact);
    }
}

async fn assert_shows_the_same(system: &System, shown: &Value) {
    for (path, then) in entries(&shown["api"]) {
        assert_covers(&system.get(path).await, then, path);
    }
    for (key, then) in entries(&shown["transcripts"]) {
        let request = http().get(format!("{}/api/v1/chat/messages", system.url("web"))).bearer_auth(key);
        assert_covers(&answer(request).await.1, then, "a web transcript");
    }
    assert_same_exports(system, shown).await;
}

/// A conversation at rest is not read until it gets an input, so each gets a note.
async fn assert_does_nothing(system: &System, shown: &Value) {
    for conversation in conversations(shown) {
        let id = text(&conversation["id"]);
        assert_eq!(system.post(&format!("/conversations/{id}/notes"), json!({"text": "Seen."})).await.0 / 100, 2);
        let doing = system.state(id).await["doing"].take();
        assert!(doing.is_null() || doing == shown["api"][format!("/conversations/{id}")]["doing"], "{id} is {doing}");
    }
    system.verify().await;
    let asked = system.model.requests().len() + system.model.moderations().len();
    assert_eq!((system.meta.attempts(), asked, system.backend.calls().len()), (0, 0, 0));
}

/// What waited for an answer gets it, and happens once.
async fn assert_carries_on(system: &System, waiting: &Value) {
    let (cards, window) = (items(&waiting["cards"]), &waiting["window"]);
    for card in cards {
        let (visitor, choice) = (text(&card["visitor"]), text(&card["approve"]));
        let status = match Channel::ALL.into_iter().find(|channel| card["channel"] == channel.name()) {
            Some(channel) => system.webhook(channel, &Person::new(channel, visitor).tap("Approve", choice)).await,
            None => {
                let request = http().post(format!("{}/api/v1/chat/messages", system.url("web"))).bearer_auth(visitor);
                answer(request.json(&json!({"id": "later", "text": "Approve", "choice": choice}))).await.0
            }
        };
        assert_eq!(status / 100, 2);
    }
    system.json(&["approvals", "approve", text(&waiting["request"])]).await;
    let mut paths: Vec<_> = system.backend.wait_for_calls(4).await.into_iter().map(|call| call.path).collect();
    paths.sort();
    assert_eq!(paths, ["/cancellations", "/cancellations", "/cancellations", "/refunds"]);

    let absent = text(&window["visitor"]);
    assert_eq!(system.webhook(Channel::Whatsapp, &Person::new(Channel::Whatsapp, absent).text("Yes?")).await, 200);
    let heard = || Vec::from_iter(system.meta.sent().into_iter().filter(|sent| sent.to == absent).map(|s| s.text));
    until("the parts that waited", async || heard().len() >= items(&window["parts"]).len()).await;
    assert_eq!(json!(heard()), window["parts"]);
    system.verify().await;
}

async fn a_day_in_format_1_opens_whole_and_carries_on(layout: Layout) {
    let (system, shown) = day(layout, layout).await;
    let records = conversations(&shown).flat_map(|conversation| items(&conversation["records"]));
    let types: BTreeSet<_> = records.flat_map(|record| items(&record["events"])).map(|e| text(&e["type"])).collect();
    assert_eq!(types, EVENTS_OF_FORMAT_1.split(' ').collect());

    system.start().await;
    assert_shows_the_same(&system, &shown).await;
    assert_does_nothing(&system, &shown).await;
    assert_carries_on(&system, &shown["waiting"]).await;
}

#[tokio::test]
async fn conversations_of_format_1_stay_on_their_number_when_another_is_added() {
    const ADDED: &str = "770000000000012";
    let (mut system, shown) = day(Layout::OneProcess, Layout::OneProcess).await;
    system.meta.add_account(Channel::Whatsapp, ADDED);
    for numbers in [[PHONE_NUMBER_ID, ADDED], [ADDED, PHONE_NUMBER_ID]] {
        system.kill_all();
        system.folder.env.insert("PRUSIK_WHATSAPP_PHONE_NUMBER_ID".into(), numbers.join(","));
        system.start().await;
        let listed = async |filter, value| system.json(&["conversations", filter, value]).await;
        let all = listed("--channel", "whatsapp").await;
        assert!(!items(&all).is_empty());
        until("their account", async || items(&listed("--account", PHONE_NUMBER_ID).await).len() == items(&all).len())
            .await;
        assert_eq!(listed("--account", ADDED).await, json!([]));
    }
    assert_carries_on(&system, &shown["waiting"]).await;
    assert!(system.meta.sent().iter().all(|sent| sent.from != ADDED));
}

#[tokio::test]
async fn a_journal_of_format_1_fills_an_empty_folder() {
    let (system, shown) = day(Layout::SixProcesses, Layout::SixProcesses).await;
    std::fs::remove_dir_all(system.folder.path(".prusik")).unwrap();
    system.start().await;
    assert_shows_the_same(&system, &shown).await;
    assert_does_nothing(&system, &shown).await;
}

#[tokio::test]
async fn a_cluster_of_format_1_is_whole_after_its_upgrade_was_killed_at_each_step() {
    let (system, shown) = day(Layout::SixProcesses, Layout::SixProcesses).await;
    let (nats, log) = (system.nats.as_ref().unwrap(), system.scratch.path("killed.log"));
    let orchestrator =
        || Process::spawn(system.command(&["serve", "orchestrator", "--nats", &nats.url()]), log.clone());
    for step in ["is now in format", "taking partitions up", "is listening on"] {
        orchestrator().unwrap().announced(step).await.unwrap();
    }
    // Each of these starts gets further into the first snapshots, which move the keys out of the journal.
    system.start().await;
    system.json(&["contacts", "opt-in", "+447700900777"]).await;
    system.json(&["contacts", "erase", "+447700900777"]).await;
    for objects in [1, 6, 12] {
        let stored = async || nats.stream("OBJ_prusik-tern-tea-kept").await.cached_info().state.last_sequence;
        until("more snapshots", async || stored().await >= 2 * objects).await;
        system.restart("orchestrator").await;
    }
    crate::journal::trim(&system).await;
    system.kill_all();
    std::fs::remove_dir_all(system.folder.path(".prusik")).unwrap();
    system.start().await;
    assert_shows_the_same(&system, &shown).await;
    assert_does_nothing(&system, &shown).await;
}

#[tokio::test]
async fn a_journal_of_format_1_is_trimmed_and_its_snapshots_fill_an_empty_folder() {
    let (system, shown) = day(Layout::SixProcesses, Layout::SixProcesses).await;
    system.start().await;
    crate::journal::trim(&system).await;
    system.kill_all();
    std::fs::remove_dir_all(system.folder.path(".prusik")).unwrap();
    system.start().await;
    assert_shows_the_same(&system, &shown).await;
    assert_does_nothing(&system, &shown).await;
}

async fn its_backup_restores_whole_and_repeats_nothing(layout: Layout) {
    let (system, shown) = day(layout, Layout::OneProcess).await;
    std::fs::remove_dir_all(system.folder.path(".prusik")).unwrap();
    system.run(&["restore", &system.scratch.path("shop.backup").display().to_string()]).await.ok();
    assert_same_exports(&system, &shown).await;
    system.start().await;
    assert_does_nothing(&system, &shown).await;
}

#[tokio::test]
async fn exports_of_format_1_replay() {
    let (system, shown) = day(Layout::OneProcess, Layout::OneProcess).await;
    for conversation in conversations(&shown) {
        let file = system.scratch.path(&format!("exports/{}.jsonl", text(&conversation["id"])));
        let file = file.display().to_string();
        assert_eq!(system.json(&["replay", "--file", &file, "--verify"]).await["ok"], true);
        assert_has(&system.run(&["replay", "--file", &file]).await.ok(), text(&conversation["id"]));
    }
}
