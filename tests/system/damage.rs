//! Damage to a data folder is refused by name, and a repair goes on with what is left and repeats nothing.
//! The log's own tests harm every file at many more positions.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::backup::{photo, upload};
use crate::support::{Layout, Process, Setup, System, Via, Visitor, assert_has, items, shop, text};

type Files = Vec<(PathBuf, Vec<u8>)>;
type Harm = fn(&mut Vec<u8>);

/// Each has been answered. Gives the webhooks too.
async fn customers(system: &System, count: usize) -> Vec<(Visitor<'_>, Value)> {
    let mut all = Vec::new();
    for number in 0..count {
        let visitor = system.visitor(Via::Whatsapp).await;
        // Every other one does not compress, and makes a large value.
        let noise: String = (0..number % 2 * 160).map(|_| uuid::Uuid::new_v4().to_string()).collect();
        let message = visitor.compose(&format!("{noise}\nsay Welcome."), None);
        visitor.deliver(&message).await;
        assert_eq!(visitor.hear().await.text, "Welcome.");
        visitor.rest().await;
        all.push((visitor, message));
    }
    all
}

fn put_back(system: &System, files: &Files) {
    std::fs::remove_dir_all(system.folder.path(".prusik")).unwrap();
    files.iter().for_each(|(path, bytes)| system.folder.write(path.to_str().unwrap(), bytes));
}

/// `harm` gets the file's bytes without the zeros at its end.
fn harm(system: &System, name: &str, harm: Harm) {
    let path = system.folder.path(&format!(".prusik/{name}"));
    let mut bytes = std::fs::read(&path).unwrap();
    bytes.truncate(bytes.iter().rposition(|byte| *byte != 0).unwrap() + 1);
    harm(&mut bytes);
    std::fs::write(path, bytes).unwrap();
}

fn halve(bytes: &mut Vec<u8>) {
    bytes.truncate(bytes.len() / 2);
}

/// In a hundred places, since one may hit only what has been written again since.
fn flip(bytes: &mut [u8]) {
    let step = bytes.len().div_ceil(200);
    let middle = bytes.len() / 2;
    bytes[middle..].iter_mut().step_by(step).for_each(|byte| *byte ^= 4);
}

async fn assert_refused(system: &System, named: &str) {
    for command in [&["serve"][..], &["replay", "--verify"], &["backup", "shop.backup"], &["conversations"], &["serve"]]
    {
        let refusal = system.run(command).await.refused();
        assert!(refusal.contains(named) && refusal.contains("prusik repair"), "{command:?}: {refusal}");
        assert!(!refusal.contains("panicked"), "{refusal}");
    }
    assert!(!system.folder.path("shop.backup").exists());
}

#[tokio::test]
async fn damage_is_refused_by_name_and_after_a_repair_nothing_is_repeated() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let customers = customers(&system, 6).await;
    let writer = system.visitor(Via::Whatsapp).await;
    writer.say(shop::CANCEL).await;
    let tap = writer.compose("Approve", Some(&writer.card().await.1.approve));
    writer.deliver(&tap).await;
    writer.hear().await;
    writer.rest().await;
    system.kill_all();
    let sound = system.folder.files(".prusik");

    let harms: [(&str, Harm); 9] = [
        ("log/wal", |bytes| flip(bytes)),
        ("log/wal", halve),
        ("log/wal", |bytes| bytes.truncate(bytes.len() - 2500)),
        ("log/db", halve),
        ("log/db", Vec::clear),
        ("keys", halve),
        ("large", halve),
        ("large", |bytes| flip(bytes)),
        ("mark", Vec::clear),
    ];
    for (name, how) in harms {
        put_back(&system, &sound);
        harm(&system, name, how);
        assert_refused(&system, &format!("`{name}`")).await;
        let done = || (system.meta.attempts(), system.model.requests().len(), system.backend.calls().len());
        let (before, repaired) = (done(), system.json(&["repair"]).await);
        assert_eq!(repaired["whole"], false, "{name}: {repaired}");
        system.start().await;
        let left = system.get("/conversations").await["conversations"].take();
        assert_eq!(repaired["conversations"], items(&left).len(), "{name}: {repaired}");
        assert_eq!(repaired["missing"]["conversations"], 7 - items(&left).len(), "{name}: {repaired}");

        // Meta sends everything again.
        for (visitor, message) in customers.iter().map(|(visitor, message)| (visitor, message)).chain([(&writer, &tap)])
        {
            visitor.deliver(message).await;
        }
        for conversation in items(&system.get("/conversations").await["conversations"]) {
            system.idle(text(&conversation["id"])).await;
        }
        assert_eq!(done(), before, "{name}: {repaired}");
        for (visitor, _) in [&customers[0], &customers[5]] {
            assert_eq!(visitor.ask("say Still here.").await, "Still here.");
            visitor.rest().await;
        }
        system.verify().await;
        system.kill_all();
    }
}

#[tokio::test]
async fn a_folder_that_has_lost_its_log_is_no_blank_store() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    customers(&system, 1).await;
    system.kill_all();
    std::fs::remove_dir_all(system.folder.path(".prusik/log")).unwrap();
    assert_refused(&system, "`log/db` is missing").await;
    assert_has(&system.run(&["repair"]).await.ok(), "named here or not: 1 conversation,");
    assert_has(&system.run(&["repair"]).await.ok(), "Nothing is lost");
}

#[tokio::test]
async fn after_keys_has_lost_its_tail_erasing_one_person_harms_no_other() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let earlier = customers(&system, 2).await;
    let lost = earlier[1].0.conversation().await;
    system.kill_all();
    harm(&system, "keys", |bytes| bytes.truncate(60));
    assert_refused(&system, "`keys` is cut short").await;
    assert_eq!(system.json(&["repair"]).await["lost_conversations"], json!([lost]));

    system.start().await;
    let later = customers(&system, 1).await;
    // Staff learn that what they had arranged with this person is gone.
    earlier[1].0.ask("say Welcome back.").await;
    assert_eq!(system.needing_a_person().await, [(earlier[1].0.conversation().await, json!(["lost_history"]))]);
    system.json(&["contacts", "erase", &earlier[1].0.id]).await;
    for (visitor, _) in [&earlier[0], &later[0]] {
        assert_eq!(visitor.events("visitor_said").await.len(), 1);
    }
    system.verify().await;
}

#[tokio::test]
async fn a_backup_names_damage_that_came_while_serving() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    upload(&system.visitor(Via::Web).await, &photo()[..2000]).await;
    let (file, _) = system.folder.files(".prusik/media").remove(0);
    std::fs::remove_file(&file).unwrap();
    let name = file.strip_prefix(system.folder.path(".prusik")).unwrap().display().to_string();
    assert_has(&system.run(&["backup", "shop.backup"]).await.refused(), &name);
    assert!(!system.folder.path("shop.backup").exists());
    system.kill_all();
    assert_eq!(system.json(&["repair"]).await["lost_files"], json!([name]));
    system.run(&["backup", "shop.backup"]).await.ok();
}

#[tokio::test]
async fn a_live_version_that_is_lost_gives_way_to_the_folder() {
    let noise: String = (0..400).map(|_| uuid::Uuid::new_v4().to_string() + " ").collect();
    let system = Setup::shop(Layout::OneProcess).file("kb/help/codes.md", noise).start().await;
    system.json(&["push"]).await;
    system.json(&["publish"]).await;
    system.kill_all();
    system.folder.write("kb/help/codes.md", "# Codes\n\nThere are none.\n");
    harm(&system, "large", Vec::clear);
    assert_has(&system.run(&["repair"]).await.ok(), "live follows the workspace folder");
    system.start().await;
    customers(&system, 1).await;
    system.verify().await;
}

#[tokio::test]
async fn a_repaired_replica_gets_everything_back_from_the_journal() {
    let system = Setup::shop(Layout::SixProcesses).start().await;
    let customers = customers(&system, 4).await;
    let export = async || {
        let exports =
            customers.iter().map(async |(visitor, _)| system.json(&["contacts", "export", &visitor.id]).await);
        futures::future::join_all(exports).await
    };
    let before = export().await;
    for (name, how) in [("log/db", Vec::clear as Harm), ("keys", halve)] {
        system.terminate("orchestrator").await;
        harm(&system, name, how);
        let serve = system.command(&["serve", "orchestrator", "--nats", &system.nats.as_ref().unwrap().url()]);
        let mut refused = Process::spawn(serve, system.scratch.path("refused.log")).unwrap();
        assert_has(&refused.announced("is listening on").await.unwrap_err(), &format!("`{name}`"));
        assert_eq!(system.json(&["repair"]).await["refill"], true);
        system.start().await;
        assert_eq!(export().await, before);
    }
    assert_eq!(system.meta.sent().len(), 4);
    assert_eq!(customers[3].0.ask("say Again.").await, "Again.");
    system.verify().await;
}
