//! Reads the records of earlier releases as today's. The log and exports both come through here, so the core knows
//! today's types alone.
//!
//! Records of rules version 1 lack what the fold then worked out for itself: a message's parts, and a terminal
//! command's file names and shown text. Nor do they say which links reached a backend, what their channel could do, why
//! the model failed or what a note to it was for. Today's code supplies these, with one difference that matters. How
//! many parts a message had is taken from the sends that were recorded, so no change to rendering can send a part again.

mod consent;
mod endpoints;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use prusik_conversation::prompt::NotePurpose;
use prusik_conversation::{Body, Conversation, Event, Input, ModelFailure, Opening, Record, TERMINAL, facts};
use serde_json::Value;

pub use consent::consent;
pub use endpoints::first_release_endpoint;

const FIRST_RULES: u32 = 1;
/// How the first release began the reason of a model call that a cap prevented.
const CAP_REACHED: &str = "a spending cap was reached";

/// How the earlier release left a conversation. Only its store knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Left {
    AtRest,
    /// Its latest send may have been of a message that has more parts. Store the result, so that it stays so.
    Busy,
}

pub fn is_of_first_release(record: &Record) -> bool {
    record.rules == FIRST_RULES
}

/// What can be supplied for a record that is read alone. [`upgrade`] includes it.
pub fn upgrade_record(record: &mut Record) {
    if !is_of_first_release(record) {
        return;
    }
    let open = |opening: &mut Opening| opening.endpoint = first_release_endpoint(opening.endpoint.channel);
    match &mut record.input {
        Input::Open(opening) => open(opening),
        Input::ModelFailed { cause, reason, .. } if reason.starts_with(CAP_REACHED) => {
            *cause = ModelFailure::CapReached
        }
        _ => {}
    }
    for event in &mut record.events {
        match event {
            Event::Opened(opening) => open(opening),
            Event::CallAccepted(call) => call.scripted = call.tool == TERMINAL,
            Event::ApprovalRequested(approval) => approval.call.scripted = approval.call.tool == TERMINAL,
            Event::ModelTold { text, purpose, .. } => *purpose = purpose_of(text),
            Event::ModelFailed { cause, reason, .. } if reason.starts_with(CAP_REACHED) => {
                *cause = ModelFailure::CapReached
            }
            _ => {}
        }
    }
}

/// Changes nothing that has its facts already.
pub fn upgrade(records: &mut [Record], left: Left) {
    records.iter_mut().for_each(upgrade_record);
    let Some(start) = records.first().filter(|first| is_of_first_release(first)).and_then(Conversation::before) else {
        return;
    };
    let (mut sent, mut latest) = (BTreeMap::<u32, usize>::new(), None);
    let mut in_arguments = BTreeSet::new();
    for event in records.iter().flat_map(|record| &record.events) {
        if let Event::ModelAnswered { answer, .. } = event {
            in_arguments.extend(answer.calls.iter().flat_map(|call| facts::link_marks(&call.arguments)));
        }
        if let Event::Claimed { id, .. } = event {
            let count = sent.entry(id.message).or_default();
            (*count, latest) = ((*count).max(id.part as usize + 1), Some(id.message));
        }
    }
    // Each part that was sent has an event, which bounds what a made-up export can ask for.
    let parts_max = records.iter().map(|record| record.events.len()).sum::<usize>();
    let mut commands = BTreeMap::new();
    for event in records.iter_mut().filter(|record| is_of_first_release(record)).flat_map(|record| &mut record.events) {
        match event {
            Event::Queued { body: Body::Template(_), .. } => {}
            Event::Queued { body: Body::Markdown { .. }, .. } if !start.capabilities.push => {}
            Event::Queued { message, body, parts, .. } if parts.is_empty() => {
                *parts = facts::parts(body, start.capabilities.surface);
                if let Some(sent) = sent.get(message) {
                    let may_go_on = left == Left::Busy && latest == Some(*message);
                    regroup(
                        parts,
                        if may_go_on { parts.len().max(*sent) } else { *sent }.min(parts_max.max(parts.len())),
                    );
                }
            }
            Event::LinksMarked { marks, carried } if carried.is_empty() => {
                carried.extend(marks.iter().filter(|mark| in_arguments.contains(*mark)).cloned());
            }
            other => add_terminal_facts(other, &mut commands),
        }
    }
}

fn purpose_of(note: &str) -> NotePurpose {
    if note.starts_with("Your reply") && note.contains("not sent") {
        NotePurpose::Correction
    } else if note.starts_with("Carry on") {
        NotePurpose::Resumption
    } else {
        NotePurpose::Other
    }
}

fn regroup(parts: &mut Vec<String>, count: usize) {
    if parts.len() > count {
        let last = parts.split_off(count - 1).join("\n");
        parts.push(last);
    }
    // A part is sent again if its try was cut off, and an empty one would be refused.
    parts.resize(count, parts.last().cloned().unwrap_or_default());
}

fn add_terminal_facts(event: &mut Event, commands: &mut BTreeMap<u32, String>) {
    let command = |commands: &BTreeMap<u32, String>, call: &u32| commands.get(call).cloned().unwrap_or_default();
    match event {
        Event::ModelAnswered { number, answer } => {
            for (number, call) in (*number..=u32::MAX).zip(&answer.calls).filter(|(_, call)| call.name == TERMINAL) {
                let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
                commands.extend(arguments["command"].as_str().map(|command| (number, command.into())));
            }
        }
        Event::CallAccepted(call) if call.file_names.is_empty() => call.file_names = facts::file_names(call.command()),
        Event::ApprovalRequested(approval) if approval.call.file_names.is_empty() => {
            approval.call.file_names = facts::file_names(approval.call.command());
        }
        Event::CallRefused { call, result, shown: shown @ None, .. } => {
            *shown = result.command_block().map(|why| facts::shown_command(&command(commands, call), Some(why)));
        }
        Event::CallFinished { call, tool, answer, shown: shown @ None, file_names } if tool == TERMINAL => {
            *shown = Some(facts::shown_command(&command(commands, call), None));
            *file_names = facts::file_names_of_output(&answer.result);
        }
        _ => {}
    }
}
