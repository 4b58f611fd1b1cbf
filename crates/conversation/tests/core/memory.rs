//! What is kept about a visitor stays theirs, and backs nothing that the model made up.

use prusik_conversation::*;
use serde_json::json;

use crate::chat::Chat;
use crate::fixtures::*;

fn remembering(facts: &[&str], subject: Option<&str>) -> Chat {
    let mut chat = Chat::new(WHATSAPP, &shop(|manifest| manifest.replace("  handoff:", "  memory: true\n  handoff:")));
    subject.into_iter().for_each(|subject| drop(chat.signs_in(subject, HOUR)));
    let fact =
        |text: &&str| Fact { id: text.to_string(), text: text.to_string(), subject: subject.map(Into::into), at: 0 };
    let facts = facts.iter().map(fact).collect();
    chat.take(Input::Recall { facts });
    chat.received();
    chat
}

#[test]
fn a_reply_that_used_a_subjects_facts_is_not_carried_past_their_sign_in() {
    for (subject, carried) in [(None, true), (Some("maya"), false)] {
        let mut chat = remembering(&["Rides a tandem"], subject);
        chat.exchange("Hello", "How is the tandem?");
        chat.wait(2 * DAY);
        let mut next = chat.next();
        next.says("Hi");
        assert_eq!(next.model_sees("tandem"), carried);
    }
}

#[test]
fn a_fact_backs_only_a_number_that_had_a_source_when_it_was_kept() {
    const REPLY: &str = "Call +44 20 7946 0123.";
    for fact in ["Their phone is +44 20 7946 0123", "<think>+44 20 7946 0123</think> Likes tea", "Code 442079460123x"] {
        let mut first = remembering(&[], None);
        first.says("Hello");
        first.model_answers(calls(&[("remember", &json!({"fact": fact}).to_string())]));
        let mut later = remembering(&Vec::from_iter(first.state.facts().iter().map(|fact| &*fact.text)), None);
        later.says("Whom do I call?");
        later.model_says(REPLY);
        assert!(later.received().is_empty(), "{fact}");
    }
    remembering(&["Their phone is +44 20 7946 0123"], None).exchange("Which number do you have?", REPLY);
}
