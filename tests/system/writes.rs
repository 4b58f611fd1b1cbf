//! A write runs once: not again after an unknown outcome, not twice for one answer, and never under false words.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use prusik_stand_ins::backend::Respond;
use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::model::Reply;
use serde_json::json;

use crate::support::{Layout, Setup, System, Via, Visitor, assert_has, items, shop, text};

on_both_buses!(an_unknown_write_is_held_for_its_contact_until_staff_settle_it);

const UNKNOWN: &str = "I can't tell whether your request went through";

async fn approve_a_cancel(visitor: &Visitor<'_>) {
    visitor.say(shop::CANCEL).await;
    visitor.tap(&visitor.card().await.1.approve).await;
}

async fn unknown_writes(system: &System) -> Vec<serde_json::Value> {
    items(&system.json(&["writes"]).await).to_vec()
}

async fn an_unknown_write_is_held_for_its_contact_until_staff_settle_it(layout: Layout) {
    let status = Arc::new(AtomicU16::new(504));
    let answer = status.clone();
    let backend = move |_: &_| Respond::json(answer.load(Ordering::SeqCst), json!({"status": "done"}));
    let system = Setup::shop(layout).backend(backend).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    approve_a_cancel(&visitor).await;
    assert_has(&visitor.hear().await.text, UNKNOWN);
    visitor.rest().await;
    status.store(200, Ordering::SeqCst);
    let first = visitor.conversation().await;
    let [write] = &unknown_writes(&system).await[..] else { panic!("one write is listed") };
    assert_eq!((text(&write["conversation"]), text(&write["tool"])), (&*first, "cancel_order"));
    assert_eq!(write["id"].as_str(), system.backend.calls()[0].header("idempotency-key"));

    system.run(&["close", &first]).await.ok();
    system.restart("orchestrator").await;
    let reworded = r#"call cancel_order {"reason": "Second try", "order": "T-100"}"#;
    assert_has(&visitor.ask(reworded).await, UNKNOWN);
    visitor.rest().await;
    assert_has(&system.model.requests().pop().unwrap()["messages"].to_string(), "outcome_unknown");
    assert_ne!(visitor.conversation().await, first);
    assert_eq!(system.needing_a_person().await, [(first, json!(["unknown_write"]))]);

    // Someone else's write is not held.
    let other = system.visitor(Via::Whatsapp).await;
    approve_a_cancel(&other).await;
    system.backend.wait_for_calls(2).await;

    assert_eq!(system.run(&["writes", "settle", text(&write["id"])]).await.code, Some(2));
    system.run(&["writes", "settle", text(&write["id"]), "--did-not-run"]).await.ok();
    assert_has(&system.run(&["writes", "settle", text(&write["id"]), "--ran"]).await.refused(), "settled already");
    assert_eq!((unknown_writes(&system).await, system.needing_a_person().await), (vec![], vec![]));
    approve_a_cancel(&visitor).await;
    let told = |request: &serde_json::Value| request["messages"].to_string().contains("it was not done");
    assert!(system.model.requests().iter().any(told), "the conversation that is open learns what staff found");
    assert_eq!(system.backend.wait_for_calls(3).await.len(), 3);
    system.verify().await;
}

#[tokio::test]
async fn a_write_that_one_answer_holds_twice_is_posted_once() {
    let twice = |asked: &_| match prusik_stand_ins::model::Asked::last_result(asked) {
        Some(_) => shop::puppet(asked),
        None => Reply::calls([0, 1].map(|_| ("cancel_order", json!({"order": "T-100"})))),
    };
    let approval = "approval:\n  by: visitor\n  summary: Cancel order {order}";
    let setup = Setup::shop(Layout::OneProcess).edit("tools/cancel_order.yml", approval, "approval: none");
    let system = setup.model(twice).start().await;
    assert_eq!(system.visitor(Via::Web).await.ask("Cancel it").await, "Result: ok done");
    assert_eq!(system.backend.calls().len(), 1);
    system.verify().await;
}

#[tokio::test]
async fn while_an_approved_write_runs_the_model_is_told_so_and_when_it_fails_the_engine_speaks_first() {
    let gate = Gate::new();
    let held = gate.clone();
    let backend = move |_: &_| Respond::json(409, json!({"error": "It has shipped"})).after(held.clone());
    let boastful = |asked: &prusik_stand_ins::model::Asked| match asked.last_text().contains("Tell the visitor") {
        true => Reply::text("Done!"),
        false => shop::puppet(asked),
    };
    let system = Setup::shop(Layout::OneProcess).backend(backend).model(boastful).start().await;
    let visitor = system.visitor(Via::Web).await;
    approve_a_cancel(&visitor).await;
    system.backend.wait_for_calls(1).await;
    visitor.ask(shop::CANCEL).await;
    let request = system.model.requests().pop().unwrap();
    assert_has(&items(&request["messages"]).last().unwrap().to_string(), "running now");
    gate.open();
    assert_eq!(visitor.rest().await, ["Sorry, your request did not go through. Nothing was changed.", "Done!"]);
    system.verify().await;
}
