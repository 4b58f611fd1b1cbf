//! Telling the agent's own messages from a person's, and keeping quiet once a person has spoken.

use prusik_stand_ins::gate::Gate;
use prusik_stand_ins::meta::Fault;
use prusik_stand_ins::model::Reply;
use serde_json::json;

use super::{MESSENGERS, NOTHING, greeted, handoff, last_prompt, replies, setup, slow, staff};
use crate::support::{Via, assert_has, shop};

#[tokio::test]
async fn the_echo_of_any_send_of_ours_is_neither_answered_nor_taken_for_a_person() {
    let system = setup().start().await;
    let visitor = greeted(&system, Via::Instagram).await;
    for words in [&format!("say {}", "Tea leaves. ".repeat(200)), shop::CANCEL, "Hello"] {
        visitor.say(words).await;
        visitor.rest().await;
    }
    system.run(&["send", "--channel", "instagram", "--to", &visitor.id, "--text", "Your tea is here"]).await.ok();
    visitor.rest().await;
    let (asked, sent) = (system.model.requests().len(), system.meta.sent());
    system.restart("orchestrator").await;
    for sent in sent.iter().rev().chain(&sent) {
        visitor.deliver(&sent.echo()).await;
    }
    assert_eq!(visitor.rest().await, NOTHING);
    assert_eq!((handoff(&system, &visitor).await.as_str(), system.model.requests().len()), ("agent", asked));

    // The same words under another id are someone else's.
    visitor.deliver(&visitor.person().staff_echo("Noted.")).await;
    assert_eq!(handoff(&system, &visitor).await, "human");
    system.verify().await;
}

#[tokio::test]
async fn an_echo_that_beats_the_answer_to_its_send_is_one_message() {
    let system = setup().start().await;
    // Instagram may rewrite the text, and then only the id can match.
    for (count, text) in [(1, "Noted."), (2, "Noted!")] {
        let (visitor, gate) = (system.visitor(Via::Instagram).await, Gate::new());
        system.meta.fail_next(Fault::AcceptThenDelay(gate.clone()));
        visitor.say("Hello").await;
        let mut sent = system.meta.wait_for_sent(count).await.remove(count - 1);
        sent.text = text.into();
        visitor.deliver(&sent.echo()).await;
        gate.open();
        assert_eq!(replies(&system, &visitor).await.len(), 1);
        assert_eq!(handoff(&system, &visitor).await, "agent");
    }
    system.verify().await;
}

#[tokio::test]
async fn a_persons_echo_during_a_send_stops_the_parts_after_it() {
    let system = setup().start().await;
    for (count, via) in (1..).zip(MESSENGERS) {
        let (visitor, gate) = (system.visitor(via).await, Gate::new());
        system.meta.fail_next(Fault::AcceptThenDelay(gate.clone()));
        visitor.say(&format!("say {}", "Tea leaves. ".repeat(400))).await;
        system.meta.wait_for_sent(count).await;
        visitor.deliver(&visitor.person().staff_echo("Marit here")).await;
        gate.open();
        assert_eq!(visitor.rest().await.len(), 1);
        assert_eq!(handoff(&system, &visitor).await, "human");
    }
    system.verify().await;
}

#[tokio::test]
async fn once_a_person_speaks_from_anywhere_the_agent_is_silent_until_released() {
    for (via, from_app) in MESSENGERS.into_iter().flat_map(|via| [(via, true), (via, false)]) {
        let (setup, gate) = slow(setup());
        let system = setup.start().await;
        let visitor = system.visitor(via).await;
        visitor.say("Think slowly").await;
        system.model.wait_for_requests(1).await;
        if from_app {
            visitor.deliver(&visitor.person().staff_echo("Marit here")).await;
        } else {
            staff(&system, &visitor, &["reply", "Marit here"]).await;
            assert_eq!(visitor.hear().await.text, "Marit here");
        }
        gate.open();
        visitor.say("Are you there?").await;
        assert_eq!((visitor.rest().await.len(), system.model.requests().len()), (0, 1));

        staff(&system, &visitor, &["release"]).await;
        assert_eq!(visitor.rest().await, ["Noted."]);
        assert_eq!(visitor.ask("say Back").await, "Back");
        assert_has(&last_prompt(&system), "Marit here");
        system.verify().await;
    }
}

#[tokio::test]
async fn a_handoff_is_announced_once_whatever_else_the_model_says() {
    let handoffs = || Reply::calls([("handoff", json!({"reason": "Upset"})), ("handoff", json!({"reason": "Very"}))]);
    let system = setup().model(move |_| handoffs().saying("I am passing you to our team.")).start().await;
    for via in MESSENGERS {
        for opening in ["My kettle broke", "Let me talk to a person"] {
            let visitor = system.visitor(via).await;
            assert_has(&visitor.ask(opening).await, "passed this conversation to our team");
            visitor.say("I want to talk to a person").await;
            assert_eq!(visitor.rest().await, NOTHING);
        }
    }
    assert_eq!(system.model.requests().len(), 2);
    system.verify().await;
}
