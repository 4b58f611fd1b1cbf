//! A person who opted out gets no message that the business starts.

use prusik_stand_ins::backend::{BackendStandIn, Respond};
use prusik_stand_ins::meta::{Channel, Fault, Person};
use serde_json::json;

use super::{NOTHING, greeted, setup};
use crate::events::with_receiver;
use crate::support::{Layout, Ran, Setup, System, Via, assert_has, until};

on_both_buses!(a_stop_holds_for_the_contact_until_they_start_again);

async fn offer(system: &System, digits: &str, more: &[&str]) -> Ran {
    system.run(&[&["send", "--to", &format!("+{digits}"), "--template", "spring_sale"], more].concat()).await
}

async fn a_stop_holds_for_the_contact_until_they_start_again(layout: Layout) {
    let receiver = BackendStandIn::start(|_| Respond::raw(204, "")).await;
    let system = with_receiver(Setup::shop(layout), &receiver).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    assert_has(&visitor.ask("Parar").await, "won't get any more messages");
    let first = visitor.conversation().await;
    assert_eq!(system.idle(&first).await["opted_out"], "all");
    assert_eq!(receiver.wait_for_calls(1).await[0].json()["type"], "contact.opted_out");
    system.run(&["close", &first]).await.ok();
    system.restart("orchestrator").await;

    assert_has(&offer(&system, &visitor.id, &["--service"]).await.refused(), "opted out");
    visitor.say("STOP").await;
    assert_eq!(visitor.ask("When are you open?").await, "Noted.");
    assert_has(&visitor.ask("Voltar").await, "our messages again");
    offer(&system, &visitor.id, &[]).await.ok();
    assert_eq!(visitor.rest().await.len(), 1);
    system.verify().await;
}

#[tokio::test]
async fn metas_marketing_opt_out_stops_all_but_service_messages_even_for_someone_unknown() {
    let system = setup().start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    let prefers = async |value: &str, timestamp: u64| {
        let item =
            json!({"wa_id": visitor.id, "category": "marketing_messages", "value": value, "timestamp": timestamp});
        system.webhook(Channel::Whatsapp, &visitor.person().change("user_preferences", "user_preferences", item)).await
    };
    prefers("stop", 1_790_000_000).await;
    assert_has(&offer(&system, &visitor.id, &[]).await.refused(), "opted out of marketing");
    offer(&system, &visitor.id, &["--service"]).await.ok();
    prefers("resume", 1_790_000_060).await;
    offer(&system, &visitor.id, &[]).await.ok();
    assert_eq!(visitor.rest().await.len(), 2);
    system.verify().await;
}

#[tokio::test]
async fn a_message_that_waits_in_a_closed_conversation_does_not_leave_after_a_stop() {
    let system = setup().start().await;
    let visitor = greeted(&system, Via::Whatsapp).await;
    let first = visitor.conversation().await;
    system.meta.fail_recipient(&visitor.id, Some(Fault::Error(131042)));
    system.run(&["send", "--conversation", &first, "--text", "Ten percent off"]).await.ok();
    system.run(&["close", &first]).await.ok();
    visitor.say("STOP").await;
    system.meta.fail_recipient(&visitor.id, None);
    system.idle(&first).await;
    let heard = visitor.rest().await;
    assert!(heard.len() == 1 && heard[0].contains("START"), "{heard:?}");
    system.verify().await;
}

#[tokio::test]
async fn an_opt_out_outlasts_erasure_and_follows_a_number_to_its_owners_other_contact() {
    let system = setup().start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    let phone = format!("+{}", visitor.id);
    system.run(&["contacts", "opt-out", &phone]).await.ok();
    system.run(&["contacts", "erase", &phone]).await.ok();
    system.run(&["contacts", "export", &phone]).await.refused();
    assert_has(&offer(&system, &visitor.id, &[]).await.refused(), "opted out");

    let mut person = Person::new(Channel::Whatsapp, "GB.7001");
    system.webhook(Channel::Whatsapp, &person.text("Hello")).await;
    person.phone = Some(visitor.id.clone());
    system.webhook(Channel::Whatsapp, &person.text("It is me")).await;
    assert_has(&offer(&system, &visitor.id, &[]).await.refused(), "opted out");
    system.run(&["contacts", "opt-in", &phone]).await.ok();
    offer(&system, &visitor.id, &[]).await.ok();
    system.verify().await;
}

#[tokio::test]
async fn an_opt_out_outlasts_retention() {
    let system = setup().env("PRUSIK_RETENTION_DAYS", "0.00003").start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.ask("BAJA").await;
    until("the conversation to be erased", async || super::conversations(&system).await == 0).await;
    assert_has(&offer(&system, &visitor.id, &[]).await.refused(), "opted out");
    assert_eq!(visitor.inbox().await[1..].iter().map(|heard| &*heard.text).collect::<Vec<_>>(), NOTHING);
}
