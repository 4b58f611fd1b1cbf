//! When a visitor goes quiet: one follow-up, and one request for a rating.

use prusik_conversation::*;
use prusik_workspace::Line;

use crate::chat::Chat;
use crate::fixtures::*;

const NOTHING: [&str; 0] = [];

fn answered(settings: &str) -> Chat {
    let workspace = shop(|manifest| manifest.replace("  handoff:", &format!("  {settings}\n  handoff:")));
    let mut chat = Chat::new(WHATSAPP, &workspace);
    chat.exchange("I need a service", "Which day?");
    chat
}

fn follow_ups(chat: &Chat) -> usize {
    chat.events().filter(|event| matches!(event, Event::FollowedUp { .. })).count()
}

#[test]
fn a_follow_up_comes_once_however_often_the_engine_restarts() {
    let mut chat = answered("follow_up: {after: 2h, when: A booking was left open.}");
    chat.wait(2 * HOUR - SECOND);
    chat.restart();
    assert_eq!(chat.asking(), None);
    chat.wait(SECOND);
    chat.restart();
    assert!(chat.last_told().contains("A booking was left open."));
    chat.model_says("Shall I book it?");
    chat.restart();
    assert_eq!(chat.received(), ["Shall I book it?"]);
    chat.wait(20 * HOUR);
    assert_eq!((chat.asking(), follow_ups(&chat)), (None, 1));

    chat.exchange("Yes", "Which day, then?");
    chat.wait(2 * HOUR);
    assert_eq!(follow_ups(&chat), 2);
}

#[test]
fn a_follow_up_may_stay_silent_and_its_failure_troubles_nobody() {
    let endings: [fn(&mut Chat); 3] =
        [|chat| chat.model_says("NO_REPLY"), |chat| chat.model_says(""), Chat::model_fails];
    for ending in endings {
        let mut chat = answered("follow_up: {after: 2h}");
        chat.wait(2 * HOUR);
        ending(&mut chat);
        chat.wait(20 * HOUR);
        assert_eq!((chat.received(), chat.needs(), chat.asking()), (vec![], vec![], None));
    }
}

#[test]
fn a_message_to_another_account_a_takeover_an_opt_out_or_a_close_cancels_it() {
    let causes: [fn(&mut Chat); 5] = [
        |chat| drop(chat.take(Input::HeardElsewhere)),
        |chat| drop(chat.staff(StaffAction::Takeover)),
        |chat| drop((chat.staff(StaffAction::Takeover), chat.staff(StaffAction::Release))),
        |chat| drop(chat.staff(StaffAction::Close)),
        |chat| chat.says("STOP"),
    ];
    for (index, cause) in causes.into_iter().enumerate() {
        let mut chat = answered("follow_up: {after: 2h}");
        chat.wait(HOUR);
        cause(&mut chat);
        chat.received();
        chat.wait(5 * HOUR);
        assert_eq!(follow_ups(&chat), 0, "cause {index}");
    }
}

#[test]
fn a_message_stops_a_follow_up_that_is_being_written_or_waits_to_leave() {
    for written in [false, true] {
        let mut chat = answered("follow_up: {after: 2h}");
        chat.wait(2 * HOUR);
        if written {
            chat.model_says("Still there?");
        }
        chat.wait(SECOND);
        chat.says("Tuesday");
        if !written {
            chat.model_says("Still there?");
        }
        chat.model_says("Tuesday it is.");
        assert_eq!(chat.received(), ["Tuesday it is."], "written: {written}");
    }
}

#[test]
fn it_waits_for_its_hours_but_never_past_the_window() {
    let mut chat = answered(r#"follow_up: {after: 11h, hours: "09:00-20:00"}"#);
    assert_eq!(chat.snapshot().follow_up_at, Some(MONDAY_MORNING + 23 * HOUR));
    chat.wait(23 * HOUR);
    assert_eq!(follow_ups(&chat), 1);

    let mut chat = answered(r#"follow_up: {after: 11h, hours: "11:00-20:00"}"#);
    chat.wait(2 * DAY);
    assert_eq!((follow_ups(&chat), chat.received()), (0, vec![]));
}

#[test]
fn a_rating_is_asked_once_and_its_tap_starts_no_turn() {
    let mut chat = answered("rating: true");
    chat.wait(HOUR);
    let [question] = &chat.received()[..] else { panic!("one question") };
    assert!(question.starts_with(&chat.line(Line::RatingQuestion)), "{question}");
    chat.says("3");
    assert_eq!((chat.asking(), chat.snapshot().rating), (None, Some(Rating::Bad)));
    assert_eq!(chat.received(), [chat.line(Line::RatingThanks)]);

    chat.exchange("One more thing", "Yes?");
    chat.wait(3 * HOUR);
    chat.staff(StaffAction::Close);
    assert_eq!(chat.received(), NOTHING);
}

#[test]
fn nobody_is_asked_for_a_rating_while_they_wait_for_a_person() {
    let mut chat = answered("rating: true");
    chat.says("I want to talk to a human");
    chat.received();
    chat.wait(3 * HOUR);
    assert_eq!(chat.received(), NOTHING);
}

#[test]
fn whoever_answers_the_reopen_template_gets_the_message_that_it_announced() {
    let mut chat = Chat::new(WHATSAPP, &CAREFUL_SHOP);
    chat.exchange("Hello", "Hi!");
    chat.wait(2 * DAY);
    chat.take(outreach(
        notice("Your bike is ready"),
        Terms { unless_replied_since: Some(chat.now), ..Terms::default() },
    ));
    assert_eq!(chat.received(), ["template reopen"]);
    chat.wait(MINUTE);
    chat.says("Yes?");
    assert_eq!(chat.received(), ["Your bike is ready"]);
}

#[test]
fn a_typed_okay_is_a_rating_only_once_staff_have_closed() {
    let mut chat = answered("rating: true");
    chat.wait(HOUR);
    chat.received();
    chat.says("Okay");
    assert_eq!((chat.snapshot().rating, chat.last_told()), (None, "Okay".into()));

    let mut chat = answered("rating: true");
    chat.staff(StaffAction::Close);
    chat.received();
    assert_eq!(chat.state.ends_before(&Input::Message(text("okay")), chat.now), None);
    // On a shared browser, the next person starts over.
    chat.take(Input::Close { reason: CloseReason::New });
    assert!(chat.state.ends_before(&Input::Message(text("okay")), chat.now).is_some());
}
