use super::*;
use crate::{Query, Safeguard};

fn about(text: &str) -> Query {
    Query { around: None, text: Some(text.into()) }
}

fn around(at: Millis) -> Query {
    Query { around: Some(at), text: None }
}

fn rules(chat: &Chat, query: Query) -> String {
    chat.replay().explain(&query).into_iter().map(|finding| finding.rule).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_block_gives_its_text_category_version_and_remedy() {
    let chat = shift();
    let findings = chat.replay().explain(&about("USELESS"));
    let [finding] = &findings[..] else { panic!("{findings:?}") };
    assert_eq!((finding.safeguard, &finding.workspace), (Safeguard::Guardrail, &chat.workspace.version));
    assert_eq!([finding.text.as_deref(), finding.category.as_deref()], [Some("You are useless"), Some("harassment")]);
    assert!(finding.remedy.contains("guardrail.categories"));
    assert_eq!(rules(&chat, about("can't help with that")), "flagged");
}

#[test]
fn a_query_brings_up_what_it_names_and_no_more() {
    let chat = shift();
    assert_eq!(rules(&chat, Query::default()), "link needs_approval flagged");
    assert_eq!(rules(&chat, about("donde esta")), "ran link passed allowed allowed");
    assert_eq!(rules(&chat, about("never said")), "");
    assert!(rules(&chat, around(START + MINUTE)).contains("passed"));
    assert_eq!(rules(&chat, around(START + 60 * MINUTE)), "");
    assert_eq!(rules(&chat, around(Millis::MIN)), "");
}

#[test]
fn a_wrong_reply_leads_to_its_prompt_and_a_link_to_its_origin() {
    let replay = shift().replay();
    let passed = replay.explain(&about("It is cancelled")).pop().unwrap();
    let asked = replay.request(Some(passed.seq)).unwrap().seq;
    assert!(passed.remedy.contains(&format!("--prompt --at {asked}`")), "{}", passed.remedy);
    let findings = replay.explain(&about(TRACKING));
    assert!(findings.iter().any(|finding| finding.rule == "from_tool" && finding.seq == 10));
    assert!(findings.iter().any(|finding| finding.reason.contains("tool find_order, event 10")));
}

#[test]
fn ids_find_their_request_and_call() {
    let mut chat = Chat::web();
    chat.says("Cancel").calls("cancel_order", json!({"order": "17"})).writes("Confirm?");
    let card = chat.card();
    assert_eq!(rules(&chat, about(&chat.state.id.call_id(3))), "needs_approval");
    chat.wait(20 * MINUTE).give(Input::Message(Inbound { choice: Some(card.approve_choice()), ..Inbound::default() }));
    assert_eq!(rules(&chat, about(&card.approval)), "needs_approval expired confirm_refused");
}

#[test]
fn refusals_and_failures_give_what_was_judged() {
    const FOREIGN: &str = "https://other.example/sale";
    let mut chat = Chat::web();
    chat.give(Input::TokenRejected { reason: "it has expired".into() }).says(&format!("Is {FOREIGN} yours?"));
    chat.calls("find_order", json!({"order": 17})).finds(json!({"note": FOREIGN}));
    chat.task(|task| {
        if let Task::Ask { attempt } = task {
            Some(Input::ModelFailed { attempt, cause: Default::default(), reason: "503".into(), asked: None })
        } else {
            None
        }
    });
    assert_eq!(rules(&chat, Query::default()), "token_rejected invalid_arguments laundered model_failed fallback");
    let findings = chat.replay().explain(&Query::default());
    assert_eq!([findings[1].text.as_deref(), findings[2].text.as_deref()], [Some(r#"{"order":17}"#), Some(FOREIGN)]);
}

#[test]
fn every_silence_has_a_cause() {
    let mut chat = Chat::web();
    chat.says("I want to talk to a human").says("Anyone?").staff(StaffAction::Takeover).says("Hello?");
    assert_eq!(rules(&chat, about("anyone")), "waiting human");
    assert_eq!(rules(&chat, Query::default()), "visitor_asked waiting human");

    let mut chat = Chat::whatsapp();
    chat.says("a").writes("one").says("b");
    assert_eq!(rules(&chat, Query::default()), "overtaken unfinished");
    assert!(chat.replay().explain(&around(START + 600 * MINUTE))[0].reason.contains("waiting for the model"));
    let paused = || SendOutcome::Paused { reason: "190: the token has expired".into() };
    chat.writes("two").sends(paused()).wait(MINUTE).sends(paused());
    assert_eq!(rules(&chat, Query::default()), "overtaken paused unfinished");
    chat.wait(25 * 60 * MINUTE).give(Input::Wake);
    let failed = chat.replay().explain(&Query::default()).pop().unwrap();
    assert!(failed.reason.contains("24-hour window") && failed.text.as_deref() == Some("two"), "{failed}");
}
