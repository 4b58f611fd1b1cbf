//! Whenever a visitor is left without an answer, staff see it.

use prusik_conversation::*;

use crate::chat::{Chat, assert_refused};
use crate::fixtures::*;

#[test]
fn a_message_in_a_conversation_that_staff_hold_needs_them_until_it_is_answered_or_dismissed() {
    let mut chat = Chat::whatsapp();
    chat.says("I want to talk to a human");
    chat.received();
    assert_eq!(chat.needs(), [Need::Requested]);
    assert_refused(chat.staff(StaffAction::Dismiss), "waits for a person");
    chat.staff(StaffAction::Takeover);
    assert_eq!(chat.needs(), []);
    for end in [staff(StaffAction::Reply { text: "Yes".into() }), echo("app", "Yes"), staff(StaffAction::Dismiss)] {
        chat.says("Is my bike ready?");
        chat.staff(StaffAction::Note { text: "Looking".into() });
        assert_eq!(chat.needs(), [Need::Unanswered]);
        chat.take(end);
        assert_eq!(chat.needs(), []);
    }
}

#[test]
fn a_release_answers_a_question_that_is_waiting_and_no_other() {
    let mut chat = Chat::whatsapp();
    chat.says("Is my bike ready?");
    chat.staff(StaffAction::Takeover);
    assert_eq!(chat.needs(), [Need::Unanswered]);
    chat.staff(StaffAction::Release);
    chat.model_says("It is.");
    assert_eq!((chat.received(), chat.needs()), (vec!["It is.".into()], vec![]));
    chat.says("I want to talk to a human");
    chat.staff(StaffAction::Release);
    assert_eq!((chat.asking(), chat.needs()), (None, vec![]));
}

#[test]
fn a_question_that_it_is_too_late_to_answer_stays_listed() {
    let mut chat = Chat::web();
    chat.staff(StaffAction::Takeover);
    chat.says("Is my bike ready?");
    chat.now += 3 * DAY;
    chat.take(Input::Wake);
    assert_eq!((chat.state.handoff(), chat.asking(), chat.needs()), (Handoff::Agent, None, vec![Need::Unanswered]));
    chat.take(Input::Close { reason: CloseReason::Idle });
    assert_eq!(chat.needs(), [Need::Unanswered]);
    chat.staff(StaffAction::Dismiss);
    assert_eq!(chat.needs(), []);
}

#[test]
fn an_answer_that_is_stuck_is_listed_until_it_leaves() {
    let mut chat = Chat::whatsapp();
    chat.says("Hello");
    chat.model_says("Hi!");
    chat.wait(9 * MINUTE);
    assert_eq!(chat.needs(), []);
    chat.wait(MINUTE);
    assert_eq!(chat.needs(), [Need::Delayed]);
    assert_eq!((chat.received().len(), chat.needs()), (1, vec![]));
}
