//! Event webhooks reach a receiver that was dead, and never hold up a conversation.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use prusik_stand_ins::backend::{BackendStandIn, Received, Respond};
use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::meta::Fault;
use prusik_stand_ins::model::{Asked, Reply};

use crate::support::{Layout, Setup, System, Via, assert_has, shop, text, until};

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
