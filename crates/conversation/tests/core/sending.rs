//! Claims, order, retries and unknown outcomes.

use prusik_conversation::*;

use crate::chat::*;
use crate::fixtures::*;

fn with_a_reply() -> Chat {
    let mut chat = Chat::whatsapp();
    chat.says("Hello");
    chat.model_says("Hi.");
    chat
}

#[test]
fn parts_leave_one_at_a_time_and_each_try_is_granted_once() {
    let mut chat = Chat::instagram();
    chat.says("Tell me everything");
    chat.model_says(&["First", "Second", "Third"].map(|word| format!("{word} ").repeat(120)).join("\n\n"));
    let first = chat.claim();
    assert_refused(chat.take(Input::Claim { id: first.id }), "not the next");
    assert_refused(chat.take(Input::Claim { id: SendId { part: 1, ..first.id } }), "not the next");
    chat.take(Input::SendEnded { id: first.id, outcome: sent("out-1") });
    let rest = chat.received();
    assert!(rest.len() == 2 && rest[0].starts_with("Second") && rest[1].starts_with("Third"));
}

#[test]
fn a_retry_waits_as_long_as_the_channel_asks_within_reason() {
    let mut chat = with_a_reply();
    chat.send(retry(30 * SECOND));
    let (parcel, not_before) = chat.next_part().unwrap();
    assert_eq!(not_before, chat.now + 30 * SECOND);
    assert_refused(chat.take(Input::Claim { id: parcel.id }), "not the next");
    chat.send(retry(Millis::MAX));
    assert_eq!(chat.next_part().unwrap().1, chat.now + DAY);
}

#[test]
fn endless_retries_are_given_up() {
    let mut chat = with_a_reply();
    (0..64).for_each(|_| drop(chat.send(retry(0))));
    assert_eq!((chat.failed_sends(), chat.next_part()), (1, None));
}

#[test]
fn a_long_pause_loses_nothing_and_uses_up_no_retries() {
    let mut chat = with_a_reply();
    (0..100).for_each(|_| drop(chat.send(SendOutcome::Paused { reason: "the token is dead".into() })));
    chat.send(retry(0));
    assert_eq!(chat.received(), ["Hi."]);
}

#[test]
fn a_message_that_fails_for_good_holds_up_no_other() {
    let mut chat = Chat::whatsapp();
    chat.says("Hello");
    chat.staff_says("One");
    chat.staff_says("Two");
    chat.send(SendOutcome::Failed { reason: "undeliverable".into() });
    assert_eq!((chat.failed_sends(), chat.received()), (1, vec!["Two".into()]));
}

#[test]
fn an_unknown_outcome_is_resent_once_after_a_minute_and_then_reported() {
    let mut chat = with_a_reply();
    chat.send(unknown());
    assert_eq!(chat.next_part().unwrap().1, chat.now + MINUTE);
    chat.send(unknown());
    assert_eq!((chat.failed_sends(), chat.next_part()), (0, None));
    chat.wait(MINUTE);
    assert!(chat.failed_sends() == 1 && !chat.state.is_busy());
}

#[test]
fn a_status_settles_a_send_whether_it_beats_the_answer_or_replaces_it() {
    for outcome in [None, Some(unknown())] {
        let mut chat = with_a_reply();
        let parcel = chat.claim();
        outcome.into_iter().for_each(|outcome| drop(chat.take(Input::SendEnded { id: parcel.id, outcome })));
        chat.status(&parcel, "out-1", Progress::Read, None);
        chat.status(&parcel, "out-1", Progress::Sent, None);
        assert!(!chat.state.is_busy());
    }
}

#[test]
fn a_claim_with_no_report_counts_as_unknown_and_a_restart_waits_for_queued_statuses() {
    let mut chat = with_a_reply();
    chat.claim();
    chat.wait(30 * SECOND);
    assert!(chat.next_part().is_some());
    chat.now += HOUR;
    chat.restart();
    assert_eq!(chat.next_part().unwrap().1, chat.now + MINUTE);
}

#[test]
fn a_very_late_answer_for_the_first_try_stops_further_ones() {
    let mut chat = with_a_reply();
    let first = chat.claim();
    chat.wait(30 * SECOND);
    chat.send(retry(0));
    chat.take(Input::SendEnded { id: first.id, outcome: sent("out-1") });
    assert!(!chat.state.is_busy());
}
