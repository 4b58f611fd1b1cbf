//! From events to facts.

use std::collections::{BTreeMap, BTreeSet};

use prusik_conversation::{Author, Event, Millis, Progress, Record, ResultKind, SendOutcome};
use prusik_describe::events::outcome;
use prusik_describe::ruling::rulings;
use prusik_rules::Finding;
use prusik_workspace::{Approver, Line};

use super::facts::{Fact, Facts};

/// Stands for names that the workspace did not confirm, which are the model's own words and can be anything.
const UNCONFIRMED: &str = "(other)";

#[derive(Default)]
pub(crate) struct Recorder {
    pub facts: Facts,
    replies: Replies,
    /// Since when a person has been asked for, with no reply from one.
    person_asked_at: Option<Millis>,
    /// A call is judged again after its approval, and the same verdict then counts once.
    counted: BTreeSet<(u32, String, &'static str)>,
}

impl Recorder {
    /// `active` says that the record opened the conversation, or that someone wrote in it.
    pub fn take(&mut self, record: &Record, active: bool) {
        let before = self.facts.bytes();
        record.events.iter().for_each(|event| self.take_event(record.at, event));
        if active && self.facts.bytes() == before {
            self.facts.push(record.at, Fact::Active);
        }
    }

    fn take_people(&mut self, at: Millis, event: &Event) {
        match event {
            Event::VisitorSaid { handled: false, inbound, .. } => {
                self.facts.asked |= !super::courtesy::is_courtesy(&inbound.text);
                return;
            }
            Event::HandoffRequested { .. } => drop(self.person_asked_at.get_or_insert(at)),
            Event::Queued { author: Author::Staff { .. }, .. } | Event::StaffSaidElsewhere { .. } => {
                if let Some(since) = self.person_asked_at.take() {
                    self.facts.push(at, Fact::HumanReply { wait_ms: at.saturating_sub(since) });
                }
            }
            Event::Released { by } if !by.is_engine() => self.person_asked_at = None,
            Event::ApprovalRequested(approval) if approval.by == Approver::Staff => {}
            Event::TakenOver { .. } | Event::Assigned { .. } | Event::PersonNeeded { .. } => {}
            Event::CallFinished { answer, .. } if answer.unknown => {}
            _ => return,
        }
        self.facts.took_a_person = true;
    }

    fn take_event(&mut self, at: Millis, event: &Event) {
        self.take_people(at, event);
        let facts = &mut self.facts;
        if let Some(wait_ms) = self.replies.take(at, event) {
            facts.push(at, Fact::Reply { wait_ms });
            facts.agent_replied = true;
        }
        if event.is_block() {
            facts.push(at, Fact::Block);
            let acted = rulings(event).into_iter().filter(|ruling| ruling.acted);
            let rules: BTreeSet<_> = acted.map(|ruling| (ruling.safeguard, ruling.rule)).collect();
            for rule in rules {
                let place = facts.place_of_rule(rule);
                facts.push(at, Fact::Rule(place));
            }
        }
        let fact = match event {
            Event::VisitorSaid { .. } => Fact::Message,
            Event::HandoffRequested { .. } => Fact::Handoff,
            Event::ModelAnswered { answer, .. } => Fact::Tokens(answer.usage),
            Event::ModelFailed { .. } => Fact::ModelFailure,
            Event::Queued { line: Some(Line::RatingQuestion), .. } => return facts.rating_asked = true,
            Event::Rated { rating } => return facts.rating = Some(*rating),
            Event::CallFinished { tool, answer, .. } => {
                let tool = facts.place_of_name(tool);
                if answer.result.result == ResultKind::Error {
                    let key = facts.place_of_name(&outcome(&answer.result));
                    facts.push(at, Fact::Error { tool, key });
                }
                Fact::Call { tool, elapsed_ms: answer.elapsed_ms }
            }
            Event::CallRefused { tool, result, .. } if result.result == ResultKind::Error => {
                let key = outcome(result);
                let tool =
                    if matches!(&*key, "unknown_tool" | "cut_off" | "too_many_calls") { UNCONFIRMED } else { tool };
                Fact::Refusal { tool: facts.place_of_name(tool), key: facts.place_of_name(&key) }
            }
            Event::RulesJudged { call, tool, verdicts } => {
                for verdict in verdicts.iter().filter(|verdict| verdict.result != Finding::Waived) {
                    if !self.counted.insert((*call, verdict.rule.clone(), verdict.word())) {
                        continue;
                    }
                    let [tool, rule, word] =
                        [tool, &verdict.rule, verdict.word()].map(|name| facts.place_of_name(name));
                    facts.push(at, Fact::Verdict { tool, rule, word });
                }
                return;
            }
            Event::ApprovalRequested(approval) => Fact::Approval { tool: facts.place_of_name(&approval.call.tool) },
            _ => return,
        };
        facts.push(at, fact);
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
            Event::HandoffRequested { .. } | Event::TakenOver { .. } | Event::Assigned { .. } => {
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
