//! A slow call is answered 202. The conversation goes on, and the result or its absence wakes the agent.

use prusik_conversation::*;
use prusik_workspace::Line;
use serde_json::json;

use crate::chat::Chat;
use crate::fixtures::*;

fn chat_with(cancel: &str) -> Chat {
    let slow = [("cancel_order", &*format!("async: true\n{cancel}")), ("reviews", "async: {expires_in: 1m}")];
    Chat::new(WHATSAPP, &shop_with_rules(&slow))
}

fn accepted() -> ToolAnswer {
    ToolResult::pending("It is under way.").into()
}

fn approve(chat: &mut Chat, order: &str) {
    let card = chat.card_for(order);
    chat.received();
    chat.sends(tap(card.approve_choice()));
}

fn waiting() -> (Chat, u32) {
    let mut chat = chat_with("");
    approve(&mut chat, "A100");
    let call = chat.backend_answers(accepted()).number;
    assert_eq!((chat.received(), chat.asking()), (vec![chat.line(Line::UnderWay)], None));
    (chat, call)
}

fn call_back(chat: &mut Chat, call: u32, answer: ToolAnswer) -> Outcome {
    chat.take(Input::CalledBack { call, answer })
}

#[test]
fn other_tools_run_meanwhile_and_the_result_wakes_the_agent_once() {
    let (mut chat, call) = waiting();
    chat.says("And my other order?");
    chat.model_answers(calls(&[("find_order", r#"{"order": "A2"}"#), ("cancel_order", r#"{"order": "A100"}"#)]));
    assert_eq!(chat.backend_answers(ok(json!({"status": "open"}))).tool, "find_order");
    assert!(chat.model_sees("It is running now") && chat.snapshot().approvals.is_empty());
    chat.model_says("It is open.");
    assert_eq!(chat.received(), ["It is open."]);
    chat.restart();
    chat.wait(2 * MINUTE);

    let result = ok(json!({"receipt": "https://spokes.example/r/7"}));
    assert_eq!(call_back(&mut chat, call, result.clone()), Outcome::Accepted);
    chat.model_says("Done: https://spokes.example/r/7");
    assert_eq!(call_back(&mut chat, call, result), Outcome::Stale);
    chat.wait(HOUR);
    assert_eq!((chat.received(), chat.needs()), (vec!["Done: https://spokes.example/r/7".into()], vec![]));
}

#[test]
fn a_result_that_overtakes_its_202_is_kept() {
    let mut chat = chat_with("");
    approve(&mut chat, "A100");
    let call = chat.running()[0].0.number;
    assert_eq!(call_back(&mut chat, call, ok(json!({"status": "cancelled"}))), Outcome::Accepted);
    assert_eq!(chat.take(Input::ToolAnswered { call, attempt: 0, answer: accepted() }), Outcome::Stale);
    assert!(chat.model_sees("cancelled"));
    chat.model_says("Done.");
    chat.received();
    chat.wait(HOUR);
    assert_eq!((chat.received(), chat.needs()), (vec![], vec![]));
}

#[test]
fn only_a_slow_call_that_has_started_takes_a_result() {
    let mut chat = chat_with("");
    chat.card_for("A100");
    chat.says("And A2?");
    chat.model_calls("find_order", "A2");
    for call in 0..20 {
        assert_eq!(call_back(&mut chat, call, ok(json!({}))), Outcome::Stale);
    }
}

#[test]
fn an_expired_write_is_unknown_until_its_result_comes() {
    for (late, said) in [(ok(json!({})), vec![]), (turned_down(), vec![Line::WriteFailed])] {
        let (mut chat, call) = waiting();
        chat.wait(10 * MINUTE);
        chat.model_says("I am not sure.");
        assert_eq!(chat.received(), [&chat.line(Line::WriteUnknown), "I am not sure."]);
        assert_eq!(chat.needs(), [Need::UnknownWrite]);

        assert_eq!(call_back(&mut chat, call, late.clone()), Outcome::Accepted);
        assert_eq!(chat.received(), Vec::from_iter(said.into_iter().map(|line| chat.line(line))));
        assert!(chat.needs().is_empty() && chat.model_sees("after all"));
        assert_eq!(call_back(&mut chat, call, late), Outcome::Stale);
        chat.restart();
    }
}

#[test]
fn a_result_outranks_staffs_word_that_nothing_ran() {
    let (mut chat, call) = waiting();
    chat.wait(10 * MINUTE);
    chat.model_says("I am not sure.");
    chat.staff(StaffAction::Settle { write: chat.state.id.call_id(call), ran: false });
    assert_eq!(call_back(&mut chat, call, ok(json!({}))), Outcome::Accepted);
    assert!(chat.model_sees("after all"));
}

#[test]
fn an_expired_read_is_an_error_and_needs_nobody() {
    let mut chat = chat_with("");
    chat.says("Reviews?");
    chat.model_calls("reviews", "A1");
    let call = chat.backend_answers(accepted()).number;
    assert!(chat.model_sees("It is under way"));
    chat.model_says("One moment.");
    assert_eq!(chat.received(), ["One moment."]);
    chat.wait(MINUTE);
    assert!(chat.model_sees("No result came in time") && chat.needs().is_empty());
    assert_eq!(call_back(&mut chat, call, ok(json!({}))), Outcome::Stale);
}

#[test]
fn the_engine_gives_the_result_when_the_agent_is_silent() {
    for action in [StaffAction::Takeover, StaffAction::Close] {
        let (mut chat, call) = waiting();
        chat.staff(action);
        call_back(&mut chat, call, ok(json!({})));
        assert_eq!((chat.received(), chat.asking()), (vec![chat.line(Line::WriteDone)], None));
    }
}

#[test]
fn a_rule_on_a_total_is_not_judged_while_a_write_is_under_way() {
    let mut chat = chat_with(&format!("{GIVEN_ORDER}\nrules: {{once: {{require: order.refunded == 0}}}}"));
    chat.says("Cancel it");
    chat.model_calls("cancel_order", "A100");
    chat.backend_answers(ok(json!({"refunded": 0})));
    chat.model_says("Please confirm.");
    chat.received();
    chat.sends(tap(chat.snapshot().approvals[0].card.approve_choice()));
    chat.backend_answers(ok(json!({"refunded": 0})));
    chat.backend_answers(accepted());

    chat.says("Again, for 5");
    chat.model_answers(calls(&[("cancel_order", r#"{"order": "A100", "amount": 5}"#)]));
    assert!(chat.running().is_empty() && chat.model_sees("an earlier request is still under way"));
}

#[test]
fn what_a_prompt_led_to_is_not_sent_after_a_stop() {
    let mut chat = chat_with("");
    chat.exchange("Hello", "Hi.");
    chat.business(prompt("Tell them of their reviews"));
    chat.model_calls("reviews", "A1");
    let call = chat.backend_answers(accepted()).number;
    chat.model_says("I am fetching your reviews.");
    chat.received();
    chat.says("STOP");
    call_back(&mut chat, call, ok(json!({"text": "Great"})));
    if chat.asking().is_some() {
        chat.model_says("They are great.");
    }
    assert_eq!(chat.received(), [chat.line(Line::OptedOut)]);
}
