//! A turn: asking, calling, correcting and giving up.

use prusik_conversation::*;
use prusik_workspace::Line;
use serde_json::json;

use crate::chat::*;
use crate::fixtures::*;

#[test]
fn a_question_leads_to_a_call_and_a_reply() {
    let mut chat = Chat::web();
    chat.says("Where is order 7?");
    assert!(chat.model_sees("[Monday 2026-03-02 10:00 Europe/London]"));
    chat.model_calls("find_order", "7");
    assert_eq!(chat.backend_answers(ok(json!({"status": "shipped"}))).arguments, json!({"order": "7"}));
    assert_eq!(chat.last_told(), r#"{"result":"ok","data":{"status":"shipped"}}"#);
    chat.model_says("It has shipped.");
    assert_eq!(chat.received(), ["It has shipped."]);
    assert!(!chat.state.is_busy());
}

#[test]
fn a_restart_carries_the_turn_on_and_a_repeated_answer_is_stale() {
    let mut chat = Chat::web();
    chat.says("Hello");
    let attempt = chat.asking().unwrap();
    chat.restart();
    chat.model_says("Hi.");
    assert_eq!(chat.take(Input::ModelAnswered { attempt, answer: draft("Hi again.") }), Outcome::Stale);
    assert_eq!(chat.received(), ["Hi."]);
}

#[test]
fn reads_run_side_by_side_and_a_write_runs_alone() {
    let mut chat = Chat::web();
    chat.says("Look and note");
    let order = r#"{"order": "7"}"#;
    chat.model_answers(calls(&[("find_order", order), ("reviews", order), ("save_note", order), ("reviews", order)]));
    for running in [2, 1, 1, 1] {
        assert_eq!(chat.running().len(), running);
        assert_eq!(chat.asking(), None);
        chat.backend_answers(ok(json!({})));
    }
    assert_eq!(chat.prompt().messages.len(), 6);
}

#[test]
fn the_visitor_gets_the_fallback_line_when_the_model_fails() {
    let mut chat = Chat::web();
    chat.says("Hello");
    chat.model_fails();
    assert_eq!(chat.received(), [chat.line(Line::Fallback)]);
}

#[test]
fn unusable_answers_go_back_as_errors_a_bounded_number_of_times() {
    let mut chat = Chat::web();
    chat.says("Hello");
    chat.model_calls("drop_tables", "7");
    assert!(chat.last_told().contains("unknown_tool"));
    chat.model_answers(calls(&[("find_order", "{\"order\":")]));
    assert!(chat.last_told().contains("invalid_arguments"));
    chat.model_answers(prompt::Answer { cut_off: true, ..draft("Half a sent") });
    assert!(chat.last_told().starts_with("Your reply") && chat.last_told().contains("not sent"));
    chat.model_answers(prompt::Answer { cut_off: true, ..calls(&[("save_note", r#"{"order": "7"}"#)]) });
    assert!(chat.running().is_empty());
    assert_eq!(chat.received(), [chat.line(Line::NothingChanged), chat.line(Line::Fallback)]);
}

fn after_thirty_rounds() -> Chat {
    let mut chat = Chat::web();
    chat.says("Search everything");
    for round in 0..30 {
        chat.model_calls("find_order", &round.to_string());
        chat.backend_answers(ok(json!({})));
    }
    chat
}

#[test]
fn thirty_rounds_are_allowed_and_no_more() {
    let mut chat = after_thirty_rounds();
    chat.model_says("Found it.");
    assert_eq!(chat.received(), ["Found it."]);

    let mut chat = after_thirty_rounds();
    chat.model_calls("find_order", "one more");
    assert!(chat.running().is_empty());
    assert_eq!(chat.received(), [chat.line(Line::Fallback)]);
}

#[test]
fn the_history_is_a_bounded_window_that_keeps_calls_with_their_results() {
    for filler in [1, 20_000] {
        let mut chat = Chat::web();
        for turn in 0..60 {
            chat.says(&format!("Question {turn}."));
            chat.model_calls("find_order", "7");
            chat.backend_answers(ok(json!({"status": vec![1; filler / 2]})));
            chat.model_says("Here you are.");
        }
        chat.says("And now?");
        assert!(chat.model_sees("Question 59.") && !chat.model_sees("Question 0."));
        assert!(chat.prompt().messages.len() < 140 && format!("{:?}", chat.prompt().messages).len() < 150_000);
    }
}

#[test]
fn the_prompt_grows_only_at_its_end() {
    let mut chat = Chat::web();
    chat.says("Hello");
    let first = chat.prompt();
    chat.model_says("Hi.");
    chat.wait(HOUR);
    chat.says("Still there?");
    assert_eq!(chat.prompt().system, first.system);
    assert!(chat.prompt().messages.starts_with(&first.messages));
}

#[test]
fn a_message_past_the_limit_gets_a_notice_and_no_turn() {
    let mut chat = Chat::web();
    chat.says(&"é".repeat(MESSAGE_CHARS_MAX + 1));
    assert_eq!((chat.asking(), chat.received()), (None, vec![chat.line(Line::MessageTooLong)]));
}

#[test]
fn a_day_of_silence_ends_the_conversation_unless_staff_are_awaited() {
    let hello = Input::Message(text("Hello"));
    let mut chat = Chat::web();
    chat.signs_in("maya", HOUR);
    chat.says("Refund me");
    chat.wait(MINUTE);
    chat.model_calls("refund", "7");
    chat.model_says("Staff will decide.");
    assert_eq!(chat.state.ends_before(&hello, MONDAY_MORNING + DAY), None);
    chat.wait(DAY);
    assert_eq!(chat.state.ends_before(&hello, chat.now), Some(CloseReason::Idle));
}
