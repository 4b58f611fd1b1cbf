use super::*;

fn verify(recording: Recording) -> crate::Verification {
    Replay::new(recording, &Workspaces::default()).unwrap().verify()
}

#[test]
fn a_true_recording_verifies() {
    let chat = shift();
    let verification = chat.replay().verify();
    assert_eq!((verification.events, verification.drafts, verification.difference), (chat.state.seq, 4, None));
}

#[test]
fn whichever_event_is_altered_is_the_one_named() {
    let recording = shift().recording;
    for (index, record) in recording.records.iter().enumerate() {
        for (offset, event) in record.events.iter().enumerate() {
            let mut altered = recording.clone();
            altered.records[index].events[offset] = Event::SignedOut;
            let difference = verify(altered).difference.unwrap();
            assert_eq!(difference.seq, record.seq + offset as u64);
            assert_eq!((difference.recorded, difference.decided.as_ref()), (Some(Event::SignedOut), Some(event)));
        }
    }
}

#[test]
fn a_check_that_let_a_bad_link_through_is_caught() {
    let mut chat = Chat::web();
    chat.says("Hi").drafts(INVENTED).give(Input::Checked { message: 3, review: Review::default() });
    let text = chat.replay().verify().to_string();
    assert!(text.contains("recorded  draft 3 passed") && text.contains("decided   draft 3 failed"), "{text}");
}

#[test]
fn a_third_draft_is_stripped_as_delivery_strips_it() {
    let (mut chat, draft) = (Chat::whatsapp(), format!("Your order has shipped and comes on Monday. See {INVENTED}"));
    chat.says("Hi").writes(&draft).writes(&draft).writes(&draft);
    let report = chat.replay().report(None).unwrap();
    assert!(report.timeline.iter().any(|step| matches!(step.event, Event::DraftPassed { stripped: true, .. })));
    assert!(chat.replay().verify().passed());
}

#[test]
fn a_link_allowed_while_its_draft_was_being_checked_is_no_difference() {
    let mut chat = Chat::web();
    chat.says("Cancel").calls("cancel_order", json!({"order": "17"})).writes("Confirm?");
    let code = chat.card().code;
    chat.says(&code)
        .says("And the link?")
        .drafts(TRACKING)
        .says("Well?")
        .drafts(TRACKING)
        .says("Hello?")
        .drafts(TRACKING);
    let rules = chat.state.rules(&chat.workspace);
    chat.gets(ToolResult::ok(None, Some(json!({"link": TRACKING}))), 10);
    assert_ne!(rules, chat.state.rules(&chat.workspace));
    chat.task(|task| match task {
        Task::Check { message, draft, .. } => {
            Some(Input::Checked { message, review: Review::of(draft, &rules, false) })
        }
        _ => None,
    });
    assert_eq!(chat.replay().verify().difference, None);
}

#[test]
fn records_of_older_rules_are_counted_apart_and_those_after_them_are_decided_again() {
    let mut recording = shift().recording;
    let half = recording.records.len() / 2;
    recording.records[..half].iter_mut().for_each(|record| record.rules -= 1);
    // Today's rules would not decide this input so.
    recording.records[1].input = Input::Wake;
    let (verification, older) = (verify(recording.clone()), recording.records[half].seq - 1);
    assert_eq!((verification.older_events, verification.difference), (older, None));

    let last = recording.records.last_mut().unwrap();
    (last.rules, last.input) = (1, Input::Wake);
    assert!(!verify(recording.clone()).passed());
    recording.records[half].rules = RULES_VERSION + 1;
    assert_eq!(Replay::new(recording, &Workspaces::default()).err(), Some(crate::Error::Newer { seq: older + 1 }));
}
