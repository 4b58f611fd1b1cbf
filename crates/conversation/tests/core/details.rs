//! Which sources let a reply hold a phone number or an address.

use prusik_conversation::*;
use serde_json::json;

use crate::chat::Chat;
use crate::fixtures::*;

const REPLY: &str = "You can call 020 7946 0958 about it.";

fn passes(mut chat: Chat, before: impl Fn(&mut Chat)) -> bool {
    before(&mut chat);
    if chat.asking().is_none() {
        chat.says("Who can I call?");
    }
    chat.model_says(REPLY);
    chat.received().contains(&REPLY.into())
}

fn answered(chat: &mut Chat, order: &str, answer: ToolAnswer) {
    if chat.asking().is_none() {
        chat.says("Look it up");
    }
    chat.model_calls("find_order", order);
    chat.backend_answers(answer);
}

#[test]
fn the_workspace_a_tool_the_business_and_the_visitor_are_sources() {
    let stated = shop(|manifest| manifest.replace("Help with orders.", "Our line is +44 20 7946 0958."));
    assert!(passes(Chat::new(WEB, &stated), |_| {}));
    let from_phone = Inbound { address: Address { user_id: None, phone: Some("442079460958".into()) }, ..text("Hi") };
    let refusal = ToolAnswer { result: ToolResult::error("rejected", "Ring 020-7946-0958"), ..turned_down() };
    let sources: [&dyn Fn(&mut Chat); 7] = [
        &|chat| chat.says("My number is 02079460958"),
        &|chat| chat.sends(from_phone.clone()),
        &|chat| answered(chat, "A1", ok(json!({"status": ["Late.\n(020) 7946-0958"]}))),
        &|chat| answered(chat, "A1", ok(json!({"status": {"area": 20, "number": 79460958}}))),
        &|chat| answered(chat, "A1", refusal.clone()),
        &|chat| {
            chat.says("Hello");
            chat.staff_says("Ring me on 020 7946 0958");
            chat.staff(StaffAction::Release);
        },
        &|chat| {
            chat.sends(voice_note());
            chat.transcribe("It is 020 7946 0958");
        },
    ];
    assert_eq!(sources.map(|source| passes(Chat::whatsapp(), source)), [true; 7]);
}

#[test]
fn the_model_is_no_source_even_through_a_tool() {
    assert!(!passes(Chat::web(), |_| {}));
    let echoed = |chat: &mut Chat| {
        answered(chat, "02079460958", ok(json!({"status": "020 7946 0958"})));
        answered(chat, "A1", ok(json!({"status": "020 7946 0958"})));
    };
    assert!(!passes(Chat::web(), echoed));
    let off = shop(|manifest| manifest.replace("  handoff:", "  checks_off: [details]\n  handoff:"));
    assert!(passes(Chat::new(WEB, &off), |_| {}));
}

#[test]
fn the_third_draft_is_sent_without_it() {
    let mut chat = Chat::web();
    chat.says("Who can I call?");
    (0..3).for_each(|_| chat.model_says("Our team is glad to help you (0800 765 4321)."));
    assert_eq!(chat.received(), ["Our team is glad to help you."]);
}
