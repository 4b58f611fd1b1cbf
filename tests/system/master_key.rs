//! Rotating the master key: afterwards the new key opens everything by itself, and the old one nothing.

use prusik_identity::SealingKey;
use prusik_stand_ins::meta::{Channel, Person};

use crate::support::{Layout, MASTER_KEY, Setup, System, Via, assert_has, items, until};

const NEW_KEY: &str = "dGhlIG5ldyBrZXkgb2YgdGhlIHN5c3RlbSB0ZXN0cyE=";
const PHONE: &str = "447700900321";
const OPTED_OUT: &str = "+447700900322";
const ROTATE: [&str; 3] = ["keys", "rotate", "master"];

async fn say(system: &System, words: &str) {
    assert_eq!(system.webhook(Channel::Whatsapp, &Person::new(Channel::Whatsapp, PHONE).text(words)).await, 200);
}

async fn hear(system: &System, words: &str) {
    until(words, async || system.meta.sent().iter().any(|sent| sent.text == words)).await;
    system.idle(system.json(&["conversations", "--contact", PHONE]).await[0]["id"].as_str().unwrap()).await;
}

async fn fill(system: &System) {
    say(system, "say One").await;
    hear(system, "One").await;
    system.json(&["contacts", "opt-out", OPTED_OUT]).await;
    system.json(&["contacts", "erase", OPTED_OUT]).await;
}

/// The same conversation goes on, and an opt-out that is kept only as a hash still holds.
async fn assert_goes_on(system: &System, words: &str) {
    say(system, &format!("say {words}")).await;
    hear(system, words).await;
    assert_has(&system.model.requests().pop().unwrap().to_string(), "say One");
    assert_has(&system.run(&["send", "--to", OPTED_OUT, "--template", "offer"]).await.refused(), "opted out");
    system.verify().await;
}

#[tokio::test]
async fn a_key_in_the_data_folder_is_replaced_whether_prusik_runs_or_not() {
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_MASTER_KEY", "").start().await;
    fill(&system).await;
    for (is_running, words) in [(true, "Two"), (false, "Three")] {
        let old = system.folder.read(".prusik/master.key");
        if !is_running {
            system.kill_all();
        }
        assert_eq!(system.json(&ROTATE).await["rotation"], if is_running { "awaits_restart" } else { "resealed" });
        system.kill_all();
        system.start().await;
        assert_goes_on(&system, words).await;

        system.kill_all();
        let new = system.folder.read(".prusik/master.key");
        assert!(!new.contains(old.trim()));
        system.folder.write(".prusik/master.key", &old);
        assert_has(&system.run(&ROTATE).await.refused(), "does not open");
        assert_eq!(system.folder.read(".prusik/master.key"), old);
        system.folder.write(".prusik/master.key", new);
        system.start().await;
    }

    let [backup, key] = ["after.backup", "master.key"].map(|name| system.scratch.path(name).display().to_string());
    system.json(&["backup", &backup]).await;
    system.kill_all();
    std::fs::copy(system.folder.path(".prusik/master.key"), &key).unwrap();
    std::fs::remove_dir_all(system.folder.path(".prusik")).unwrap();
    system.json(&["restore", &backup, "--key-file", &key]).await;
    system.start().await;
    assert_goes_on(&system, "Four").await;
}

#[tokio::test]
async fn over_nats_the_old_key_can_go_once_the_command_says_so() {
    let mut system = Setup::shop(Layout::SixProcesses).start().await;
    fill(&system).await;
    let web = system.visitor(Via::Web).await;
    assert_eq!(web.ask("say Hello").await, "Hello");
    assert_has(&system.run(&ROTATE).await.refused(), "PRUSIK_MASTER_KEY=NEW,OLD");

    system.terminate("orchestrator").await;
    say(&system, "say Queued").await;
    system.folder.env.insert("PRUSIK_MASTER_KEY".into(), format!("{NEW_KEY}, {MASTER_KEY}"));
    system.start().await;
    hear(&system, "Queued").await;
    assert_eq!(system.json(&ROTATE).await["rotation"], "resealed");

    let (old, state) = (SealingKey::from_base64(MASTER_KEY).unwrap(), "KV_prusik-tern-tea-state");
    let stream = system.nats.as_ref().unwrap().stream(state).await;
    for conversation in items(&system.json(&["conversations"]).await) {
        let id = conversation["id"].as_str().unwrap();
        let key = stream.get_last_raw_message_by_subject(&format!("$KV.prusik-tern-tea-state.key.{id}")).await.unwrap();
        assert!(old.open(id.as_bytes(), &key.payload).is_none());
    }
    // The second start has only what NATS holds.
    system.folder.env.insert("PRUSIK_MASTER_KEY".into(), NEW_KEY.into());
    for words in ["Two", "Three"] {
        system.kill_all();
        if words == "Three" {
            std::fs::remove_dir_all(system.folder.path(".prusik")).unwrap();
        }
        system.start().await;
        assert_goes_on(&system, words).await;
    }
}

#[tokio::test]
async fn a_new_key_is_refused_while_an_orchestrator_runs_without_it() {
    let system = Setup::shop(Layout::SixProcesses).start().await;
    fill(&system).await;
    let data = system.scratch.path("second").display().to_string();
    let mut second = system.command(&["serve", "orchestrator", "--data", &data, "--listen", "127.0.0.1:0"]);
    second.args(["--nats", &system.nats.as_ref().unwrap().url()]);
    second.env("PRUSIK_MASTER_KEY", format!("{NEW_KEY},{MASTER_KEY}"));
    let ended = tokio::task::spawn_blocking(move || second.output().unwrap()).await.unwrap();
    assert_has(&String::from_utf8_lossy(&ended.stderr), "stop them all");
    assert_goes_on(&system, "Two").await;
}
