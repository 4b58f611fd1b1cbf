//! A flood, a slow tool or a spent budget is one party's trouble.

use prusik_stand_ins::backend::{BackendStandIn, Respond};
use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::model::{Asked, Reply};

use crate::events::with_receiver;
use crate::support::{Layout, Setup, Via, assert_has, shop, text, until};

#[tokio::test]
async fn a_slow_tool_takes_only_its_own_slots() {
    let gate = Gate::new();
    let held = gate.clone();
    let setup = Setup::shop(Layout::OneProcess).env("PRUSIK_TOOL_CONCURRENCY", "1");
    let system = setup.backend(move |call| shop::backend(call).after(held.clone())).start().await;
    let (first, second, other) =
        (system.visitor(Via::Web).await, system.visitor(Via::Web).await, system.visitor(Via::Web).await);
    for visitor in [&first, &second] {
        visitor.say(shop::FIND).await;
        visitor.wait_for(1, "call_started").await;
    }

    assert_has(&other.ask(r#"call knowledge_lookup {"query": "oolong"}"#).await, "Result: ok");
    assert_eq!(system.backend.wait_for_calls(1).await.len(), 1);
    gate.open();
    for visitor in [&first, &second] {
        assert_has(&visitor.hear().await.text, "shipped");
    }
    system.verify().await;
}

#[tokio::test]
async fn a_flood_is_recorded_whole_and_costs_one_bounded_prompt() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = move |asked: &Asked| match asked.text().contains("flood") {
        true => Reply::text("Heard.").after(held.clone()),
        false => shop::puppet(asked),
    };
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_WEB_RATE", "0").model(model).start().await;
    let (flooder, other) = (system.visitor(Via::Web).await, system.visitor(Via::Web).await);
    for number in 0..=110 {
        flooder.say(&format!("flood {number}.")).await;
    }

    assert_eq!(other.ask("Hello").await, "Noted.");
    gate.open();
    assert_eq!(flooder.hear().await.text, "Heard.");
    assert_eq!((flooder.events("visitor_said").await.len(), flooder.events("skipped").await.len()), (111, 10));
    let requests = system.model.requests();
    let last = requests.last().unwrap().to_string();
    assert!(requests.len() == 3 && last.contains("flood 100.") && !last.contains("flood 101."));
    system.verify().await;
}

#[tokio::test]
async fn a_contact_at_their_cap_gets_the_fallback_while_others_go_on() {
    let receiver = BackendStandIn::start(|_| Respond::raw(204, "")).await;
    let setup = with_receiver(Setup::shop(Layout::OneProcess), &receiver);
    let system = setup.env("PRUSIK_CAP_CONTACT_TOKENS", "1").start().await;
    let (spender, other) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Whatsapp).await);
    assert_eq!(spender.ask("Hello").await, "Noted.");
    system.idle(&spender.conversation().await).await;
    system.restart("orchestrator").await;

    assert_eq!(spender.ask("Hello again").await, shop::FALLBACK);
    assert_eq!(other.ask("Hello").await, "Noted.");
    assert_eq!(system.model.requests().len(), 2);
    until("the alert", async || !receiver.calls().is_empty()).await;
    let alert = receiver.calls()[0].json();
    assert_eq!(alert["type"], "cap.reached");
    assert_has(text(&alert["data"]["reason"]), "PRUSIK_CAP_CONTACT_TOKENS");
    system.verify().await;
}

#[tokio::test]
async fn the_daily_cap_stops_the_model_for_all_and_a_person_can_still_be_reached() {
    let system = Setup::shop(Layout::OneProcess).env("PRUSIK_CAP_DAILY_TOKENS", "1").start().await;
    assert_eq!(system.visitor(Via::Web).await.ask("Hello").await, "Noted.");

    let late = system.visitor(Via::Web).await;
    assert_eq!(late.ask("Hello").await, shop::FALLBACK);
    assert_has(&late.ask("I want to talk to a person").await, "our team");
    assert_eq!(system.model.requests().len(), 1);
    system.verify().await;
}

#[tokio::test]
async fn past_capacity_a_webhook_gets_503_and_its_retry_is_answered() {
    let gate = Gate::new();
    let held = gate.clone();
    let setup = Setup::shop(Layout::OneProcess).env("PRUSIK_BUSY_MAX", "1");
    let system = setup.model(move |asked| shop::puppet(asked).after(held.clone())).start().await;
    let (first, late) = (system.visitor(Via::Whatsapp).await, system.visitor(Via::Whatsapp).await);
    first.say("Hello").await;
    system.model.wait_for_requests(1).await;

    let message = late.compose("Hello", None);
    assert_eq!(late.post(&message).await, 503);
    gate.open();
    until("room", async || late.post(&message).await == 200).await;
    assert_eq!(late.hear().await.text, "Noted.");
    system.verify().await;
}
