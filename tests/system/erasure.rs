//! After an erasure, nothing that could open a contact's data is left in any file.

use prusik_identity::SealingKey;
use prusik_store::{Change, Store};
use reqwest::Method;
use serde_json::json;

use crate::backup::{photo, upload};
use crate::identity::{valid_token, with_private_tool};
use crate::support::{Layout, MASTER_KEY, Setup, System, Via, answer, assert_has, items, shop, text, until};

on_both_buses!(an_erased_contacts_keys_are_in_no_file, the_retention_period_erases_what_is_older);

/// Every process must have stopped.
pub fn open_store(system: &System, folder: &str) -> Store {
    Store::open(&system.folder.path(folder), SealingKey::from_base64(MASTER_KEY).unwrap()).unwrap()
}

/// Each key that can be destroyed, as it is stored.
fn keys(system: &System) -> Vec<Vec<u8>> {
    let mut keys = Vec::new();
    let dumped = open_store(system, ".prusik").dump(|change| {
        if let Change::Key(_, sealed) = change {
            keys.push(sealed.into_vec());
        }
        Ok::<_, prusik_store::Error>(())
    });
    dumped.map(|()| keys).unwrap()
}

/// How many of the keys are somewhere in the data folders or in NATS's store.
fn on_disk(system: &System, keys: &[Vec<u8>]) -> usize {
    let files = [system.folder.files(".prusik"), system.folder.files("second"), system.scratch.files("nats")].concat();
    let holds = |bytes: &[u8], key: &[u8]| bytes.windows(key.len()).any(|there| there[0] == key[0] && there == key);
    keys.iter().filter(|key| files.iter().any(|(_, bytes)| holds(bytes, key))).count()
}

async fn an_erased_contacts_keys_are_in_no_file(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    let other = system.visitor(Via::Whatsapp).await;
    assert_eq!(other.ask("say I stay.").await, "I stay.");
    system.idle(&other.conversation().await).await;
    system.kill_all();
    let others_keys = keys(&system);
    system.start().await;

    let (ines, on_the_web) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Web).await);
    assert_eq!(ines.ask("say Oolong, please.").await, "Oolong, please.");
    let first = ines.conversation().await;
    system.json(&["flags", "add", &first, "Too curt"]).await;
    system.json(&["close", &first]).await;
    system.json(&["send", "--conversation", &first, "--text", "Your tea is ready.", "--at", "24h"]).await;
    ines.say(shop::CANCEL).await;
    ines.card().await;
    upload(&on_the_web, &photo()[..2000]).await;
    let web_id = on_the_web.conversation().await;
    let exported = system.json(&["contacts", "export", &ines.id]).await;
    let count = |name: &str| items(&exported[name]).len();
    assert_eq!([count("conversations"), count("flags"), count("outreach")], [2, 1, 1]);
    assert_has(&exported.to_string(), "Oolong, please.");
    assert!(!exported.to_string().contains("I stay."));

    system.kill_all();
    let theirs: Vec<_> = keys(&system).into_iter().filter(|key| !others_keys.contains(key)).collect();
    assert_eq!((theirs.len(), on_disk(&system, &theirs)), (6, 6));
    crate::disk::damage(&system, &first);
    system.start().await;
    let second_node = match &system.nats {
        Some(nats) => Some(second_orchestrator(&system, &nats.url()).await),
        None => None,
    };
    let erased = system.json(&["contacts", "erase", &ines.id]).await;
    assert_eq!(erased, json!({"contact": exported["contact"], "conversations": 2, "flags": 1}));
    system.json(&["contacts", "erase", &web_id]).await;

    until("every copy of their keys to go", async || on_disk(&system, &theirs) == 0).await;
    drop(second_node);
    assert_eq!(on_disk(&system, &others_keys), others_keys.len());
    assert_eq!(system.folder.files(".prusik/media").len() + system.folder.files("second/media").len(), 0);
    system.restart("orchestrator").await;
    for name in [&ines.id, &first, text(&exported["contact"])] {
        assert_has(&system.run(&["contacts", "export", name]).await.refused(), "no such contact");
    }
    assert_eq!(answer(system.api(Method::GET, &format!("/conversations/{web_id}"))).await.0, 404);
    assert_eq!(items(&system.get("/conversations").await["conversations"]).len(), 1);
    assert_eq!(system.get("/messages/scheduled").await, json!([]));
    assert_eq!(ines.ask("say New here.").await, "New here.");
    assert_ne!(system.json(&["contacts", "export", &ines.id]).await["contact"], exported["contact"]);
    assert_eq!(other.ask("say Still here.").await, "Still here.");
    system.verify().await;
}

#[tokio::test]
async fn a_token_and_a_work_folder_go_with_their_contact() {
    let setup = with_private_tool(Setup::shop(Layout::OneProcess));
    let system = setup.edit("prusik.yml", "tools: [", "tools: [terminal, ").start().await;
    let visitor = system.visitor(Via::Web).await;
    assert_eq!(visitor.sign_in(&valid_token("ines")).await.0, 204);
    upload(&visitor, &photo()[..2000]).await;
    let id = visitor.conversation().await;
    let copies = || system.folder.files(".prusik").iter().filter(|(_, bytes)| *bytes == photo()[..2000]).count();
    assert_eq!(copies(), 1);
    system.kill_all();
    let theirs = keys(&system);
    assert_eq!(theirs.len(), 2);

    system.json(&["contacts", "erase", &id]).await;
    assert_eq!((copies(), on_disk(&system, &theirs)), (0, 0));
}

async fn second_orchestrator(system: &System, nats: &str) -> crate::support::Process {
    let command = system.command(&["serve", "orchestrator", "--nats", nats, "--data", "second"]);
    let mut process = crate::support::Process::spawn(command, system.scratch.path("second.log")).unwrap();
    process.announced("is listening on").await.unwrap();
    process
}

async fn the_retention_period_erases_what_is_older(layout: Layout) {
    let mut system = Setup::shop(layout).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    assert_eq!(visitor.ask("say Long ago.").await, "Long ago.");
    let (phone, id) = (visitor.id.clone(), visitor.conversation().await);
    system.json(&["flags", "add", &id, "Too curt"]).await;
    system.json(&["send", "--conversation", &id, "--text", "Your tea is ready."]).await;
    system.idle(&id).await;
    system.kill_all();
    let theirs = keys(&system);

    system.folder.env.insert("PRUSIK_RETENTION_DAYS".into(), "1".into());
    system.start().await;
    assert_has(&system.run(&["contacts", "export", &phone]).await.ok(), "Long ago.");
    system.kill_all();
    system.folder.env.insert("PRUSIK_RETENTION_DAYS".into(), "0.00001".into());
    system.start().await;
    until("the keys to go", async || on_disk(&system, &theirs) == 0).await;
    assert_has(&system.run(&["contacts", "export", &phone]).await.refused(), "no such contact");
    assert_eq!(system.get("/conversations").await["conversations"], json!([]));
}

#[tokio::test]
async fn a_retention_period_that_is_no_number_of_days_is_refused() {
    let system = Setup::shop(Layout::OneProcess).prepare().await;
    for days in ["0", "6m", "NaN"] {
        assert_has(&system.run(&["serve", "--retention-days", days]).await.refused(), "a number of days above 0");
    }
}
