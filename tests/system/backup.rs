//! A backup is consistent while serving, restores whole or not at all, and repeats nothing.

use base64::prelude::{BASE64_STANDARD, Engine};
use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::meta::Fault;
use prusik_stand_ins::model::Asked;
use reqwest::Method;
use serde_json::json;

use crate::support::{
    Folder, Layout, Process, Ran, Setup, System, Via, Visitor, answer, assert_has, items, shop, text, until,
};

on_both_buses!(a_restore_brings_back_conversations_and_files_and_repeats_nothing);

/// A PNG's signature, and more than one piece of a backup.
pub fn photo() -> Vec<u8> {
    b"\x89PNG\r\n\x1a\n".iter().copied().chain((0..600_000).map(|index: u32| (index % 251) as u8)).collect()
}

pub async fn upload(visitor: &Visitor<'_>, bytes: &[u8]) {
    let file = json!({"name": "from-home", "mime": "image/png", "data": BASE64_STANDARD.encode(bytes)});
    assert_eq!(answer(visitor.request(Method::POST, "uploads").json(&file)).await.0, 202);
    visitor.hear().await;
}

/// Loses the data folder and NATS's store, and starts again from the backup.
async fn start_from(system: &System, backup: &str) {
    system.kill_all();
    std::fs::remove_dir_all(system.folder.path(".prusik")).unwrap();
    if let Some(nats) = &system.nats {
        nats.kill();
        std::fs::remove_dir_all(system.scratch.path("nats")).unwrap();
        nats.restart().await;
    }
    system.run(&["restore", backup]).await.ok();
    system.start().await;
}

async fn a_restore_brings_back_conversations_and_files_and_repeats_nothing(layout: Layout) {
    let gate = Gate::new();
    let (for_model, for_backend) = (gate.clone(), gate.clone());
    let model = move |asked: &Asked| match asked.last_text().ends_with("Slowly.") {
        true => shop::puppet(asked).after(for_model.clone()),
        false => shop::puppet(asked),
    };
    let setup = Setup::shop(layout).model(model).backend(move |call| shop::backend(call).after(for_backend.clone()));
    let system = setup.start().await;
    let [quiet, deciding, writing] =
        [system.visitor(Via::Web).await, system.visitor(Via::Web).await, system.visitor(Via::Web).await];
    let [thinking, sending] = [system.visitor(Via::Whatsapp).await, system.visitor(Via::Whatsapp).await];
    upload(&quiet, &photo()).await;
    deciding.say(shop::CANCEL).await;
    let card = deciding.card().await.1;
    writing.say(shop::CANCEL).await;
    writing.tap(&writing.card().await.1.approve).await;
    until("the write", async || system.backend.calls().len() == 1).await;
    thinking.say("say Slowly.").await;
    thinking.wait_for(1, "model_asked").await;
    system.meta.fail_recipient(&sending.id, Some(Fault::Error(130429)));
    sending.say("say Once.").await;
    sending.wait_for(1, "send_ended").await;
    let quiet_id = quiet.conversation().await;
    system.json(&["send", "--conversation", &quiet_id, "--text", "Your tea is ready.", "--at", "3s"]).await;
    system.json(&["send", "--conversation", &quiet_id, "--text", "Tomorrow.", "--at", "24h"]).await;
    assert_has(&system.run(&["backup", "shop.backup"]).await.ok(), "PRUSIK_MASTER_KEY");

    // All of it happens after the backup.
    gate.open();
    system.meta.fail_recipient(&sending.id, None);
    deciding.tap(&card.approve).await;
    for visitor in [&quiet, &deciding, &writing, &thinking, &sending] {
        visitor.hear().await;
    }
    let done = || (system.meta.sent().len(), system.backend.calls().len());
    assert_eq!(done(), (2, 2));

    start_from(&system, "shop.backup").await;
    for visitor in [&deciding, &writing, &thinking, &sending] {
        assert_eq!(visitor.wait_for(1, "restored").await[0]["dropped"], true);
        system.idle(&visitor.conversation().await).await;
    }
    until("one to stay scheduled", async || items(&system.get("/messages/scheduled").await).len() == 1).await;
    quiet.wait_for(1, "restored").await;
    let since = system.events(&quiet_id).await.into_iter().skip_while(|event| event["type"] != "restored");
    assert_eq!(since.filter(|event| event["type"] == "queued").count(), 0);
    assert_eq!(items(&system.get("/conversations?error").await["conversations"]).len(), 4);
    deciding.tap(&card.approve).await;
    deciding.wait_for(1, "confirm_refused").await;
    assert_eq!(done(), (2, 2));
    let media = &system.json(&["contacts", "export", &quiet_id]).await["conversations"][0]["media"];
    assert!(BASE64_STANDARD.decode(text(&media[0]["base64"])).unwrap() == photo());

    // A new write must not take the idempotency key of one that the backup does not know.
    assert_eq!(thinking.ask("say Back.").await, "Back.");
    assert!(thinking.events("model_asked").await[1]["attempt"].as_u64().unwrap() > 100_000);
    system.verify().await;
}

#[tokio::test]
async fn a_one_process_installation_moves_to_nats() {
    let old = Setup::shop(Layout::OneProcess).start().await;
    let visitor = old.visitor(Via::Whatsapp).await;
    assert_eq!(visitor.ask("say Before the move.").await, "Before the move.");
    let id = visitor.conversation().await;
    old.idle(&id).await;
    assert!(old.terminate("orchestrator").await.success());
    let file = old.scratch.path("shop.backup").display().to_string();
    old.run(&["backup", &file]).await.ok();

    let new = Setup::shop(Layout::SixProcesses).prepare().await;
    assert_eq!(new.json(&["restore", &file]).await["conversations"], 1);
    new.start().await;
    // The journal alone is enough from then on.
    new.kill_all();
    std::fs::remove_dir_all(new.folder.path(".prusik")).unwrap();
    new.start().await;
    assert_eq!(new.webhook(Via::Whatsapp.messenger().unwrap(), &visitor.compose("say After it.", None)).await, 200);
    new.meta.wait_until(|meta| meta.sent().len() == 1).await;
    let events = json!(new.events(&id).await).to_string();
    assert!(events.contains("Before the move.") && events.contains("After it."));
    new.verify().await;
}

#[tokio::test]
async fn a_bad_backup_or_key_is_refused_before_anything_is_written() {
    let folder = Folder::default();
    folder.run(&["init", "."]).await.ok();
    for command in [["replay", "--verify"], ["backup", "good"]] {
        assert_has(&folder.run(&command).await.refused(), "holds no Prusik data");
    }
    folder.run(&["secrets", "set", "SHOP_KEY", "kept-out-of-sight"]).await.ok();
    assert_has(&folder.run(&["backup", "good"]).await.ok(), "master.key");
    let good = std::fs::read(folder.path("good")).unwrap();
    let changed = |at: usize| [&good[..at], &[good[at] ^ 2], &good[at + 1..]].concat();
    let restore = ["restore", "bad", "--data", "new", "--key-file", ".prusik/master.key"];
    for (bytes, complaint) in [
        (good[..good.len() - 1].to_vec(), "cut short"),
        (good[..20].to_vec(), "cut short"),
        (changed(good.len() / 2), "damaged"),
        ([&good[..], b"\n"].concat(), "damaged"),
        ([&good[..14], &[good[14] + 1], &good[15..]].concat(), "Upgrade Prusik"),
        (changed(14), "does not open this backup"),
        (Vec::new(), "not a Prusik backup"),
    ] {
        folder.write("bad", bytes);
        assert_has(&folder.run(&restore).await.refused(), complaint);
    }
    let mut wrong_key = folder.command(&["restore", "good", "--data", "new"]);
    wrong_key.env("PRUSIK_MASTER_KEY", crate::support::MASTER_KEY);
    assert_has(&Ran::of(wrong_key, "").await.refused(), "does not open this backup");
    assert_has(&folder.run(&["restore", "good", "--data", "new"]).await.refused(), "--key-file");
    assert!(!folder.path("new").exists());

    folder.write("bad", &good);
    folder.run(&restore).await.ok();
    assert_has(&folder.run(&["secrets", "list", "--data", "new"]).await.ok(), "SHOP_KEY");
    assert_has(&folder.run(&restore).await.refused(), "is not empty");
}

#[tokio::test]
async fn a_backup_and_a_verification_say_which_data_they_read() {
    let mut folder = Folder::default();
    folder.run(&["init", "."]).await.ok();
    folder.json(&["chat", "Hello"]).await;
    assert_has(&folder.run(&["backup", "own"]).await.ok(), "/.prusik.\n");
    assert_has(&folder.run(&["replay", "--verify"]).await.err, "/.prusik.\n");

    // The folder's own data and key have nothing to do with the server's.
    let mut server = Process::spawn(folder.command(&["serve", "--data", "served"]), folder.path("log")).unwrap();
    let url = server.announced("is listening on").await.unwrap();
    folder.env.insert("PRUSIK_ADMIN_TOKEN".into(), folder.read("served/admin.token"));
    let said = folder.run(&["backup", "other", "--url", &url]).await.ok();
    assert!(said.contains(&url) && said.contains("the server's master.key") && !said.contains(".prusik"), "{said}");
    assert_has(&folder.run(&["backup", "other", "--data", "served"]).await.ok(), "served/master.key");
}
