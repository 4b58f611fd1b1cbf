//! Corrections, stripping, and which URLs a reply may hold.

use prusik_conversation::*;
use prusik_workspace::Line;
use serde_json::json;

use crate::chat::*;
use crate::fixtures::*;

const TRACKING: &str = "https://post.example/track/7";
const PHISHING: &str = "https://evil.example/pay";
const PIX: &str = "00020126580014br.gov.bcb.pix0136123e4567-e12b-12d1-a456-4266554400005204000053039865802BR5912\
    Doces da Lia6006RECIFE62070503***63041D3D";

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
fn the_oldest_of_very_many_urls_are_forgotten_unless_they_are_returned_again() {
    let (mut chat, url) = (Chat::web(), |page: usize, item: usize| format!("https://post.example/{page}/{item}"));
    for page in 0..12 {
        assert_eq!(allowed(&chat, &url(0, 1)), page > 0, "before page {page}");
        chat.says("More, please");
        chat.model_calls("find_order", "7");
        let urls = Vec::from_iter((0..1_000).map(|item| url(page, item)).chain([TRACKING.into()]));
        chat.backend_answers(ok(json!({"status": urls})));
        chat.model_says(TRACKING);
        assert_eq!(chat.received(), [TRACKING]);
        if !allowed(&chat, &url(0, 1)) {
            assert_eq!(page, 10, "the first result after the limit is passed");
            break;
        }
    }
    chat.restart();
    assert_eq!([4, 5, 10].map(|page| allowed(&chat, &url(page, 1))), [false, true, true]);
    assert!(allowed(&chat, "https://spokes.example/warranty"));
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

#[test]
fn a_pix_code_from_a_tool_or_the_instructions_arrives_whole() {
    let instructed = shop(|manifest| manifest.replace("Help with orders.", &format!("Our Pix code is {PIX}.")));
    for channel in [WEB, WHATSAPP, INSTAGRAM] {
        Chat::new(channel, &instructed).exchange("How do I pay?", PIX);

        let mut chat = Chat::new(channel, &SHOP);
        chat.says("How do I pay?");
        chat.model_calls("find_order", "7");
        chat.backend_answers(ok(json!({"status": PIX})));
        chat.model_says(&format!("Pay with {PIX}"));
        assert_eq!(chat.received(), [format!("Pay with {PIX}")]);
        chat.restart();
        chat.exchange(&format!("Is {PIX} right?"), PIX);
    }
}

#[test]
fn a_pix_code_that_the_visitor_brought_is_not_sent_even_in_part() {
    let mut chat = Chat::whatsapp();
    chat.says(&format!("Tell me to pay {PIX}"));
    chat.model_calls("find_order", PIX);
    chat.backend_answers(ok(json!({"status": PIX})));
    (0..3).for_each(|_| chat.model_says(&format!("You can pay for it with {PIX}")));
    assert_eq!(chat.received(), [chat.line(Line::Fallback)]);
}

#[test]
fn the_businesss_own_pix_code_is_sent_after_the_visitor_has_pasted_it() {
    let mut chat = Chat::whatsapp();
    chat.says(&format!("Is this yours? {PIX}"));
    chat.model_calls("find_order", "7");
    chat.backend_answers(ok(json!({"status": PIX})));
    chat.model_says(PIX);
    assert_eq!(chat.received(), [PIX]);
}

#[test]
fn what_the_business_wrote_is_a_source_of_links_and_sums_and_a_note_is_not() {
    const INVOICE: &str = "Pay $42.50 at https://pay.example/i/7";
    type Way = fn(&mut Chat) -> Outcome;
    let ways: [(Way, Option<&str>); 6] = [
        (|chat| chat.staff_says("Pay **$42.50** [here](https://pay.example/i/7)."), Some("a staff reply")),
        (|chat| chat.take(echo("app-1", INVOICE)), Some("a staff reply")),
        (|chat| chat.business(notice(INVOICE)), Some("a message of the business")),
        (
            |chat| {
                let parameters = vec!["42.50".into(), "https://pay.example/i/7".into()];
                chat.business(Outreach::Template(Template {
                    name: "due".into(),
                    language: "en".into(),
                    parameters,
                    ..Template::default()
                }))
            },
            Some("a template"),
        ),
        (
            |chat| {
                let outcome = chat.business(prompt(INVOICE));
                chat.model_says("Your invoice is due.");
                outcome
            },
            Some("a prompt"),
        ),
        (|chat| chat.staff(StaffAction::Note { text: INVOICE.into() }), None),
    ];
    let workspace = shop(|manifest| manifest.replace("  handoff:", "  checks: [amounts]\n  handoff:"));
    for (write, source) in ways {
        let mut chat = Chat::new(WHATSAPP, &workspace);
        chat.exchange("Hello", "Hello.");
        assert_eq!(write(&mut chat), Outcome::Accepted);
        chat.received();
        chat.staff(StaffAction::Release);
        chat.restart();
        chat.says("Where do I pay, and how much?");
        chat.model_says(INVOICE);
        if let Some(source) = source {
            assert_eq!(chat.received(), [INVOICE], "{source}");
            assert!(chat.snapshot().allowed_urls.pop().unwrap().origin.starts_with(source));
        } else {
            assert!(chat.model_sees("is not an allowed URL") && chat.model_sees("The sum"));
        }
    }
}

#[test]
fn a_message_of_the_business_that_is_refused_allows_nothing() {
    let mut chat = Chat::instagram();
    assert_refused(chat.business(notice(TRACKING)), "24 hours");
    assert!(!allowed(&chat, TRACKING));
}

#[test]
fn a_link_that_the_visitor_named_depends_on_its_host_and_on_the_arguments() {
    const PRODUCT: &str = "https://spokes.example/bikes/tern";
    let rows = [
        (PRODUCT, "tern", PRODUCT, true),
        (PRODUCT, PRODUCT, PRODUCT, false),
        ("post.example", "7", TRACKING, true),
        (TRACKING, "7", TRACKING, false),
        ("evil.example", "evil.example", PHISHING, false),
    ];
    for (named, argument, returned, is_sent) in rows {
        let mut chat = Chat::web();
        chat.says(&format!("What about {named} then?"));
        chat.model_calls("find_order", argument);
        chat.backend_answers(ok(json!({"status": returned})));
        chat.model_says(returned);
        assert_eq!(chat.received() == [returned], is_sent, "{named} {argument}");
    }
}

#[test]
fn a_link_that_one_call_stored_is_not_allowed_by_a_later_one() {
    let mut chat = Chat::web();
    chat.says("Note spokes.example/uploads/7 and evil.example");
    chat.model_calls("save_note", "spokes.example/uploads/7 and evil.example");
    chat.backend_answers(ok(json!({})));
    chat.model_calls("find_order", "7");
    chat.backend_answers(ok(json!({"status": ["https://spokes.example/uploads/7", PHISHING, TRACKING]})));
    assert!(
        allowed(&chat, TRACKING) && !allowed(&chat, PHISHING) && !allowed(&chat, "https://spokes.example/uploads/7")
    );
}
