//! Quick messages get one turn, and newer input overtakes a draft.

use prusik_conversation::*;

use crate::chat::*;
use crate::fixtures::*;

#[test]
fn a_burst_gets_one_turn_after_a_quiet_period() {
    let mut chat = Chat::whatsapp().with_bursts();
    for words in ["Hi", "my chain", "snapped"] {
        chat.says(words);
        chat.wait(SECOND - 1);
        assert_eq!(chat.asking(), None);
    }
    chat.wait(1);
    assert_eq!(chat.prompt().messages.len(), 3);
}

#[test]
fn a_visitor_who_never_pauses_is_answered_anyway() {
    let mut chat = Chat::whatsapp().with_bursts();
    for _ in 0..10 {
        chat.says("and");
        chat.wait(SECOND / 2);
    }
    assert!(chat.asking().is_some());
}

#[test]
fn a_draft_is_overtaken_at_most_twice_running() {
    let mut chat = Chat::web();
    chat.says("One");
    for (next, answer) in [("Two", "About one."), ("Three", "About two."), ("Four", "About three.")] {
        chat.says(next);
        chat.model_says(answer);
    }
    assert_eq!(chat.received(), ["About three."]);
    assert!(chat.last_told() == "Four" && !chat.model_sees("About two."));
}

#[test]
fn a_reply_is_overtaken_until_its_first_part_is_claimed() {
    let mut chat = Chat::whatsapp();
    chat.says("One");
    chat.model_says("About one.");
    chat.says("Two");
    chat.model_says("About both.");
    chat.send(retry(0));
    chat.says("Three");
    chat.model_says("About three.");
    assert_eq!(chat.received(), ["About both.", "About three."]);
}

#[test]
fn a_question_is_still_answered_when_what_overtook_its_reply_is_unsent() {
    let mut chat = Chat::instagram().with_bursts();
    chat.says("Are you open?");
    chat.wait(SECOND);
    chat.model_says("Yes.");
    chat.sends(with_id("in-2", "Wrong chat, sorry"));
    chat.acts(Activity::Unsent { target: "in-2".into() });
    assert!(chat.last_told().starts_with("Carry on") && !chat.model_sees("Wrong chat"));
    chat.model_says("Yes, we are.");
    assert_eq!(chat.received(), ["Yes, we are."]);
}

#[test]
fn content_replaces_its_placeholder_in_either_order() {
    let placeholder = Inbound { context: Some("It could not be shown".into()), ..with_id("in-1", "") };
    let content = with_id("in-1", "I saw your ad");
    for pair in [[&placeholder, &content], [&content, &placeholder]] {
        let mut chat = Chat::whatsapp().with_bursts();
        pair.into_iter().for_each(|inbound| chat.sends(inbound.clone()));
        chat.wait(SECOND);
        assert_eq!((chat.prompt().messages.len(), chat.last_told()), (1, "I saw your ad".into()));
    }
}

#[test]
fn a_reaction_or_a_late_edit_starts_no_turn() {
    let mut chat = Chat::whatsapp();
    chat.sends(with_id("in-1", "Hello"));
    chat.model_says("Hi.");
    chat.acts(Activity::Reacted { target: "out-1".into(), emoji: Some("👍".into()) });
    chat.acts(Activity::Edited { target: "in-1".into(), text: "Hello there".into() });
    assert_eq!((chat.asking(), chat.received()), (None, vec!["Hi.".into()]));
}
