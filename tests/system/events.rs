//! Event webhooks reach a receiver that was dead, and never hold up a conversation.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::StreamExt;
use prusik_stand_ins::backend::{BackendStandIn, Received, Respond};
use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::meta::Fault;
use prusik_stand_ins::model::{Asked, Reply};
use prusik_store::Alert;

use crate::support::{Layout, Setup, System, Via, assert_has, shop, text, until};
use crate::versions::stored::store;

on_both_buses!(every_event_outlasts_a_dead_receiver_and_a_restart);

pub const SECRET: &str = "whsec_dGhlIHNlY3JldCBvZiB0aGUgZXZlbnQgd2ViaG9va3M=";

const TYPES: [&str; 8] = [
    "approval.decided",
    "approval.needed",
    "channel.paused",
    "handoff.requested",
    "model.down",
    "safeguard.blocked",
    "send.failed",
    "write.unknown",
];

pub fn with_receiver(setup: Setup, receiver: &BackendStandIn) -> Setup {
    setup.env("PRUSIK_EVENTS_URL", &receiver.url()).env("PRUSIK_EVENTS_SECRET", SECRET)
}

/// Each event's body, by its id.
fn bodies(calls: &[Received]) -> BTreeMap<String, Vec<u8>> {
    calls.iter().map(|call| (call.header("webhook-id").unwrap().into(), call.body.clone())).collect()
}

/// All but the unknown write, which the restart brings about.
async fn cause_events(system: &System) {
    let visitor = system.visitor(Via::Web).await;
    assert_eq!(visitor.ask("say https://private-words.example").await, "Noted.");
    assert_eq!(visitor.ask("Break down").await, shop::FALLBACK);
    assert_has(&visitor.ask("I want to talk to a person").await, "our team");

    for (via, code, event) in [(Via::Whatsapp, 131026, "send_failed"), (Via::Instagram, 190, "send_ended")] {
        let visitor = system.visitor(via).await;
        system.meta.fail_recipient(&visitor.id, Some(Fault::Error(code)));
        visitor.say("Hello").await;
        visitor.wait_for(1, event).await;
    }

    let visitor = system.visitor(Via::Web).await;
    visitor.say(shop::CANCEL).await;
    visitor.tap(&visitor.card().await.1.approve).await;
    until("the write", async || system.backend.calls().len() == 1).await;
}

async fn every_event_outlasts_a_dead_receiver_and_a_restart(layout: Layout) {
    let alive = Arc::new(AtomicBool::new(false));
    let answers = alive.clone();
    let receiver = BackendStandIn::start(move |_| match answers.load(Ordering::SeqCst) {
        true => Respond::raw(204, ""),
        false => Respond::raw(503, "").after(Gate::new()),
    })
    .await;
    let model =
        |asked: &Asked| if asked.last_text().ends_with("down") { Reply::status(500) } else { shop::puppet(asked) };
    let setup = with_receiver(Setup::shop(layout), &receiver).model(model);
    let system = setup.backend(|call| shop::backend(call).after(Gate::new())).start().await;

    cause_events(&system).await;
    until("a first try", async || !receiver.calls().is_empty()).await;
    system.kill("orchestrator");
    let unanswered = receiver.calls();
    alive.store(true, Ordering::SeqCst);
    system.start().await;

    let taken = || receiver.calls().split_off(unanswered.len());
    let types = || taken().iter().map(|call| text(&call.json()["type"]).to_owned()).collect::<BTreeSet<_>>();
    until("every type of event", async || types().len() >= TYPES.len()).await;
    assert_eq!(Vec::from_iter(types()), TYPES);
    let taken = bodies(&taken());
    assert!(bodies(&unanswered).iter().all(|(id, body)| taken.get(id) == Some(body)), "an id or a body changed");
    assert!(taken.values().all(|body| !String::from_utf8_lossy(body).contains("private-words")));
    system.verify().await;
}

#[tokio::test]
async fn a_refused_event_is_tried_again_under_its_id() {
    let refused = AtomicBool::new(false);
    let receiver = move |_: &Received| Respond::raw(if refused.swap(true, Ordering::SeqCst) { 204 } else { 500 }, "");
    let receiver = BackendStandIn::start(receiver).await;
    let system = with_receiver(Setup::shop(Layout::OneProcess), &receiver).start().await;
    let visitor = system.visitor(Via::Web).await;
    visitor.ask("I want to talk to a person").await;

    until("a second try", async || receiver.calls().len() == 2).await;
    assert_eq!(bodies(&receiver.calls()).len(), 1);
    assert_eq!(receiver.calls()[1].json()["data"]["conversation"], visitor.conversation().await);
    system.verify().await;
}

const HANDOFF: &str = "handoff.requested";

fn count(receiver: &BackendStandIn, kind: &str) -> usize {
    bodies(&Vec::from_iter(receiver.calls().into_iter().filter(|call| call.json()["type"] == kind))).len()
}

async fn cause_block(system: &System) {
    system.visitor(Via::Web).await.ask("say https://elsewhere.example").await;
}

async fn cause_handoff(system: &System) {
    system.visitor(Via::Web).await.ask("I want to talk to a person").await;
}

#[tokio::test]
async fn three_hundred_rejected_events_hold_up_no_other_and_arrive_once_they_are_taken() {
    let takes_all = Arc::new(AtomicBool::new(false));
    let takes = takes_all.clone();
    let status = move |call: &Received| match takes.load(Ordering::SeqCst) || call.json()["type"] == HANDOFF {
        true => Respond::raw(204, ""),
        false => Respond::raw(400, ""),
    };
    let receiver = BackendStandIn::start(status).await;
    let system = with_receiver(Setup::shop(Layout::OneProcess), &receiver).start().await;
    futures::stream::iter(0..300).for_each_concurrent(16, |_| cause_block(&system)).await;
    cause_handoff(&system).await;
    until("the handoff", async || count(&receiver, HANDOFF) == 1).await;
    until("a try of each", async || count(&receiver, "safeguard.blocked") == 300).await;

    system.kill("orchestrator");
    takes_all.store(true, Ordering::SeqCst);
    let refused = receiver.calls().len();
    system.start().await;
    let is_block = |call: &Received| call.json()["type"] == "safeguard.blocked";
    let taken = || Vec::from_iter(receiver.calls().split_off(refused).into_iter().filter(is_block));
    until("all that was owed", async || bodies(&taken()).len() == 300).await;
}

#[tokio::test]
async fn thirty_thousand_events_that_the_receiver_hangs_on_hold_up_no_other() {
    let takes_handoffs = Arc::new(AtomicBool::new(false));
    let takes = takes_handoffs.clone();
    let receiver = BackendStandIn::start(move |call| match takes.load(Ordering::SeqCst) {
        true if call.json()["type"] == HANDOFF => Respond::raw(204, ""),
        _ => Respond::raw(503, "").after(Gate::new()),
    })
    .await;
    let system = with_receiver(Setup::shop(Layout::OneProcess), &receiver).start().await;
    cause_block(&system).await;
    cause_handoff(&system).await;
    system.kill("orchestrator");
    {
        // The one block stands for all of them, half before the handoff and half after it.
        let log = store(&system);
        let (block, mut transaction) = (log.alerts().next().unwrap().unwrap(), log.begin());
        for later in (1..=15_000).flat_map(|n| [-n, 60_000 + n]) {
            transaction.queue_alert(&Alert { at: block.at + later, ..block.clone() }).unwrap();
        }
        transaction.commit().unwrap();
    }
    takes_handoffs.store(true, Ordering::SeqCst);
    let before = receiver.calls().len();
    let handoffs = || receiver.calls()[before..].iter().filter(|call| call.json()["type"] == HANDOFF).count();
    system.start().await;
    until("the handoff that was owed", async || handoffs() == 1).await;
    cause_handoff(&system).await;
    until("a new handoff", async || handoffs() == 2).await;
    assert!(receiver.calls().len() < 300, "the requests under way are not bounded");
}

#[tokio::test]
async fn after_a_restore_no_event_has_the_id_of_a_lost_one_even_in_a_closed_conversation() {
    let receiver = BackendStandIn::start(|_| Respond::raw(204, "")).await;
    let system = with_receiver(Setup::shop(Layout::OneProcess), &receiver).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.ask("Hello").await;
    let id = visitor.conversation().await;
    system.idle(&id).await;
    system.run(&["close", &id]).await.ok();
    system.run(&["backup", "shop.backup"]).await.ok();
    for events in 1..=3 {
        visitor.deliver(&system.meta.sent()[0].failed(131026)).await;
        until("the event", async || receiver.calls().len() == events).await;
        system.kill_all();
        std::fs::remove_dir_all(system.folder.path(".prusik")).unwrap();
        system.run(&["restore", "shop.backup"]).await.ok();
        system.start().await;
    }
    let calls = receiver.calls();
    assert!(calls.iter().all(|call| call.json()["data"] == calls[0].json()["data"]));
    assert_eq!(calls[0].header("webhook-id"), Some(&*format!("evt_{id}_{}", calls[0].json()["data"]["seq"])));
    assert_eq!(bodies(&calls).len(), 3);
}
