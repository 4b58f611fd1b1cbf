//! Built-in tools and those of `tools/` meet the same steps, in the same order.

use prusik_conversation::*;

use crate::chat::Chat;
use crate::fixtures::*;

/// Why each call of one answer was refused.
fn refusals(signed_in: bool, asked: &[(&str, &str)]) -> Vec<Option<ErrorKey>> {
    let mut chat = Chat::new(WEB, &shop(|manifest| manifest.replace("tools: [", "tools: [terminal, ")));
    if signed_in {
        chat.signs_in("maya", DAY);
    }
    chat.says("Hello");
    chat.model_answers(calls(asked));
    let key = |event: &Event| if let Event::CallRefused { result, .. } = event { Some(result.key()) } else { None };
    chat.events().filter_map(key).collect()
}

#[test]
fn arguments_come_before_access_and_access_before_rules() {
    let malformed = [(TERMINAL, "{}"), ("refund", "{}")];
    assert_eq!(refusals(false, &malformed), [Some(ErrorKey::InvalidArguments); 2]);
    let against_the_rules = [(TERMINAL, r#"{"command": "rm -rf /"}"#), ("refund", r#"{"order": "A1", "amount": 900}"#)];
    assert_eq!(refusals(false, &against_the_rules), [Some(ErrorKey::NotSignedIn); 2]);
    assert_eq!(refusals(true, &against_the_rules), [Some(ErrorKey::CommandBlocked), Some(ErrorKey::OverLimit)]);
}

#[test]
fn a_built_in_tool_that_is_not_listed_is_unknown() {
    assert_eq!(refusals(true, &[(KNOWLEDGE_LOOKUP, r#"{"query": "hours"}"#)]), [Some(ErrorKey::UnknownTool)]);
}

#[test]
fn a_person_can_be_asked_for_with_broken_arguments_and_past_the_budget() {
    let mut chat = Chat::web();
    chat.says("Hello");
    chat.model_answers(calls(&[vec![("find_order", r#"{"order": "A1"}"#); 40], vec![(HANDOFF, "{")]].concat()));
    assert_eq!(chat.state.handoff(), Handoff::Waiting);
}
