//! Answers by matching words when no model is configured, so that a workspace can be tried with no key.
//!
//! It keeps no state. An exchange about missing arguments is worked out again from the prompt each time.

mod arguments;
mod choice;
mod memory;
mod parameter;
mod step;
mod wording;
mod words;

use prusik_conversation::prompt::{Answer, Message, NotePurpose, Prompt, RequestedCall, ToolSpec};
use prusik_conversation::{KNOWLEDGE_LOOKUP, OFFER_CHOICES};
use serde_json::{Value, json};

use self::parameter::{Kind, Parameter};
use self::step::{Step, has_tool};
use self::words::Said;

pub(crate) const NAME: &str = "built-in";
pub(crate) const HOW_TO_CONFIGURE: &str = "for a real one, set OPENAI_API_KEY, ANTHROPIC_API_KEY or PRUSIK_MODEL_URL";
const INTRODUCTION: &str = "*I am Prusik's built-in responder, not a model: I only match words to this workspace's \
    tools and knowledge. For a real model, set `OPENAI_API_KEY`, `ANTHROPIC_API_KEY` or `PRUSIK_MODEL_URL` and restart.*";
const REMINDER: &str = "*(Built-in responder, not a model.)*";
const FOLLOW_UPS_MAX: usize = 12;
const OPTIONS_MAX: usize = 10;

pub(crate) fn answer(prompt: &Prompt) -> Answer {
    let (messages, corrected) = without_discarded_drafts(&prompt.messages);
    match step(prompt, messages) {
        Step::Call(name, arguments) => {
            let call = RequestedCall { wire_id: String::new(), name, arguments: arguments.to_string() };
            Answer { calls: vec![call], ..Answer::default() }
        }
        Step::StaySilent => Answer::default(),
        Step::Say(text) => {
            let text = if corrected { wording::without_links(&text) } else { text };
            let introduced = messages.iter().filter_map(reply).any(|text| text.contains("not a model"));
            let notice = if introduced { REMINDER } else { INTRODUCTION };
            Answer { text: format!("{text}\n\n{notice}"), ..Answer::default() }
        }
    }
}

/// After a correction, the step that led to the draft is taken again.
fn without_discarded_drafts(all: &[Message]) -> (&[Message], bool) {
    let mut messages = all;
    while let [before @ .., Message::Note { purpose: NotePurpose::Correction, .. }] = messages {
        messages = before.split_last().filter(|(last, _)| reply(last).is_some()).map_or(before, |(_, rest)| rest);
    }
    (messages, messages.len() < all.len())
}

fn step(prompt: &Prompt, messages: &[Message]) -> Step {
    let tools = &prompt.tools;
    if let [before @ .., Message::Note { purpose: NotePurpose::FollowUp, .. }] = messages {
        let unanswered = before.iter().rev().find_map(reply).is_some_and(wording::is_question);
        return if unanswered { Step::Say("Shall we go on where we left off?".into()) } else { Step::StaySilent };
    }
    let since_reply = messages.rsplit(|message| reply(message).is_some()).next().unwrap_or_default();
    let results = since_reply.rsplit(|message| !matches!(message, Message::Result { .. })).next().unwrap_or_default();
    let fresh = since_reply.rsplit(is_agent).next().unwrap_or_default();
    let notes = since_reply.iter().filter(|message| matches!(message, Message::Note { .. }));
    let mut lines: Vec<String> = notes.filter_map(wording::report).collect();
    let reports: Vec<String> = results.iter().filter_map(wording::report).collect();
    let is_request = |message: &Message| match message {
        Message::Note { purpose, .. } => *purpose == NotePurpose::Resumption,
        other => is_visitor(other),
    };
    if fresh.iter().any(is_request) || (!results.is_empty() && reports.is_empty()) {
        match serve(tools, messages, results.is_empty()) {
            Step::Say(text) => lines.push(text),
            call => return call,
        }
    }
    lines.extend(reports);
    // A note of what the engine has said can follow the results.
    if lines.is_empty() {
        lines.extend(fresh.iter().filter_map(wording::report));
    }
    Step::Say(if lines.is_empty() { wording::help("Hello!", tools) } else { lines.join("\n\n") })
}

/// Acts on what the visitor last said.
fn serve(tools: &[ToolSpec], messages: &[Message], may_look_up: bool) -> Step {
    let turns = open_turns(messages);
    let Some(said) = turns.last() else { return Step::Say(wording::help("Hello!", tools)) };
    if let Some(step) = memory::step(tools, messages, said) {
        return step;
    }
    let may_look_up = may_look_up && has_tool(tools, KNOWLEDGE_LOOKUP);
    match turns.iter().fold(None, |open, said| choice::plan(tools, messages, open, said)) {
        Some(plan) if plan.is_firm || !may_look_up => match plan.missing() {
            missing if missing.is_empty() => Step::Call(plan.tool.name.clone(), Value::Object(plan.arguments)),
            missing => offer(tools, &missing).unwrap_or_else(|| Step::Say(wording::ask_for(&missing))),
        },
        _ if said.stems.is_empty() && said.has(&["thanks", "thank"]) => Step::Say("You are welcome.".into()),
        _ if said.text.is_empty() => Step::Say(wording::help("I can only read text.", tools)),
        _ if said.gives_up() => Step::Say(wording::help("All right.", tools)),
        _ if said.stems.is_empty()
            && messages.iter().rev().find_map(reply).is_some_and(|last| last.contains(wording::PENDING)) =>
        {
            Step::Say("Words do not approve it. If you were shown a card, use its button or send its code.".into())
        }
        _ if said.stems.is_empty() => Step::Say(wording::help(&memory::greeting(messages), tools)),
        _ if may_look_up => Step::Call(KNOWLEDGE_LOOKUP.into(), json!({"query": said.text})),
        _ => Step::Say(wording::help("I found nothing on that.", tools)),
    }
}

/// Options to tap, if all that is missing is one of a few values.
fn offer(tools: &[ToolSpec], missing: &[Parameter]) -> Option<Step> {
    let [only] = missing else { return None };
    let fits = only.kind == Kind::Choice && (2..=OPTIONS_MAX).contains(&only.choices().len());
    let options = Vec::from_iter(only.choices().iter().map(|value| json!({"label": arguments::spelling(value)})));
    let arguments = json!({"text": wording::ask_to_pick(only), "options": options});
    (fits && has_tool(tools, OFFER_CHOICES)).then(|| Step::Call(OFFER_CHOICES.into(), arguments))
}

/// What the visitor said last, after what they said in the turns just before that ended in a question.
fn open_turns(messages: &[Message]) -> Vec<Said> {
    let mut turns = Vec::new();
    let mut rest = messages;
    while let Some(last) = rest.iter().rposition(is_visitor).filter(|_| turns.len() < FOLLOW_UPS_MAX) {
        let previous = rest[..last].iter().rposition(is_agent);
        turns.push(Said::in_turn(&rest[previous.unwrap_or(0)..=last]));
        match previous {
            Some(index) if reply(&rest[index]).is_some_and(wording::is_question) => rest = &rest[..index],
            _ => break,
        }
    }
    turns.reverse();
    turns
}

fn is_visitor(message: &Message) -> bool {
    matches!(message, Message::Visitor { .. })
}

fn is_agent(message: &Message) -> bool {
    matches!(message, Message::Agent { .. })
}

fn reply(message: &Message) -> Option<&str> {
    match message {
        Message::Agent { text, calls, .. } if calls.is_empty() => Some(text),
        _ => None,
    }
}
