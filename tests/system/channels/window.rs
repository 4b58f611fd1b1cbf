//! The 24 hours in which Meta allows free text, and the ways round their end.

use std::time::Duration;

use prusik_stand_ins::meta::Channel;
use prusik_stand_ins::meta::webhooks::aged;

use super::{MESSENGERS, delivery, greeted, setup, staff};
use crate::support::{Setup, System, Via, Visitor, assert_has};

fn with_template() -> Setup {
    setup().manifest("whatsapp: {reopen_template: {name: still_there, language: pt_PT}}")
}

/// Someone whose only message was sent two days ago, and has just come.
async fn late(system: &System, via: Via) -> Visitor<'_> {
    let visitor = system.visitor(via).await;
    system.meta.close_window(via.messenger().expect("a messenger"), &visitor.id);
    visitor.deliver(&aged(visitor.compose("say Sorry for the wait", None), Duration::from_secs(48 * 3600))).await;
    visitor
}

async fn hears_the_template(system: &System, visitor: &Visitor<'_>) {
    visitor.hear().await;
    let template = system.meta.sent().pop().expect("a message").body["template"].take();
    assert_eq!((&template["name"], &template["language"]["code"]), (&"still_there".into(), &"pt_PT".into()));
}

#[tokio::test]
async fn one_template_asks_for_a_word_and_what_waited_follows_it() {
    let system = with_template().start().await;
    let visitor = late(&system, Via::Whatsapp).await;
    hears_the_template(&system, &visitor).await;
    staff(&system, &visitor, &["reply", "Your tea is ready"]).await;
    staff(&system, &visitor, &["reply", "We close at six"]).await;
    system.restart("orchestrator").await;

    system.meta.open_window(Channel::Whatsapp, &visitor.id);
    visitor.say("Yes?").await;
    assert_eq!(visitor.rest().await, ["Your tea is ready", "We close at six"]);
    assert!(system.meta.refusals().is_empty());
    system.verify().await;
}

#[tokio::test]
async fn when_meta_closes_the_window_first_the_reply_is_kept_whichever_way_it_says_so() {
    let system = with_template().start().await;
    for by_status in [false, true] {
        let visitor = greeted(&system, Via::Whatsapp).await;
        if !by_status {
            system.meta.close_window(Channel::Whatsapp, &visitor.id);
        }
        staff(&system, &visitor, &["reply", "Your tea is ready"]).await;
        if by_status {
            visitor.rest().await;
            visitor.deliver(&system.meta.sent().pop().expect("the reply").failed(131047)).await;
        }
        hears_the_template(&system, &visitor).await;
        system.meta.open_window(Channel::Whatsapp, &visitor.id);
        visitor.say("Yes?").await;
        assert_eq!(visitor.rest().await, ["Your tea is ready"]);
        assert_eq!(delivery(&system, &visitor).await.0, "sent");
    }
    system.verify().await;
}

#[tokio::test]
async fn with_no_template_the_agents_late_reply_fails_and_is_never_tagged_as_a_persons() {
    let system = setup().start().await;
    for via in MESSENGERS {
        let (status, reason) = delivery(&system, &late(&system, via).await).await;
        assert_eq!(status, "failed");
        assert_has(&reason, "window");
    }
    assert_eq!(system.meta.sent(), []);
    system.verify().await;
}

#[tokio::test]
async fn on_instagram_staff_carry_the_human_agent_tag_only_outside_the_window() {
    let system = setup().start().await;
    for (visitor, tag) in
        [(greeted(&system, Via::Instagram).await, None), (late(&system, Via::Instagram).await, Some("HUMAN_AGENT"))]
    {
        visitor.rest().await;
        staff(&system, &visitor, &["reply", "Marit here"]).await;
        assert_eq!(visitor.rest().await, ["Marit here"]);
        assert_eq!(system.meta.sent().pop().expect("the reply").body["tag"].as_str(), tag);
    }
    system.verify().await;
}

#[tokio::test]
async fn a_text_to_a_stranger_waits_behind_the_template() {
    let system = with_template().start().await;
    let visitor = system.visitor(Via::Whatsapp).await;
    system.run(&["send", "--to", &visitor.id, "--text", "Your tea is ready"]).await.ok();
    hears_the_template(&system, &visitor).await;
    visitor.say("Yes?").await;
    assert_eq!(visitor.rest().await, ["Your tea is ready", "Noted."]);
    system.verify().await;
}
