//! Private tools, and who the visitor is.

use prusik_conversation::*;
use prusik_workspace::Line;

use crate::chat::*;
use crate::fixtures::*;

fn maya(chat: &Chat) -> Identity {
    Identity { subject: "maya".into(), expires_at: chat.now + HOUR }
}

/// A messenger chat that has been sent a sign-in link as `out-1`, and that link's secret.
fn sent_a_link() -> (Chat, String) {
    let mut chat = Chat::whatsapp();
    chat.says("My orders?");
    chat.model_calls("my_orders", "all");
    chat.model_says("Please sign in.");
    let message = words_of(&chat.send(sent("out-1")));
    chat.received();
    let (_, link) = message.split_once("https://spokes.example/sign-in?prusik_link=").expect("it holds the link");
    (chat, link.into())
}

fn open_link(chat: &mut Chat, link: &str) -> Outcome {
    chat.take(Input::SignInOffered { link: link.into(), identity: maya(chat) })
}

#[test]
fn a_private_tool_runs_for_the_verified_subject_while_the_token_lasts() {
    let mut chat = Chat::web();
    chat.says("My orders?");
    chat.model_calls("my_orders", "all");
    assert!(chat.last_told().contains("not_signed_in"));
    chat.signs_in("maya", MINUTE);
    chat.model_answers(calls(&[("my_orders", r#"{"order": "all", "user_id": "omar"}"#)]));
    assert!(chat.running().is_empty() && chat.model_sees("invalid_arguments"));
    chat.model_calls("my_orders", "all");
    assert_eq!(chat.running()[0].0.subject.as_deref(), Some("maya"));
    chat.now += MINUTE;
    chat.restart();
    assert!(chat.running().is_empty() && chat.last_told().contains("not_signed_in"));
}

#[test]
fn a_rejected_token_leaves_the_visitor_anonymous() {
    let mut chat = Chat::web();
    chat.signs_in("maya", HOUR);
    assert_refused(chat.take(Input::TokenRejected { reason: "bad signature".into() }), "bad signature");
    assert_eq!(chat.state.subject(chat.now), None);
}

#[test]
fn another_subject_or_signing_out_ends_the_conversation() {
    let mut chat = Chat::web();
    chat.signs_in("omar", HOUR);
    chat.card_for("7");
    let other = Input::SignedIn(maya(&chat));
    assert_eq!(chat.state.ends_before(&other, chat.now), Some(CloseReason::OtherSubject));
    assert_refused(chat.take(other), "someone else");
    chat.take(Input::SignedOut);
    assert!(chat.state.is_left_behind() && chat.snapshot().approvals.is_empty());
    assert_eq!(chat.state.carry(CloseReason::SignedOut, &Input::Message(text("Hi")), chat.now).identity, None);
}

#[test]
fn a_confirm_needs_the_token_to_be_still_valid() {
    let mut chat = Chat::web();
    chat.signs_in("maya", MINUTE);
    let card = chat.card_for("7");
    chat.wait(MINUTE);
    chat.sends(tap(card.approve_choice()));
    assert!(chat.running().is_empty());
    assert_eq!(chat.received().pop(), Some(chat.line(Line::SignInAgain)));
    chat.signs_in("maya", MINUTE);
    chat.sends(tap(card.approve_choice()));
    assert_eq!(chat.running().len(), 1);
}

#[test]
fn on_a_messenger_the_link_works_once_and_only_the_typed_code_signs_in() {
    let (mut chat, link) = sent_a_link();
    let Outcome::SignInCode { code } = open_link(&mut chat, &link) else { panic!("the site gets a code") };
    assert_eq!(chat.state.subject(chat.now), None);
    assert_refused(open_link(&mut chat, &link), "used");
    chat.says(&code);
    assert_eq!(chat.state.subject(chat.now), Some("maya"));
    assert!(chat.last_told().starts_with("Carry on") && !chat.model_sees(&code));
}

#[test]
fn a_link_expires_and_three_wrong_codes_end_it() {
    let (mut chat, link) = sent_a_link();
    chat.wait(15 * MINUTE);
    assert_refused(open_link(&mut chat, &link), "expired");

    let (mut chat, link) = sent_a_link();
    let Outcome::SignInCode { code } = open_link(&mut chat, &link) else { panic!("the site gets a code") };
    (0..3).for_each(|_| chat.says("000000"));
    assert_eq!(chat.received(), vec![chat.line(Line::SignInCodeWrong); 3]);
    chat.says(&code);
    assert_eq!(chat.state.subject(chat.now), None);
}

#[test]
fn quoting_the_link_does_not_show_it_to_the_model() {
    let (mut chat, link) = sent_a_link();
    chat.sends(Inbound { quoted: Some("out-1".into()), ..text("What is this?") });
    assert!(chat.model_sees("What is this?") && !chat.model_sees(&link));
}
