//! The journal in NATS: it is trimmed, it forgets what is erased, and an append that is slow holds up no other.

use async_nats::jetstream::stream::Config;
use prusik_conversation::partition_of;
use prusik_stand_ins::meta::{Channel, Person};

use crate::backup::upload;
use crate::support::{Layout, Setup, System, Via, items, until};

const JOURNAL: &str = "prusik-tern-tea-journal";
const STATE: &str = "KV_prusik-tern-tea-state";
const FILE_BYTES: usize = 2_000_000;

async fn state(system: &System, stream: &str) -> async_nats::jetstream::stream::State {
    system.nats.as_ref().unwrap().stream(stream).await.cached_info().state.clone()
}

/// An erasure has the journal trimmed.
pub async fn trim(system: &System) {
    let before = state(system, JOURNAL).await.last_sequence;
    system.json(&["contacts", "opt-in", "+447700900777"]).await;
    system.json(&["contacts", "erase", "+447700900777"]).await;
    until("the journal to be trimmed", async || state(system, JOURNAL).await.first_sequence > before).await;
}

fn bytes_in_nats(system: &System) -> usize {
    system.scratch.files("nats").iter().map(|(_, bytes)| bytes.len()).sum()
}

#[tokio::test]
async fn keys_that_nats_has_lost_are_put_back_with_the_next_snapshots() {
    let system = Setup::shop(Layout::SixProcesses).start().await;
    let (stays, leaves) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Whatsapp).await);
    for visitor in [&stays, &leaves] {
        visitor.ask("say One").await;
        visitor.rest().await;
    }
    let (kept, erased) = (stays.conversation().await, leaves.conversation().await);
    let bucket = system.nats.as_ref().unwrap().stream(STATE).await;
    assert!(bucket.purge().filter("$KV.prusik-tern-tea-state.key.>").await.unwrap().purged >= 2);
    system.json(&["contacts", "erase", &erased]).await;
    until("a trim", async || state(&system, JOURNAL).await.first_sequence > 1).await;
    assert!(bucket.get_last_raw_message_by_subject(&format!("$KV.prusik-tern-tea-state.key.{erased}")).await.is_err());
    assert!(bucket.get_last_raw_message_by_subject(&format!("$KV.prusik-tern-tea-state.key.{kept}")).await.is_ok());

    system.kill_all();
    std::fs::remove_dir_all(system.folder.path(".prusik")).unwrap();
    system.start().await;
    assert_eq!((stays.ask("say Two").await, stays.conversation().await), ("Two".into(), kept));
    system.verify().await;
}

#[tokio::test]
async fn an_erasure_gives_space_back_and_snapshots_fill_an_empty_or_an_outdated_folder() {
    let system = Setup::shop(Layout::SixProcesses).start().await;
    let (stays, leaves) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Web).await);
    assert_eq!(stays.ask("say One").await, "One");
    system.idle(&stays.conversation().await).await;
    system.terminate("orchestrator").await;
    let outdated = system.folder.files(".prusik");
    system.start().await;

    let noise = std::iter::repeat_with(|| uuid::Uuid::new_v4().into_bytes()).flatten();
    upload(&leaves, &Vec::from_iter(noise.take(FILE_BYTES))).await;
    system.idle(&leaves.conversation().await).await;
    assert_eq!(stays.ask("say Two").await, "Two");
    assert!(bytes_in_nats(&system) > FILE_BYTES);
    system.json(&["contacts", "erase", &leaves.conversation().await]).await;
    let kept = async || state(&system, JOURNAL).await.bytes + state(&system, "OBJ_prusik-tern-tea-kept").await.bytes;
    until("NATS to give the space back", async || kept().await < FILE_BYTES as u64 / 10).await;

    for (files, words) in [(outdated, "Three"), (Vec::new(), "Four")] {
        system.idle(&stays.conversation().await).await;
        let before = system.json(&["contacts", "export", &stays.id]).await;
        system.terminate("orchestrator").await;
        std::fs::remove_dir_all(system.folder.path(".prusik")).unwrap();
        for (path, bytes) in files {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, bytes).unwrap();
        }
        system.restart("console").await;
        system.start().await;
        assert_eq!(system.json(&["contacts", "export", &stays.id]).await, before);
        assert_eq!(items(&system.json(&["conversations"]).await).len(), 1);
        assert_eq!(stays.ask(&format!("say {words}")).await, words);
    }
    assert!(system.logs().contains("trimmed past this data folder"));
    assert_eq!(system.meta.sent().len(), 4);
    system.verify().await;
}

#[tokio::test]
async fn a_key_that_nats_could_not_erase_is_erased_when_it_can() {
    let system = Setup::shop(Layout::SixProcesses).start().await;
    let (visitor, nats) = (system.visitor(Via::Whatsapp).await, system.nats.as_ref().unwrap());
    assert_eq!(visitor.ask("say One").await, "One");
    let id = visitor.conversation().await;
    system.idle(&id).await;
    let subject = format!("$KV.prusik-tern-tea-state.key.{id}");
    let has_key = async || nats.stream(STATE).await.get_last_raw_message_by_subject(&subject).await.is_ok();

    system.kill_all();
    nats.restart_denying(&format!("$JS.API.STREAM.MSG.DELETE.{STATE}")).await;
    system.start().await;
    system.json(&["contacts", "erase", &id]).await;
    system.kill_all();
    assert!(has_key().await);

    nats.restart().await;
    system.start().await;
    until("the key to go", async || !has_key().await).await;
}

#[tokio::test]
async fn an_orchestrator_that_starts_while_the_journal_cannot_be_read_waits_for_it() {
    let system = Setup::shop(Layout::SixProcesses).start().await;
    let (visitor, nats) = (system.visitor(Via::Whatsapp).await, system.nats.as_ref().unwrap());
    assert_eq!(visitor.ask("say One").await, "One");
    system.idle(&visitor.conversation().await).await;
    system.kill_all();
    std::fs::remove_dir_all(system.folder.path(".prusik")).unwrap();

    nats.restart_denying("$JS.API.CONSUMER.CREATE.>").await;
    let mending = async {
        // More than one reader tries before it gives up.
        until("many tries", async || system.scratch.read("nats.log").matches("Violation").count() > 48).await;
        nats.restart().await;
    };
    tokio::join!(system.start(), mending);
    assert_eq!(visitor.ask("say Two").await, "Two");
}

#[tokio::test]
async fn an_append_that_waits_holds_up_no_other_partition() {
    let system = Setup::shop(Layout::SixProcesses).start().await;
    let (known, nats) = (system.visitor(Via::Whatsapp).await, system.nats.as_ref().unwrap());
    assert_eq!(known.ask("say One").await, "One");
    let elsewhere = |phone: &String| partition_of(phone) != partition_of(&known.id);
    let phone = (0..).map(|n| format!("4477008{n:05}")).find(elsewhere).unwrap();
    let heard = || Vec::from_iter(system.meta.sent().into_iter().filter(|sent| sent.to == phone).map(|it| it.text));

    // A new conversation's key then finds no room, and its commit waits.
    let info = nats.stream(STATE).await.cached_info().clone();
    let jetstream = async_nats::jetstream::new(async_nats::connect(nats.url()).await.unwrap());
    jetstream.update_stream(Config { max_messages: info.state.messages as i64, ..info.config.clone() }).await.unwrap();
    assert_eq!(system.webhook(Channel::Whatsapp, &Person::new(Channel::Whatsapp, &phone).text("say First")).await, 200);
    assert_eq!(known.ask("say Two").await, "Two");
    assert_eq!(heard(), [""; 0]);

    jetstream.update_stream(info.config).await.unwrap();
    until("the newcomer's answer", async || heard() == ["First"]).await;
    assert!(!system.logs().contains("giving partitions up"));
    system.verify().await;
}
