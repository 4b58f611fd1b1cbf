use super::*;
use crate::ChangeKind::{self, *};

/// The kinds of change, and the type of the event at which the recording stops.
fn compare(chat: &Chat, edits: &[(&str, &str)]) -> (Vec<ChangeKind>, Option<String>) {
    let replay = chat.replay();
    let comparison = replay.against(&shop(edits));
    assert!(comparison.changes.iter().all(|change| comparison.stops_at.is_none_or(|stop| change.seq <= stop)));
    let stop = comparison.stops_at.map(|seq| replay.report(Some(seq)).unwrap().timeline.pop().unwrap().kind);
    (comparison.changes.into_iter().map(|change| change.kind).collect(), stop)
}

fn stops(kinds: &[ChangeKind], event: &str) -> (Vec<ChangeKind>, Option<String>) {
    (kinds.to_vec(), Some(event.into()))
}

#[test]
fn a_version_that_decides_alike_changes_nothing() {
    assert_eq!(compare(&shift(), &[]), (vec![], None));
    // The amounts check adds events, which must not change the card's code.
    let mut chat = Chat::web();
    chat.says("Hi")
        .finds(json!({"note": "€12"}))
        .calls("cancel_order", json!({"order": "17"}))
        .writes("€12 back. Confirm?");
    let code = chat.card().code;
    assert_eq!(compare(chat.says(&code), &[("  handoff:", "  checks: [amounts]\n  handoff:")]), (vec![], None));
}

#[test]
fn links_are_now_refused_or_allowed() {
    let chat = shift();
    assert_eq!(
        compare(&chat, &[("terms: https://shop.example/terms", "")]),
        stops(&[Prompt, LinkRefused], "draft_passed")
    );
    assert_eq!(
        compare(&chat, &[("{terms:", "{sale: https://shop.example/sale, terms:")]),
        stops(&[Prompt, LinkAllowed], "draft_rejected")
    );
    let narrowed = compare(&chat, &[("note: $.note}", "note: $.note}, links: [note]")]);
    assert_eq!((narrowed.0.first(), narrowed.0.last()), (Some(&LinkRefused), Some(&LinkRefused)));
    assert_eq!(narrowed.1.as_deref(), Some("draft_passed"));
}

#[test]
fn writes_now_wait_or_run() {
    assert_eq!(compare(&shift(), &[("{by: visitor}", "none")]), stops(&[WriteRuns], "approval_requested"));
    assert_eq!(compare(&shift(), &[("{by: visitor}", "{by: staff}")]), stops(&[Approval], "approval_requested"));
    let mut chat = Chat::new(Channel::new("web"), false, shop(&[("{by: visitor}", "none")]));
    chat.says("Cancel")
        .calls("cancel_order", json!({"order": "17"}))
        .gets(ToolResult::ok(None, None), 5)
        .writes("Done");
    assert_eq!(compare(&chat, &[]), stops(&[WriteWaits], "call_accepted"));
    let text = chat.replay().against(&shop(&[])).to_string();
    assert!(
        text.contains("cancel_order now waits for visitor approval") && text.contains("stops being valid at event 6"),
        "{text}"
    );
}

#[test]
fn handoffs_and_guardrail_categories_end_the_recording() {
    assert_eq!(compare(&shift(), &[("after_turns: 20", "after_turns: 2")]), stops(&[HandoffEarlier], "visitor_said"));
    assert_eq!(
        compare(&shift(), &[("on_failure: allow", "categories: [violence]")]),
        stops(&[MessageAllowed], "question_judged")
    );
}

#[test]
fn wording_and_assumptions_are_said_once_and_the_recording_holds() {
    let edits = [
        ("Help with orders.", "Be brief.\n  messages: {blocked: Mind your words.}"),
        ("on_failure: allow", "policy: No insults."),
        ("'/orders/{order}'", "'/v2/orders/{order}'"),
    ];
    assert_eq!(compare(&shift(), &edits), (vec![Assumed, Prompt, Assumed, Reworded], None));
}

#[test]
fn a_recording_that_does_not_verify_is_not_blamed_on_the_workspace() {
    let mut chat = Chat::web();
    chat.says("Hi").drafts(INVENTED).give(Input::Checked { message: 3, review: Review::default() });
    assert_eq!(compare(&chat, &[]), stops(&[Unverified], "draft_passed"));
}
