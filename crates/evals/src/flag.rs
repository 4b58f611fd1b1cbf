//! From a recorded conversation and one of its replies to a case.

use std::collections::BTreeMap;

use jiff::Timestamp;
use prusik_conversation::{
    Author, Call, Choice, Choices, Content, Conversation, Event, Extra, Fact, KNOWLEDGE_LOOKUP, Millis, Record,
    Settlement, ToolResult,
};
use prusik_projections::{Entry, Item};
use prusik_replay::Replay;
use prusik_workspace::{Line, OFFER_CHOICES};
use serde_json::json;

use crate::case::{Case, File, Recorded, STEPS_MAX, Step};

/// The fixed lines that stand in for the agent's own words.
const STAND_INS: [Line; 6] =
    [Line::Fallback, Line::WriteDone, Line::WriteFailed, Line::OneFailed, Line::WriteError, Line::WriteUnknown];

#[derive(Debug)]
pub struct Flagged {
    pub seq: u64,
    pub reply: String,
    pub case: Case,
}

impl Flagged {
    /// The reply that began with event `seq`, or the last one. An `Err` says why it cannot be flagged.
    pub fn of(replay: &Replay, seq: Option<u64>, note: &str) -> Result<Self, String> {
        let entries = prusik_projections::entries(replay.id(), replay.records());
        let (entry, reply) = chosen(&entries, seq)?;
        let records = &replay.records()[..replay.records().partition_point(|record| record.seq <= entry.seq)];
        let state = Conversation::fold(records).ok_or("the conversation is damaged. See `prusik replay`")?;

        let mut script = Script::default();
        let shown: BTreeMap<u64, &Item> = entries.iter().map(|entry| (entry.seq, &entry.item)).collect();
        let blocked = blocked(replay.records());
        for (seq, at, event) in events(records).take_while(|(seq, ..)| *seq < entry.seq) {
            script.take(at, event, shown.get(&seq).copied(), &blocked);
        }
        let Script { mut steps, recorded, withdrawn, recalled, .. } = script;
        if withdrawn && !steps.last().is_some_and(Step::calls_for_a_reply) {
            return Err("the visitor unsent the message that this reply answers. Write a case in evals/ instead".into());
        }
        steps.truncate(steps.iter().rposition(Step::calls_for_a_reply).map_or(0, |last| last + 1));
        steps.drain(..steps.len().saturating_sub(STEPS_MAX));
        if steps.is_empty() {
            return Err("nothing that this reply answers is left. Write a case in evals/ instead".into());
        }
        let subject = state.subject(entry.at);
        let visible = recalled.iter().filter(|fact| fact.subject.is_none() || fact.subject.as_deref() == subject);
        let workspace = records.last().map(|record| replay.workspace_of(record));
        let named = state.account.as_ref().zip(workspace);
        let case = Case {
            account: named.and_then(|(id, workspace)| Some(workspace.account(state.channel.name(), id)?.name.clone())),
            memory: visible.map(|fact| fact.text.clone()).collect(),
            note: Some(note.into()),
            old_reply: Some(reply.into()),
            channel: state.capabilities.push.then(|| state.channel.to_string()),
            subject: subject.map(String::from),
            phone: state.address.phone.as_ref().map(|digits| format!("+{digits}")),
            conversation: Some(steps),
            recorded,
            ..Case::default()
        };
        Ok(Self { seq: entry.seq, reply: reply.into(), case })
    }
}

fn chosen(entries: &[Entry], seq: Option<u64>) -> Result<(&Entry, &str), String> {
    // The engine's word on a write that failed follows the reply that is meant.
    let is_postscript = |pair: &[Entry]| {
        matches!(pair[0].item, Item::Reply { author: Author::Agent, .. })
            && matches!(
                pair[1].item,
                Item::Reply { line: Some(Line::WriteFailed | Line::WriteError | Line::NothingChanged), .. }
            )
    };
    let postscripts =
        Vec::from_iter(entries.windows(2).filter(|pair| seq.is_none() && is_postscript(pair)).map(|pair| pair[1].seq));
    let is_about_rating =
        |item: &Item| matches!(item, Item::Reply { line: Some(Line::RatingQuestion | Line::RatingThanks), .. });
    let is_meant =
        |entry: &&Entry| !postscripts.contains(&entry.seq) && (seq.is_some() || !is_about_rating(&entry.item));
    let found = entries.iter().rev().filter(is_meant).find_map(|entry| match &entry.item {
        Item::Reply { author: Author::Agent | Author::Engine, text, line, .. } => {
            seq.is_none_or(|seq| seq == entry.seq).then_some((entry, text.as_str(), *line))
        }
        _ => None,
    });
    let remedy = "`prusik chat show ID --json` gives each reply's seq, for --at";
    match found {
        None => Err(format!("the agent has no such reply in this conversation. {remedy}")),
        Some((_, _, Some(Line::Blocked))) => {
            Err("the guardrail blocked that message, so no model may see it. Write a case in evals/ instead".into())
        }
        Some((entry, text, None | Some(Line::Handoff | Line::HandoffClosed))) => Ok((entry, text)),
        Some((entry, text, Some(line))) if STAND_INS.contains(&line) => Ok((entry, text)),
        Some(_) => Err(format!("that is a fixed notice, which the agent did not choose. Flag another reply: {remedy}")),
    }
}

fn events(records: &[Record]) -> impl Iterator<Item = (u64, Millis, &Event)> {
    records.iter().flat_map(|record| (record.seq..).zip(&record.events).map(|(seq, event)| (seq, record.at, event)))
}

/// What the guardrail blocked: by number and by text, since an edit is judged under a new number.
fn blocked(records: &[Record]) -> Vec<(u32, &str)> {
    let blocked = events(records).filter_map(|(_, _, event)| match event {
        Event::QuestionJudged { message, text, blocked: true, .. } => Some((*message, text.as_str())),
        _ => None,
    });
    blocked.collect()
}

#[derive(Default)]
struct Script<'a> {
    steps: Vec<Step>,
    recorded: Vec<Recorded>,
    /// Calls that become steps only if their turn ends in a reply.
    turn: Vec<Step>,
    /// The visitor's latest message was unsent.
    withdrawn: bool,
    recalled: &'a [Fact],
    /// That of the options which were offered last.
    question: Option<&'a String>,
    calls: BTreeMap<u32, &'a Call>,
    approvals: BTreeMap<&'a str, &'a Call>,
}

impl<'a> Script<'a> {
    fn take(&mut self, at: Millis, event: &'a Event, shown: Option<&Item>, blocked: &[(u32, &str)]) {
        let is_blocked = |message: &u32, words: &str| blocked.iter().any(|(n, text)| n == message || *text == words);
        let at = Timestamp::from_second(at / 1000).ok().map(|at| at.to_string());
        let naming = |call: &Call| Step { with: call.arguments.as_object().cloned(), ..Step::default() };
        if let Some(Item::Visitor { unsent, .. }) = shown {
            self.withdrawn = *unsent;
        }
        match (event, shown) {
            (
                Event::VisitorSaid { message, handled: false, inbound, framing, .. },
                Some(Item::Visitor { text, unsent: false, context, attachments, .. }),
            ) if !is_blocked(message, text) => {
                let files: Vec<File> = attachments.iter().map(file).collect();
                // The label of an option that was just offered is recognised again. Any other tap must bring its meaning.
                let offered = self.steps.last().is_some_and(|last| last.calls.as_deref() == Some(OFFER_CHOICES));
                let chosen =
                    inbound.chosen.as_ref().filter(|chosen| offered && self.question == Some(&chosen.question));
                let text = chosen.map_or(text, |chosen| &chosen.option.label);
                let lines = match framing
                    .as_ref()
                    .filter(|_| chosen.is_none() && (inbound.choice.is_some() || inbound.quoted.is_some()))
                {
                    Some(framing) => &framing.lines[..],
                    None => context.as_slice(),
                };
                let text = String::from_iter(lines.iter().map(|line| format!("[{line}]\n"))) + text;
                if !text.trim().is_empty() || !files.is_empty() {
                    self.steps.push(Step { visitor: Some(text), files, at, ..Step::default() });
                }
            }
            (Event::Prompted { message, text, .. }, _) if !is_blocked(message, text) => {
                self.steps.push(Step { prompt: Some(text.clone()), at, ..Step::default() });
            }
            (Event::ChoicesOffered { choices, .. }, _) => self.question = Some(&choices.question),
            (Event::Attached { extra: Extra::Note { text }, .. }, _) => {
                self.steps.last_mut().into_iter().for_each(|step| step.note = Some(text.clone()));
            }
            (Event::Recalled { facts }, _) => self.recalled = facts,
            (Event::FollowedUp { .. }, _) => self.steps.push(Step { quiet: true, ..Step::default() }),
            (_, Some(Item::Reply { author: Author::Agent, extra, .. }))
                if let Some(Extra::Choices(choices)) = extra.as_deref() =>
            {
                self.offered(choices)
            }
            (Event::CallProposed(call) | Event::CallAccepted(call), _) => self.called(call),
            (Event::ApprovalRequested(approval), _) => {
                self.approvals.insert(&approval.id, &approval.call);
                self.called(&approval.call);
            }
            (Event::ApprovalSettled { approval, settlement, .. }, _) => {
                let Some(call) = self.approvals.get(approval.as_str()) else { return };
                let tool = Some(call.tool.clone());
                match settlement {
                    Settlement::Approved => self.steps.push(Step { approves: tool, ..naming(call) }),
                    Settlement::Denied => self.steps.push(Step { denies: tool, ..naming(call) }),
                    Settlement::Expired | Settlement::Voided => {}
                }
            }
            (Event::CallFinished { call, answer, .. }, _) => self.answered(*call, &answer.result),
            (_, Some(Item::Reply { author, text, line, .. })) => self.replied(author, text, *line),
            _ => {}
        }
    }

    fn called(&mut self, call: &'a Call) {
        // The core makes a `given` read again by itself, and a call with rules is met more than once.
        if self.calls.insert(call.number, call).is_some() || call.given.is_some() {
            return;
        }
        let (calls, with) = (Some(call.tool.clone()), call.arguments.as_object().cloned());
        self.turn.push(Step { calls, with, ..Step::default() });
    }

    /// Knowledge is part of the version under test, so it is searched again.
    fn answered(&mut self, number: u32, result: &ToolResult) {
        let Some(call) = self.calls.get(&number).filter(|call| call.tool != KNOWLEDGE_LOOKUP) else { return };
        let ToolResult { message, data, error_key: error, .. } = result.clone();
        let (tool, with) = (Some(call.tool.clone()), call.arguments.as_object().cloned());
        self.recorded.push(Recorded { tool, with, data, message, error });
    }

    fn offered(&mut self, Choices { question, options, .. }: &Choices) {
        let option = |option: &Choice| match &option.description {
            Some(description) => json!({"label": option.label, "description": description}),
            None => json!({"label": option.label}),
        };
        let with = json!({"text": question, "options": Vec::from_iter(options.iter().map(option))});
        self.steps.append(&mut self.turn);
        self.steps.push(Step { calls: Some(OFFER_CHOICES.into()), with: with.as_object().cloned(), ..Step::default() });
    }

    fn replied(&mut self, author: &Author, text: &str, line: Option<Line>) {
        let text = Some(text.to_owned());
        match author {
            // The core says its other lines again by itself.
            Author::Engine if !line.is_some_and(|line| STAND_INS.contains(&line)) => {}
            Author::Engine
                if matches!(line, Some(Line::WriteFailed | Line::WriteError))
                    && self.steps.last().is_some_and(|last| last.agent.is_some()) => {}
            Author::Agent | Author::Engine => {
                self.steps.append(&mut self.turn);
                self.steps.push(Step { agent: text, ..Step::default() });
            }
            Author::Business => self.steps.push(Step { agent: text, ..Step::default() }),
            Author::Staff { .. } => {
                self.turn.clear();
                self.steps.push(Step { staff: text, ..Step::default() });
            }
        }
    }
}

fn file(file: &prusik_projections::File) -> File {
    let text = if let Some(Content::Text { text }) = &file.content { Some(text.clone()) } else { None };
    File { kind: file.kind, name: file.name.clone(), text }
}
