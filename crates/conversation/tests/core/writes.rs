//! A write that may have run is never called failed, and is held until a person settles it.

use prusik_conversation::*;
use prusik_workspace::Line;
use serde_json::json;

use crate::chat::{Chat, assert_refused};
use crate::fixtures::*;

fn approved(chat: &mut Chat) {
    let card = chat.card_for("A100");
    chat.received();
    chat.sends(tap(card.approve_choice()));
}

fn after_an_unknown_cancel() -> Chat {
    let mut chat = Chat::whatsapp();
    approved(&mut chat);
    chat.backend_answers(timed_out());
    chat.model_says("I am not sure.");
    chat.received();
    chat
}

/// Whether a card follows.
fn asks_again(chat: &mut Chat, arguments: &str) -> bool {
    chat.says("Please try again");
    chat.model_answers(calls(&[("cancel_order", arguments)]));
    chat.model_says("Done!");
    let (received, pending) = (chat.received(), chat.snapshot().approvals.pop());
    match &pending {
        Some(request) => drop(chat.staff(StaffAction::Deny { approval: request.id.clone() })),
        None => assert_eq!(received, [&chat.line(Line::WriteUnknown), "Done!"]),
    }
    chat.received();
    pending.is_some()
}

#[test]
fn the_same_write_is_held_however_it_is_spelt() {
    let mut chat = after_an_unknown_cancel();
    for same in [r#"{"order": "A100"}"#, r#"{"order": " a100"}"#, r#"{"note": "second try", "order": "A100"}"#] {
        assert!(!asks_again(&mut chat, same), "{same}");
    }
    for other in [r#"{"order": "A101"}"#, r#"{"order": "A100", "amount": 5}"#] {
        assert!(asks_again(&mut chat, other), "{other}");
    }
}

#[test]
fn the_hold_lasts_into_the_next_conversation_and_ends_when_staff_settle() {
    let mut later = after_an_unknown_cancel().next();
    assert!(!asks_again(&mut later, r#"{"order": "A100"}"#));
    later.take(Input::Inform(Standing::default()));
    assert!(asks_again(&mut later, r#"{"order": "A100"}"#));

    let mut chat = after_an_unknown_cancel();
    let write = chat.snapshot().unknown_writes.remove(0).id;
    assert_refused(chat.staff(StaffAction::Dismiss), "settle it");
    chat.staff(StaffAction::Close);
    assert_eq!(chat.needs(), [Need::UnknownWrite]);
    assert_eq!(chat.staff(StaffAction::Settle { write: write.clone(), ran: false }), Outcome::Accepted);
    assert_eq!((chat.needs(), chat.state.standing_after(&Standing::default(), &[])), (vec![], Standing::default()));
    assert_refused(chat.staff(StaffAction::Settle { write, ran: true }), "settled already");
}

#[test]
fn a_write_that_still_runs_in_a_closed_conversation_gets_no_second_card() {
    let mut chat = Chat::web();
    approved(&mut chat);
    let mut later = chat.next();
    later.says("Cancel it");
    later.model_calls("cancel_order", "A100");
    assert!(later.last_told().contains("running now") && later.snapshot().approvals.is_empty());
}

#[test]
fn a_write_that_one_answer_holds_twice_runs_once_and_both_calls_get_its_result() {
    let mut chat = Chat::web();
    chat.says("Save it");
    let twice = [r#"{"order": "A1", "amount": 20}"#, r#"{"amount": 20.0, "order": "A1"}"#, r#"{"order": "A2"}"#];
    chat.model_answers(calls(&twice.map(|arguments| ("save_note", arguments))));
    assert_eq!(chat.backend_answers(ok(json!({"saved": "first"}))).arguments["order"], "A1");
    assert_eq!(chat.backend_answers(ok(json!({"saved": "second"}))).arguments["order"], "A2");
    assert_eq!(format!("{:?}", chat.prompt().messages).matches("first").count(), 2);
}

#[test]
fn the_model_is_told_that_an_approved_write_is_running() {
    let mut chat = Chat::web();
    approved(&mut chat);
    chat.says("Is it done?");
    assert!(chat.model_sees("is running now"));
    chat.model_calls("cancel_order", "A100");
    assert!(chat.last_told().contains("running now"), "{}", chat.last_told());
}

#[test]
fn the_engine_says_that_an_approved_write_failed_before_the_model_can_call_it_done() {
    let mut chat = Chat::whatsapp();
    approved(&mut chat);
    chat.backend_answers(turned_down());
    chat.model_says("Done!");
    assert_eq!(chat.received(), [&chat.line(Line::WriteFailed), "Done!"]);
}

#[test]
fn an_mcp_error_of_an_approved_write_is_told_once_and_as_no_more_than_an_error() {
    let mut chat = Chat::whatsapp();
    approved(&mut chat);
    chat.backend_answers(ToolResult::error(ErrorKey::ToolError, "The receipt was not sent").into());
    chat.model_answers(calls(&[("cancel_order", "{}")]));
    chat.model_says("Done!");
    assert_eq!(chat.received(), [&chat.line(Line::WriteError), "Done!"]);
}

#[test]
fn an_mcp_error_troubles_staff_only_when_the_same_write_is_asked_for_again() {
    for (key, is_held) in [("tool_error", true), ("mcp_error", true), ("rejected", false)] {
        let mut chat = Chat::whatsapp();
        approved(&mut chat);
        chat.backend_answers(ToolResult::error(key, "The receipt was not sent").into());
        chat.model_says("Sorry.");
        assert!(asks_again(&mut chat, r#"{"order": "A101"}"#) && chat.needs().is_empty());
        for same in [r#"{"note": "second try", "order": "A100"}"#, r#"{"order": "A100"}"#] {
            assert_eq!(asks_again(&mut chat, same), !is_held, "{key}");
        }
        let writes = chat.snapshot().unknown_writes;
        assert_eq!(writes.len(), usize::from(is_held));
        for write in writes {
            assert_eq!(chat.staff(StaffAction::Settle { write: write.id, ran: false }), Outcome::Accepted);
        }
        assert!(asks_again(&mut chat, r#"{"order": "A100"}"#));
    }
}

#[test]
fn staff_can_settle_an_mcp_error_before_it_is_asked_for_again() {
    let mut chat = Chat::whatsapp();
    approved(&mut chat);
    chat.backend_answers(ToolResult::error(ErrorKey::ToolError, "The receipt was not sent").into());
    chat.model_says("Sorry.");
    let write = chat.state.standing_after(&Default::default(), &[]).erred.remove(0).write.id;
    let settle = StaffAction::Settle { write, ran: false };
    assert_eq!(chat.staff(settle.clone()), Outcome::Accepted);
    assert!(matches!(chat.staff(settle), Outcome::Refused { .. }));
    assert!(asks_again(&mut chat, r#"{"order": "A100"}"#) && chat.needs().is_empty());
}

#[test]
fn an_mcp_error_holds_its_repeat_in_later_conversations_for_a_week() {
    for (days, is_held) in [(6, true), (8, false)] {
        let mut chat = Chat::whatsapp();
        approved(&mut chat);
        chat.backend_answers(ToolResult::error(ErrorKey::ToolError, "The receipt was not sent").into());
        chat.model_says("Sorry.");
        chat.received();
        let mut later = chat.next();
        later.now += days * DAY;
        assert!(asks_again(&mut later, r#"{"order": "A101"}"#));
        assert_eq!(asks_again(&mut later, r#"{"order": "A100"}"#), !is_held, "{days}");
    }
}

#[test]
fn a_refusal_of_the_second_attempt_does_not_show_that_the_first_failed() {
    let mut chat = Chat::web();
    chat.signs_in("maya", DAY);
    chat.says("Refund it");
    chat.model_calls("refund", "A100");
    chat.model_says("I have asked.");
    chat.received();
    chat.staff(StaffAction::Approve { approval: chat.snapshot().approvals[0].id.clone() });
    for answer in [timed_out(), turned_down(), turned_down()] {
        chat.backend_answers(answer);
    }
    assert_eq!((chat.received(), chat.needs()), (vec![chat.line(Line::WriteUnknown)], vec![Need::UnknownWrite]));
}
