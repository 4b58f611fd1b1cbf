//! A record means the same for ever: it gives the exact request, and an older release leaves a newer one alone.

use prusik_conversation::{ConversationId, Event, Input, RULES_VERSION, Record};
use prusik_identity::SealingKey;
use prusik_stand_ins::model::{Asked, Reply};
use prusik_store::Store;
use serde_json::{Value, json};

use crate::support::{Layout, MASTER_KEY, Setup, Via, assert_has, items, shop, until};

#[tokio::test]
async fn the_request_that_replay_shows_is_the_one_that_the_model_answered_whatever_has_changed_since() {
    let small_context = |asked: &Asked| match asked.text().matches("filler").count() > 2 {
        true => Reply::raw(400, json!({"error": {"message": "Too long", "code": "context_length_exceeded"}})),
        false => shop::puppet(asked),
    };
    let setup = Setup::shop(Layout::OneProcess).env("PRUSIK_MODEL", "small-one").env("PRUSIK_MODEL_MAX_TOKENS", "777");
    let mut system = setup.model(small_context).start().await;
    let visitor = system.visitor(Via::Web).await;
    for round in 0..4 {
        visitor.ask(&format!("filler {round}")).await;
    }
    let (id, answered) = (visitor.conversation().await, system.model.requests().pop().unwrap());
    assert!(!answered.to_string().contains("filler 0"));
    system.folder.write("export.jsonl", system.run(&["export", &id]).await.ok());
    system.folder.env.insert("PRUSIK_MODEL".into(), "another-one".into());
    system.folder.env.insert("PRUSIK_MODEL_API".into(), "anthropic".into());

    for source in [&[id.as_str()][..], &["--file", "export.jsonl"]] {
        let ran = system.run(&[&["replay", "--prompt"], source].concat()).await;
        assert_has(&ran.err, "exactly as it was made");
        assert_has(&ran.err, "dropped to fit");
        assert_eq!(serde_json::from_str::<Value>(&ran.ok()).unwrap(), answered);
    }
    let shown = system.get(&format!("/conversations/{id}/prompt")).await;
    assert_eq!((&shown["inexact"], shown.to_string().contains("filler 0")), (&Value::Null, false));
}

#[tokio::test]
async fn an_input_for_a_conversation_that_a_later_release_wrote_is_refused_and_nothing_is_lost() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let (visitor, other) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Whatsapp).await);
    visitor.ask("Hello").await;
    let id = visitor.conversation().await;
    system.run(&["takeover", &id]).await.ok();
    let (id, seq) = (ConversationId::parse(&id).unwrap(), system.state(&id).await["seq"].as_u64().unwrap() + 1);
    let (mut key, data) = (None, system.folder.path(".prusik"));
    let mut put_next_record = async |rules| {
        system.terminate("orchestrator").await;
        let log = Store::open(&data, SealingKey::from_base64(MASTER_KEY).unwrap()).unwrap();
        let (key, records) = key.get_or_insert_with(|| log.read(&id).unwrap().unwrap());
        let (input, events) = (Input::Skipped { reason: "new".into() }, vec![Event::Skipped { reason: "new".into() }]);
        let mut transaction = log.begin();
        transaction.append(key, &Record { seq, rules, input, events, ..records.last().unwrap().clone() }).unwrap();
        transaction.commit().unwrap();
        drop(log);
        until("sled to let go", async || std::fs::File::open(data.join("log/db")).unwrap().try_lock().is_ok()).await;
        system.start().await;
    };

    put_next_record(RULES_VERSION + 1).await;
    let message = visitor.compose("Are you there?", None);
    assert_eq!(visitor.post(&message).await, 503);
    assert_has(&system.run(&["reply", id.as_str(), "Yes"]).await.refused(), "later release");
    assert_eq!(other.ask("And me?").await, "Noted.");

    // As if this machine had been upgraded. Meta sends the message again.
    put_next_record(RULES_VERSION).await;
    visitor.deliver(&message).await;
    let state = system.state(id.as_str()).await;
    assert_eq!((&state["handoff"], &state["preview"]), (&json!("human"), &json!("Are you there?")));
    assert_eq!(items(&system.json(&["conversations"]).await).len(), 2);
    system.verify().await;
}
