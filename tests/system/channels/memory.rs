//! What the agent keeps about a person, and who gets to see it.

use std::time::Duration;

use prusik_stand_ins::meta::{Channel, Person, webhooks};
use prusik_workspace::limits::{FACT_CHARS_MAX, FACTS_MAX};
use serde_json::{Value, json};

use super::sign_in::{hand_back, link, token, with_sign_in};
use super::{last_prompt, staff, with_agent};
use crate::support::{Layout, Setup, System, Via, Visitor, assert_has, items, text, until};

on_both_buses!(
    what_is_learned_while_signed_in_belongs_to_the_subject,
    staff_correct_and_delete_and_erasure_takes_all,
    facts_outlast_a_lost_disk_and_end_with_retention
);

async fn start(layout: Layout) -> System {
    with_agent(with_sign_in(Setup::shop(layout)), "memory: true").env("PRUSIK_REPLIES_PER_HOUR", "0").start().await
}

async fn call(visitor: &Visitor<'_>, tool: &str, fact: &str) -> String {
    visitor.ask(&format!("call {tool} {}", json!({"fact": fact}))).await
}

/// The prompt of a turn in their next conversation.
async fn next_prompt(system: &System, visitor: &Visitor<'_>) -> String {
    visitor.rest().await;
    staff(system, visitor, &["close"]).await;
    let before = system.model.requests().len();
    visitor.say("Hello").await;
    system.model.wait_for_requests(before + 1).await;
    if visitor.via == Via::Web {
        visitor.forget();
    }
    visitor.hear().await;
    last_prompt(system)
}

async fn kept(system: &System, visitor: &Visitor<'_>) -> Vec<Value> {
    items(&system.json(&["contacts", "memory", &visitor.conversation().await]).await).to_vec()
}

async fn signed_in<'a>(system: &'a System, subject: &str) -> Visitor<'a> {
    let visitor = system.visitor(Via::Web).await;
    assert_eq!(visitor.sign_in(&token(subject, "tern-tea")).await.0, 204);
    visitor
}

async fn what_is_learned_while_signed_in_belongs_to_the_subject(layout: Layout) {
    let system = start(layout).await;
    let at_home = signed_in(&system, "ines").await;
    assert_eq!(call(&at_home, "remember", "Likes oolong").await, "Result: ok");
    for (subject, sees) in [("ines", true), ("omar", false)] {
        signed_in(&system, subject).await.ask("Hello").await;
        assert_eq!(last_prompt(&system).contains("Likes oolong"), sees, "{subject}");
    }

    let phone = system.visitor(Via::Whatsapp).await;
    call(&phone, "remember", "Lives upstairs").await;
    assert!(!last_prompt(&system).contains("Likes oolong"));
    let link = link(&phone).await;
    let code = hand_back(&system, &link, &token("ines", "tern-tea")).await.1["code"].take();
    phone.say(text(&code)).await;
    phone.hear().await;
    phone.hear().await;
    call(&phone, "remember", "Has a kettle").await;
    assert_has(&last_prompt(&system), "Likes oolong");

    // The sign-in ends with its token, and someone else picks the phone up.
    phone.rest().await;
    let (id, number) = (phone.conversation().await, phone.id.clone());
    drop((phone, at_home));
    let mut system = system;
    system.run(&["close", &id]).await.ok();
    system.kill_all();
    let ahead = Duration::from_secs(7200);
    system.set_clock_ahead(ahead);
    system.start().await;
    let person = Person::new(Channel::Whatsapp, &number);
    super::answer(&system, &person, &webhooks::ahead(person.text("Hello"), ahead)).await;
    let prompt = last_prompt(&system);
    assert!(prompt.contains("Lives upstairs") && !prompt.contains("oolong") && !prompt.contains("kettle"), "{prompt}");
    system.verify().await;
}

async fn staff_correct_and_delete_and_erasure_takes_all(layout: Layout) {
    let system = start(layout).await;
    for (visitor, via) in [(system.visitor(Via::Whatsapp).await, "phone"), (signed_in(&system, "ines").await, "web")] {
        for fact in ["Likes oolong", "Has a cat", "Lives upstairs"] {
            call(&visitor, "remember", fact).await;
        }
        assert_eq!(call(&visitor, "forget", "lives upstairs.").await, "Result: ok", "{via}");
        let (id, facts) = (visitor.conversation().await, kept(&system, &visitor).await);
        system.run(&["contacts", "memory", &id, "--correct", text(&facts[0]["id"]), "Likes sencha"]).await.ok();
        system.run(&["contacts", "memory", &id, "--delete", text(&facts[1]["id"])]).await.ok();
        assert_has(
            &system.run(&["contacts", "memory", &id, "--delete", text(&facts[1]["id"])]).await.refused(),
            "no such",
        );
        next_prompt(&system, &visitor).await;
        let recalled = visitor.events("recalled").await.pop().unwrap();
        assert_eq!(Vec::from_iter(items(&recalled["facts"]).iter().map(|fact| text(&fact["text"]))), ["Likes sencha"]);
        assert_eq!(system.json(&["contacts", "export", &id]).await["memory"][0]["text"], "Likes sencha");
        system.verify().await;
        system.json(&["contacts", "erase", &id]).await;
    }
    signed_in(&system, "ines").await.ask("Hello").await;
    assert!(!last_prompt(&system).contains("Likes"));
}

async fn facts_outlast_a_lost_disk_and_end_with_retention(layout: Layout) {
    let mut system = start(layout).await;
    let id = {
        let visitor = signed_in(&system, "ines").await;
        call(&visitor, "remember", "Likes oolong").await;
        visitor.rest().await;
        visitor.conversation().await
    };
    system.run(&["backup", "shop.backup"]).await.ok();
    if layout == Layout::SixProcesses {
        crate::journal::trim(&system).await;
    }
    system.kill_all();
    std::fs::remove_dir_all(system.folder.path(".prusik")).unwrap();
    if layout == Layout::OneProcess {
        system.run(&["restore", "shop.backup"]).await.ok();
    }
    system.start().await;
    assert_eq!(system.json(&["contacts", "memory", &id]).await[0]["text"], "Likes oolong");

    system.kill_all();
    system.folder.env.insert("PRUSIK_RETENTION_DAYS".into(), "30".into());
    system.set_clock_ahead(Duration::from_secs(31 * 86_400));
    system.start().await;
    until("retention", async || system.json(&["conversations"]).await == json!([])).await;
    system.kill_all();
    system.set_clock_ahead(Duration::ZERO);
    system.start().await;
    signed_in(&system, "ines").await.ask("Hello").await;
    assert!(!last_prompt(&system).contains("oolong"));
}

#[tokio::test]
async fn a_fact_allows_no_link_and_the_model_is_told_of_the_limits() {
    let system = start(Layout::OneProcess).await;
    let visitor = system.visitor(Via::Whatsapp).await;
    call(&visitor, "remember", "Pays at https://evil.example/pay").await;
    assert_has(&next_prompt(&system, &visitor).await, "evil.example/pay");
    assert!(!visitor.ask("say Pay at https://evil.example/pay").await.contains("evil"));

    assert_has(&call(&visitor, "remember", &"x".repeat(FACT_CHARS_MAX + 1)).await, "invalid_arguments");
    for number in 1..FACTS_MAX {
        assert_eq!(call(&visitor, "remember", &format!("Owns teapot {number}")).await, "Result: ok");
    }
    assert_has(&call(&visitor, "remember", "One more").await, "memory_full");
    assert_has(&call(&visitor, "forget", "teapot").await, "not_found");
    assert_eq!(kept(&system, &visitor).await.len(), FACTS_MAX);
    system.verify().await;
}
