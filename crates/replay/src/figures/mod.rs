//! Counts and latencies over many conversations. They need records alone, and hold no visitor's text.

mod overview;
mod tools;

use std::collections::{BTreeMap, BTreeSet};

pub use overview::{Overview, Period, PeriodLength, RuleCount, Tally};
use prusik_conversation::{Author, Event, Millis, Progress, Record, ResultKind, SendOutcome};
use prusik_workspace::Line;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use tools::{ToolFigures, ToolsReport};

use crate::Safeguard;
use crate::moments::moments;
use crate::ruling::rulings;
use crate::timeline::add_usage;

/// Every zone's hours and days start on a quarter of an hour, so these slots add up to either in any zone.
const SLOT_MS: Millis = 15 * 60 * 1000;

#[derive(Debug, Clone, Default)]
pub struct Figures {
    slots: BTreeMap<Millis, Slot>,
    tools: BTreeMap<String, tools::Samples>,
    blocks: BTreeMap<(Safeguard, String), u64>,
}

#[derive(Debug, Clone, Default)]
struct Slot {
    tally: Tally,
    waits_ms: Vec<Millis>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Latency {
    pub p50_ms: Millis,
    pub p95_ms: Millis,
}

impl Latency {
    /// By nearest rank, so each figure is a time that was measured.
    fn of(mut samples: Vec<Millis>) -> Option<Self> {
        let count = samples.len();
        let mut rank = |percent: usize| *samples.select_nth_unstable((count * percent).div_ceil(100) - 1).1;
        (count > 0).then(|| Self { p50_ms: rank(50), p95_ms: rank(95) })
    }
}

impl Figures {
    /// Adds one conversation's events from `since` on. Give all its records: a reply's wait can start earlier.
    pub fn add(&mut self, records: &[Record], since: Millis) {
        let (mut replies, mut counted) = (Replies::default(), false);
        for moment in moments(records) {
            let (at, event) = (moment.record.at, moment.event);
            let reply = replies.take(at, event);
            if at < since {
                continue;
            }
            let slot = self.slots.entry(at.div_euclid(SLOT_MS)).or_default();
            slot.tally.conversations += u64::from(!std::mem::replace(&mut counted, true));
            slot.tally.replies += u64::from(reply.is_some());
            slot.waits_ms.extend(reply.flatten());
            count(&mut slot.tally, event);
            if event.is_block() {
                let rules: BTreeSet<_> =
                    rulings(event).into_iter().map(|ruling| (ruling.safeguard, ruling.rule)).collect();
                rules.into_iter().for_each(|rule| *self.blocks.entry(rule).or_default() += 1);
            }
            self.add_call(event);
        }
    }
}

fn count(tally: &mut Tally, event: &Event) {
    tally.blocks += u64::from(event.is_block());
    match event {
        Event::VisitorSaid { .. } => tally.visitor_messages += 1,
        Event::HandoffRequested { .. } => tally.handoffs += 1,
        Event::CallFinished { answer, .. } => tally.tool_errors += u64::from(answer.result.result == ResultKind::Error),
        Event::ModelAnswered { answer, .. } => tally.tokens = add_usage(tally.tokens, answer.usage),
        _ => {}
    }
}

/// Follows one conversation, to tell when a reply of the agent's leaves and how long the visitor had waited.
#[derive(Default)]
struct Replies {
    /// Each unsent reply, with the time of the first message that it answers.
    unsent: BTreeMap<u32, Option<Millis>>,
    waiting_since: Option<Millis>,
    handed_off: bool,
}

impl Replies {
    /// `Some` when a reply has left, with the wait if it answers a visitor.
    fn take(&mut self, at: Millis, event: &Event) -> Option<Option<Millis>> {
        match event {
            Event::VisitorSaid { .. } if !self.handed_off => self.waiting_since = self.waiting_since.or(Some(at)),
            Event::HandoffRequested { .. } | Event::TakenOver { .. } => {
                (self.handed_off, self.waiting_since) = (true, None)
            }
            Event::Released { .. } => self.handed_off = false,
            // A fixed line with no turn behind it, or in place of one, is the whole answer.
            Event::Queued { author: Author::Engine, line: Some(line), .. } if *line != Line::SignInLink => {
                self.waiting_since = None;
            }
            Event::DraftPassed { message, .. } => drop(self.unsent.insert(*message, self.waiting_since.take())),
            Event::Discarded { message, .. } => {
                let overtaken = self.unsent.get(message).copied().flatten().filter(|_| !self.handed_off);
                self.waiting_since = overtaken.or(self.waiting_since);
            }
            Event::SendEnded { id, outcome: SendOutcome::Sent { .. } } => return self.left(id.message, at),
            Event::StatusSeen { message, progress, .. } if *progress != Progress::Failed => {
                return self.left(*message, at);
            }
            _ => {}
        }
        None
    }

    fn left(&mut self, message: u32, at: Millis) -> Option<Option<Millis>> {
        Some(self.unsent.remove(&message)?.map(|since| at.saturating_sub(since)))
    }
}
