//! No model sees a question before its verdict, or ever after a block.

use prusik_conversation::prompt::Judgement;
use prusik_conversation::*;
use prusik_workspace::Line;
use serde_json::json;

use crate::chat::*;
use crate::fixtures::*;

fn flagged(category: &str) -> Judgement {
    Judgement::Flagged { categories: vec![category.into()] }
}

#[test]
fn a_blocked_question_never_reaches_the_model_even_as_a_quote() {
    let mut chat = Chat::whatsapp().guarded();
    chat.sends(with_id("in-1", "Something vile"));
    assert_eq!(chat.asking(), None);
    chat.judge(flagged("violence"));
    assert_eq!((chat.asking(), chat.received()), (None, vec![chat.line(Line::Blocked)]));

    chat.sends(Inbound { quoted: Some("in-1".into()), context: Some("From an ad".into()), ..text("Do that") });
    assert_eq!(chat.judge(Judgement::Safe), "Do that");
    assert!(chat.model_sees("Do that") && !chat.model_sees("vile"));
}

#[test]
fn only_the_chosen_categories_block() {
    let workspace = shop_with("guardrail: {categories: [harassment]}");
    for (category, passes) in [("violence", true), ("harassment/threatening", false), ("unspecified", false)] {
        let mut chat = Chat::new(WEB, &workspace).guarded();
        chat.says("Hello");
        chat.judge(flagged(category));
        assert_eq!(chat.asking().is_some(), passes, "{category}");
    }
}

#[test]
fn a_checker_that_fails_follows_on_failure_and_is_counted() {
    for (workspace, passes) in [(&*SHOP, true), (&*CAREFUL_SHOP, false)] {
        let mut chat = Chat::new(WEB, workspace).guarded();
        chat.says("Hello");
        chat.judge(Judgement::Failed { reason: "timed out".into() });
        assert_eq!((chat.asking().is_some(), chat.snapshot().errors), (passes, 1));
    }
}

#[test]
fn a_voice_note_is_judged_by_its_transcript() {
    let mut chat = Chat::whatsapp().guarded();
    chat.sends(voice_note());
    assert_eq!((chat.to_judge(), chat.asking()), (None, None));
    chat.transcribe("Is it ready?");
    assert_eq!(chat.judge(Judgement::Safe), "Is it ready?");
    assert!(chat.model_sees("Is it ready?"));
}

#[test]
fn a_verdict_on_the_old_text_does_not_clear_an_edit() {
    let mut chat = Chat::instagram().guarded();
    chat.sends(with_id("in-1", "Hello"));
    let (message, _) = chat.to_judge().unwrap();
    chat.acts(Activity::Edited { target: "in-1".into(), text: "Something vile".into() });
    assert_eq!(chat.take(Input::Judged { message, judgement: Judgement::Safe, elapsed_ms: 1 }), Outcome::Stale);
    assert_eq!((chat.judge(flagged("hate")), chat.asking()), ("Something vile".into(), None));
}

#[test]
fn what_was_said_to_a_person_is_judged_too_but_gets_no_notice() {
    let mut chat = Chat::web().guarded();
    chat.staff(StaffAction::Takeover);
    chat.says("Something vile");
    chat.staff(StaffAction::Release);
    chat.says("Hello");
    chat.judge(flagged("hate"));
    chat.judge(Judgement::Safe);
    assert!(!chat.model_sees("vile") && chat.received().is_empty());
}

#[test]
fn a_message_that_arrives_between_rounds_holds_the_model_until_its_verdict() {
    let mut chat = Chat::web().guarded();
    chat.says("Where is order 7?");
    chat.judge(Judgement::Safe);
    chat.model_calls("find_order", "7");
    chat.says("Something vile");
    chat.backend_answers(ok(json!({})));
    assert_eq!(chat.asking(), None);
    chat.judge(flagged("hate"));
    assert!(!chat.model_sees("vile"));
}

#[test]
fn the_businesss_prompt_is_judged_like_a_question() {
    let mut chat = Chat::web().guarded();
    chat.business(prompt("Remind them"));
    assert_eq!(chat.asking(), None);
    assert_eq!(chat.judge(Judgement::Safe), "Remind them");
    assert!(chat.last_told().ends_with("Remind them"));
}
