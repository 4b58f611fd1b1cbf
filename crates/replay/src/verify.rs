//! Deciding again from the recorded inputs, times and seeds.

use std::fmt;

use prusik_checks::Rules;
use prusik_conversation::{Conversation, ConversationId, Event, Input, Millis, RULES_VERSION, Record, Review, Task};
use prusik_describe::events::describe;
use prusik_describe::terminal::{block, count, name_of};
use prusik_workspace::Workspace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Replay, printable};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verification {
    pub conversation: ConversationId,
    /// How many events were decided as recorded.
    pub events: u64,
    /// How many drafts went through the reply checks again.
    pub drafts: u64,
    /// How many events older rules decided. They are whole and in order, and are not decided again.
    pub older_events: u64,
    /// The first one. Absent when the whole conversation verifies.
    pub difference: Option<Difference>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    pub seq: u64,
    pub at: Millis,
    /// The type of the input that was being decided.
    pub input: String,
    /// Absent when the record holds no event here.
    pub recorded: Option<Event>,
    /// Absent when deciding again gives no event here.
    pub decided: Option<Event>,
    pub workspace: String,
    /// The version of the engine's rules that made the record, and the one that decided again.
    pub recorded_rules: u32,
    pub rules: u32,
}

impl Verification {
    pub fn passed(&self) -> bool {
        self.difference.is_none()
    }
}

impl Replay {
    pub fn verify(&self) -> Verification {
        let (mut rerun, conversation) = (Rerun::new(self), self.id().clone());
        // Rules never go back, so a record that claims older ones after today's is decided again.
        let (older, current) = self.records().split_at(self.older_records());
        let older_events = older.iter().map(|record| record.events.len() as u64).sum();
        for record in older {
            rerun.apply(record);
            rerun.note_rules(self.in_force(&rerun.state, record));
        }
        for record in current {
            let decided = rerun.decide(record, self.workspace_of(record));
            if decided != record.events {
                let same = record.events.iter().zip(&decided).take_while(|(old, new)| old == new).count();
                let seq = record.seq + same as u64;
                let difference = Difference {
                    seq,
                    at: record.at,
                    input: name_of(&record.input),
                    recorded: record.events.get(same).cloned(),
                    decided: decided.get(same).cloned(),
                    workspace: record.workspace.clone(),
                    recorded_rules: record.rules,
                    rules: RULES_VERSION,
                };
                return Verification {
                    conversation,
                    events: seq - 1 - older_events,
                    older_events,
                    drafts: rerun.drafts,
                    difference: Some(difference),
                };
            }
            rerun.note_rules(self.in_force(&rerun.state, record));
        }
        Verification {
            conversation,
            events: self.last_seq - older_events,
            older_events,
            drafts: rerun.drafts,
            difference: None,
        }
    }

    /// How many records at the start were decided by older rules.
    pub(crate) fn older_records(&self) -> usize {
        self.records().iter().take_while(|record| record.rules < RULES_VERSION).count()
    }
}

/// A conversation that is fed its recorded inputs, with the reply checks run again in place of delivery's word.
pub(crate) struct Rerun {
    pub state: Conversation,
    /// Each set of rules that held while the current draft waited. An approved write can allow more links meanwhile,
    /// and the log does not say which set delivery was given.
    rules: Vec<Rules>,
    drafts: u64,
}

impl Rerun {
    pub fn new(replay: &Replay) -> Self {
        Self { state: replay.start.clone(), rules: Vec::new(), drafts: 0 }
    }

    pub fn decide(&mut self, record: &Record, workspace: &Workspace) -> Vec<Event> {
        let checked = self.check_again(&record.input);
        self.drafts += u64::from(checked.is_some());
        // Approval ids and codes derive from the count, and recorded confirms name them.
        self.state.seq = record.seq - 1;
        let events =
            self.state.decide(workspace, checked.as_ref().unwrap_or(&record.input), record.at, &record.seed).events;
        self.forget_rules_after(&events);
        events
    }

    fn apply(&mut self, record: &Record) {
        record.events.iter().for_each(|event| drop(self.state.apply(record.at, event)));
        self.forget_rules_after(&record.events);
    }

    fn forget_rules_after(&mut self, events: &[Event]) {
        if events.iter().any(|event| matches!(event, Event::ModelAnswered { .. })) {
            self.rules.clear();
        }
    }

    /// To be called after each decision.
    pub fn note_rules(&mut self, workspace: &Workspace) {
        if self.draft().is_some() {
            self.rules.push(self.state.rules(workspace));
            self.rules.dedup();
        }
    }

    fn draft(&self) -> Option<(u32, &str, bool)> {
        self.state.tasks(self.state.active_at).into_iter().find_map(|task| match task {
            Task::Check { message, draft, salvage } => Some((message, draft, salvage)),
            _ => None,
        })
    }

    fn check_again(&self, input: &Input) -> Option<Input> {
        let Input::Checked { message, review: recorded } = input else { return None };
        let (message, draft, last_try) = self.draft().filter(|(waiting, ..)| waiting == message)?;
        let mut reviews = self.rules.iter().map(|rules| Review::of(draft, rules, last_try));
        let first = reviews.next()?;
        let review = if first == *recorded { first } else { reviews.find(|later| later == recorded).unwrap_or(first) };
        Some(Input::Checked { message, review })
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = printable(self.conversation.as_str());
        let Some(difference) = &self.difference else {
            let (events, drafts) = (count(self.events, "event"), count(self.drafts, "draft"));
            let older = Some(self.older_events).filter(|older| *older > 0).map(|older| count(older, "event"));
            let older = older.map(|older| format!("; {older} of older rules found whole")).unwrap_or_default();
            return writeln!(f, "{id}: verified, {events} decided as recorded and {drafts} checked again{older}");
        };
        let Difference { seq, recorded, decided, .. } = difference;
        let (input, workspace) = (printable(&difference.input), printable(&difference.workspace));
        writeln!(f, "{id}: event {seq} differs, on the input `{input}` under workspace {workspace}")?;
        for (name, event) in [("recorded", recorded), ("decided ", decided)] {
            writeln!(f, "  {name}  {}", event.as_ref().map_or_else(|| "nothing".into(), |event| describe(event).line))?;
            event.iter().try_for_each(|event| block(f, 12, &serde_json::json!(event).to_string()))?;
        }
        writeln!(f, "  The record or a rule was altered. See what led here with `prusik replay {id}`.")
    }
}
