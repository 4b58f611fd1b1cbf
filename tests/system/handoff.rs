//! A visitor can always reach a person, and the agent is silent meanwhile.

use serde_json::json;

use crate::support::{Layout, Setup, Via, assert_has, items, shop};

on_both_buses!(a_person_is_asked_for_replies_and_releases_on_every_channel);

const NOTICE: &str = "I've passed this conversation to our team. Someone will reply here.";
const REQUEST: &str = "Can I talk to a person, please?";

async fn a_person_is_asked_for_replies_and_releases_on_every_channel(layout: Layout) {
    let system = Setup::shop(layout).start().await;
    for (earlier, via) in Via::ALL.into_iter().enumerate() {
        let visitor = system.visitor(via).await;
        assert_eq!(visitor.ask(REQUEST).await, NOTICE);
        visitor.say("My caddy came dented.").await;
        visitor.wait_for(2, "visitor_said").await;
        assert_eq!(visitor.rest().await, [""; 0]);

        let id = visitor.conversation().await;
        let waiting = system.json(&["conversations", "--handoff", "waiting"]).await;
        let listed: Vec<_> = items(&waiting).iter().map(|one| (one["id"].clone(), one["channel"].clone())).collect();
        assert_eq!(listed, [(json!(id), json!(via.name()))]);

        assert_eq!(system.json(&["reply", &id, "A new caddy is on its way."]).await["handoff"], "human");
        assert_eq!(visitor.hear().await.text, "A new caddy is on its way.");
        assert_eq!(system.model.requests().len(), earlier);

        assert_eq!(system.json(&["release", &id]).await["handoff"], "agent");
        assert_eq!(visitor.ask("say Anything else?").await, "Anything else?");
        let prompt = system.model.requests().pop().unwrap().to_string();
        assert_has(&prompt, "My caddy came dented.");
        assert_has(&prompt, "A new caddy is on its way.");
    }
    system.verify().await;
}

#[tokio::test]
async fn the_model_and_the_count_of_turns_hand_off_too() {
    let rules = "handoff: {after_turns: 3, when: [a parcel is damaged]}";
    let system = Setup::shop(Layout::OneProcess).edit("prusik.yml", "handoff: {}", rules).start().await;
    for via in Via::ALL {
        let visitor = system.visitor(via).await;
        assert_eq!(visitor.ask(r#"call handoff {"reason": "a damaged parcel"}"#).await, NOTICE);
        assert_eq!(visitor.rest().await, [""; 0]);
        let trigger = json!({"type": "model", "reason": "a damaged parcel"});
        assert_eq!(visitor.events("handoff_requested").await[0]["trigger"], trigger);

        let talker = system.visitor(via).await;
        assert_eq!(talker.ask("The person at your stall was kind.").await, "Noted.");
        assert_eq!(talker.ask("I liked the oolong.").await, "Noted.");
        assert_eq!(talker.ask("And the sencha.").await, NOTICE);
    }
    system.verify().await;
}

#[tokio::test]
async fn the_agent_answers_again_after_staff_have_been_silent() {
    let setup = Setup::shop(Layout::OneProcess).edit("prusik.yml", "handoff: {}", "handoff: {return_after: 1s}");
    let system = setup.start().await;
    let visitor = system.visitor(Via::Web).await;
    assert_eq!(visitor.ask(REQUEST).await, NOTICE);
    system.restart("orchestrator").await;

    visitor.wait_for(1, "released").await;
    assert_eq!(visitor.ask("say Still here.").await, "Still here.");
    assert_eq!(system.state(&visitor.conversation().await).await["unanswered"], true);
    system.verify().await;
}

#[tokio::test]
async fn outside_the_hours_the_notice_names_the_next_opening_in_the_business_language() {
    let day = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(72)).strftime("%a").to_string();
    let business = format!("timezone: Europe/Lisbon, language: pt, hours: {{{}: \"09:45-12:00\"}}", day.to_lowercase());
    let setup = Setup::shop(Layout::OneProcess).edit("prusik.yml", "timezone: Europe/Lisbon", &business);
    let system =
        setup.edit("prusik.yml", "  handoff:", "  messages: {card_heading: Tudo certo?}\n  handoff:").start().await;
    let visitor = system.visitor(Via::Whatsapp).await;

    visitor.say(shop::CANCEL).await;
    assert_has(&visitor.card().await.0, "Tudo certo?");
    assert_eq!(system.meta.sent().pop().unwrap().buttons[0].0, "Aprovar");
    let notice = visitor.ask("Quero falar com uma pessoa").await;
    assert!(notice.contains("equip") && notice.contains("9:45"), "{notice}");
    system.verify().await;
}

#[tokio::test]
async fn a_staff_action_on_a_closed_or_unknown_conversation_says_so() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    visitor.ask("Hello").await;
    let closed = visitor.conversation().await;
    system.run(&["close", &closed]).await.ok();

    for (id, cause) in [(closed.as_str(), "is closed"), ("nothing-like-an-id", "no conversation")] {
        for args in [&["takeover", id][..], &["release", id], &["reply", id, "Hello"]] {
            let refusal = system.run(args).await.refused();
            assert_has(&refusal, cause);
            assert_has(&refusal, "prusik conversations");
        }
    }
    assert_eq!(visitor.ask("say A fresh start.").await, "A fresh start.");
    assert_ne!(visitor.conversation().await, closed);
    system.verify().await;
}
