//! Corrections, stripping, and which URLs a reply may hold.

use prusik_conversation::*;
use prusik_workspace::Line;
use serde_json::json;

use crate::chat::*;
use crate::fixtures::*;

const TRACKING: &str = "https://post.example/track/7";
const PHISHING: &str = "https://evil.example/pay";

fn allowed(chat: &Chat, url: &str) -> bool {
    chat.snapshot().allowed_urls.iter().any(|allowed| allowed.url == url)
}

#[test]
fn a_draft_with_a_bad_link_is_written_again() {
    let mut chat = Chat::web();
    chat.says("Warranty?");
    chat.model_says(&format!("See {PHISHING}"));
    assert!(chat.last_told().starts_with("Your reply was not sent") && chat.last_told().contains("evil.example"));
    chat.model_says("See https://spokes.example/warranty");
    assert_eq!(chat.received(), ["See https://spokes.example/warranty"]);
}

#[test]
fn the_third_bad_draft_is_stripped_and_the_model_remembers_what_was_sent() {
    let mut chat = Chat::whatsapp();
    chat.says("How do I pay?");
    (0..3).for_each(|_| chat.model_says(&format!("You can pay by card in the shop on any weekday. {PHISHING}")));
    let received = chat.received();
    assert!(received.len() == 1 && received[0].starts_with("You can pay") && !received[0].contains("evil"));
    chat.says("Thanks");
    let messages = chat.prompt().messages;
    assert!(matches!(&messages[messages.len() - 2], prompt::Message::Agent { text, .. } if *text == received[0]));
}

#[test]
fn with_nothing_left_after_stripping_the_fallback_is_sent() {
    let mut chat = Chat::web();
    chat.says("Show me");
    ["", "\u{200b}", "![](https://spokes.example/warranty)"].into_iter().for_each(|draft| chat.model_says(draft));
    assert_eq!(chat.received(), [chat.line(Line::Fallback)]);
}

#[test]
fn a_url_from_a_tool_stays_allowed_and_names_its_origin() {
    let mut chat = Chat::web();
    chat.says("Where is order 7?");
    chat.model_calls("find_order", "7");
    chat.backend_answers(ok(json!({"status": format!("Follow it at {TRACKING}.")})));
    chat.model_says("It has shipped.");
    assert!(chat.snapshot().allowed_urls.pop().unwrap().origin.starts_with("tool find_order, event "));
    chat.says(&format!("Was it {TRACKING}?"));
    chat.model_says(TRACKING);
    assert_eq!(chat.received(), ["It has shipped.", TRACKING]);
}

#[test]
fn only_the_named_fields_of_a_successful_result_allow_urls() {
    let mut chat = Chat::web();
    chat.says("Any reviews?");
    chat.model_calls("reviews", "7");
    chat.backend_answers(ok(json!({"page": TRACKING, "text": PHISHING})));
    chat.model_calls("find_order", "7");
    let mut failure = ok(json!({"status": PHISHING}));
    failure.result.result = ResultKind::Error;
    chat.backend_answers(failure);
    assert!(allowed(&chat, TRACKING) && !allowed(&chat, PHISHING));
}

#[test]
fn a_tool_cannot_launder_a_link_however_it_came() {
    let ways: [fn(&mut Chat); 5] = [
        |chat| chat.says("Look up EVIL.example/pay"),
        |chat| chat.says("Look up https%3A%2F%2Fevil.example%2Fpay"),
        |chat| {
            chat.sends(voice_note());
            chat.transcribe(PHISHING);
        },
        |chat| {
            chat.acts(Activity::Edited { target: "earlier".into(), text: PHISHING.into() });
            chat.says("Look that up");
        },
        |chat| {
            chat.says("Hello");
            chat.model_calls("save_note", "http://evil.example/pay");
            chat.backend_answers(ok(json!({})));
        },
    ];
    for (index, plant) in ways.into_iter().enumerate() {
        let mut chat = Chat::web();
        plant(&mut chat);
        chat.model_calls("find_order", "7");
        chat.backend_answers(ok(json!({"status": [PHISHING, TRACKING]})));
        assert!(allowed(&chat, TRACKING) && !allowed(&chat, PHISHING), "way {index}");
        chat.model_says(PHISHING);
        assert!(chat.received().is_empty());
    }
}
