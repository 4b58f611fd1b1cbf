//! A model may call a write done that was not. The engine then says so itself.

use prusik_conversation::{ErrorKey, ToolResult};
use prusik_workspace::Line;
use serde_json::json;

use crate::chat::Chat;
use crate::fixtures::*;

/// The fixed lines that follow the model's reply.
fn after(turn: impl Fn(&mut Chat)) -> Vec<String> {
    let mut chat = Chat::whatsapp();
    chat.says("Please do it");
    turn(&mut chat);
    chat.model_says("All done!");
    let lines = chat.received().into_iter().skip_while(|text| text != "All done!").skip(1);
    let lines = Vec::from_iter(lines.filter(|text| !text.contains("to approve")));
    chat.exchange("Thanks", "You're welcome.");
    lines
}

fn save(chat: &mut Chat, order: &str, answer: prusik_conversation::ToolAnswer) {
    chat.model_calls("save_note", order);
    chat.backend_answers(answer);
}

#[test]
fn a_turn_whose_writes_all_failed_says_that_nothing_was_changed() {
    let [failed, not_yet] = [Line::WriteFailed, Line::NothingChanged].map(|line| [SHOP.line(line)]);
    assert_eq!(after(|chat| save(chat, "A1", turned_down())), failed);
    assert_eq!(after(|chat| chat.model_answers(calls(&[("cancel_order", "{}")]))), not_yet);
    assert_eq!(after(|chat| chat.model_calls("refund", "A1")), not_yet);
    let beside_a_card = |chat: &mut Chat| {
        save(chat, "A1", turned_down());
        chat.model_calls("cancel_order", "A1");
    };
    assert_eq!(after(beside_a_card), not_yet);
    let overtaken = |chat: &mut Chat| {
        save(chat, "A1", turned_down());
        chat.says("Well?");
        chat.model_says("Saved.");
    };
    assert_eq!(after(overtaken), failed);
}

#[test]
fn it_is_not_said_when_something_was_or_may_have_been_changed() {
    for second in [ok(json!({})), timed_out()] {
        let both = |chat: &mut Chat| {
            save(chat, "A1", turned_down());
            save(chat, "A2", second.clone());
        };
        assert_eq!(after(both), [""; 0]);
    }
    let mended = |chat: &mut Chat| {
        chat.model_answers(calls(&[("cancel_order", "{}")]));
        chat.model_calls("cancel_order", "A1");
    };
    assert_eq!(after(mended), [""; 0]);
    assert_eq!(after(|chat| chat.model_answers(calls(&[("find_order", "{}")]))), [""; 0]);
}

#[test]
fn an_mcp_error_may_have_followed_a_change() {
    let said = [SHOP.line(Line::WriteError)];
    for key in [ErrorKey::ToolError, ErrorKey::McpError] {
        let erred = |chat: &mut Chat| save(chat, "A1", ToolResult::error(key, "The receipt was not sent").into());
        let nexts: [fn(&mut Chat); 4] = [
            |_| {},
            |chat| save(chat, "A2", turned_down()),
            |chat| chat.model_calls("cancel_order", "A1"),
            |chat| chat.model_answers(calls(&[("cancel_order", "{}")])),
        ];
        for next in nexts {
            let both = |chat: &mut Chat| {
                erred(chat);
                next(chat);
            };
            assert_eq!(after(both), said);
        }
    }
}
