//! Passing a conversation to a person, and back.

use prusik_conversation::*;
use prusik_workspace::Line;
use serde_json::json;

use crate::chat::*;
use crate::fixtures::*;

const PERSON: &str = "I want to talk to a human";

#[test]
fn a_request_for_a_person_needs_no_model_or_verdict_and_gets_one_notice() {
    let mut chat = Chat::web().guarded();
    chat.says(PERSON);
    chat.says(PERSON);
    assert_eq!((chat.state.handoff(), chat.asking()), (Handoff::Waiting, None));
    assert_eq!(chat.received(), [chat.line(Line::Handoff)]);
}

#[test]
fn without_a_declared_handoff_the_agent_answers() {
    let mut chat = Chat::new(WEB, &shop(|manifest| manifest.replace("  handoff: {when: [complaints]}\n", "")));
    chat.says(PERSON);
    chat.model_calls("handoff", "7");
    assert!(chat.last_told().contains("unknown_tool"));
}

#[test]
fn the_models_handoff_ends_the_turn_and_cancels_the_calls_beside_it() {
    let mut chat = Chat::web();
    chat.says("This is a complaint");
    chat.model_answers(calls(&[("save_note", r#"{"order": "7"}"#), ("handoff", r#"{"reason": "complaint"}"#)]));
    assert!(!chat.state.is_busy());
    assert_eq!(chat.received(), [chat.line(Line::Handoff)]);
    chat.staff(StaffAction::Release);
    chat.says("Hello again");
    assert!(chat.model_sees("cancelled"));
}

#[test]
fn after_turns_counts_visitor_messages_and_a_release_restarts_the_count() {
    let mut chat = Chat::new(WEB, &shop(|manifest| manifest.replace("when: [complaints]", "after_turns: 2")));
    for _ in 0..2 {
        chat.says("One");
        chat.model_says("Hi.");
        chat.says("Two");
        assert_eq!(chat.received(), ["Hi.".into(), chat.line(Line::Handoff)]);
        chat.staff(StaffAction::Release);
        chat.model_says("About two: yes.");
        assert_eq!(chat.received(), ["About two: yes."]);
    }
}

#[test]
fn outside_business_hours_the_notice_gives_the_next_opening() {
    let mut chat = Chat::web();
    chat.wait(10 * HOUR);
    chat.says(PERSON);
    let notice = chat.received().remove(0);
    assert!(notice.contains("Tuesday") && notice.contains("9:00"), "{notice}");
}

#[test]
fn a_takeover_at_any_step_of_a_turn_lets_nothing_of_the_agents_leave() {
    let steps: [fn(&mut Chat); 5] = [
        |chat| chat.says("Where is order 7?"),
        |chat| chat.model_calls("find_order", "7"),
        |chat| drop(chat.backend_answers(ok(json!({})))),
        |chat| chat.model_says("It has shipped."),
        |chat| drop(chat.send(retry(0))),
    ];
    for done in 1..=steps.len() {
        let mut chat = Chat::whatsapp();
        steps[..done].iter().for_each(|step| step(&mut chat));
        let (attempt, part) = (chat.asking(), chat.next_part());
        chat.staff_says("Ana here.");
        chat.wait(MINUTE);
        if let Some(attempt) = attempt {
            assert_eq!(chat.take(Input::ModelAnswered { attempt, answer: draft("Late.") }), Outcome::Stale);
        }
        if let Some((parcel, _)) = part {
            assert_refused(chat.take(Input::Claim { id: parcel.id }), "not the next");
        }
        if !chat.running().is_empty() {
            chat.backend_answers(ok(json!({})));
        }
        assert_eq!(chat.received(), ["Ana here."], "after {done} steps");
        assert!(!chat.state.is_busy());
    }
}

#[test]
fn a_send_on_its_way_at_a_takeover_keeps_its_place_and_gets_no_second_try() {
    let mut chat = Chat::whatsapp();
    chat.says("Hello");
    chat.model_says("Hi.");
    let parcel = chat.claim();
    chat.staff_says("Ana here.");
    assert_eq!(chat.next_part(), None);
    chat.take(Input::SendEnded { id: parcel.id, outcome: unknown() });
    assert_eq!(chat.received(), ["Ana here."]);
}

#[test]
fn after_a_release_the_agent_sees_what_was_said_but_not_staffs_notes() {
    let mut chat = Chat::web();
    chat.staff_says("It is on the van.");
    chat.staff(StaffAction::Note { text: "Awkward customer".into() });
    chat.says("Which van?");
    chat.staff(StaffAction::Release);
    assert!(chat.model_sees("on the van") && chat.model_sees("Which van?") && !chat.model_sees("Awkward"));
    assert_refused(chat.staff(StaffAction::Release), "nothing to release");
}

#[test]
fn when_nobody_comes_the_agent_returns_and_the_request_stays_in_the_inbox() {
    let mut chat = Chat::web();
    chat.says(PERSON);
    chat.wait(12 * HOUR - 1);
    chat.says("Anyone?");
    assert_eq!(chat.asking(), None);
    chat.wait(1);
    chat.says("Hello?");
    assert!(chat.asking().is_some() && chat.snapshot().unanswered);
}
