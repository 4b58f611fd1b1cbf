//! Why a conversation needs a person: whenever its visitor is left without an answer, or is told that the team knows.

use std::collections::{BTreeSet, VecDeque};

use super::Conversation;
use crate::{Activity, CloseReason, Event, Handoff, Millis, Need, Progress, SendOutcome, Trigger};

const QUESTIONS_MAX: usize = 100;
/// Longer than a slow model with its retries, or a restart, takes.
const DELAY_MS_MAX: Millis = 10 * 60 * 1000;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Attention {
    /// Those that an event raised. The others are read from the state.
    pub raised: BTreeSet<Need>,
    /// The visitor's messages that nothing has answered, oldest first.
    pub questions: VecDeque<Question>,
    /// Each echo that is held, with the next number when it came. It answers nothing that was asked after it.
    held_echoes: Vec<(String, u32)>,
    /// Since when work has been under way with nothing reaching the visitor.
    working_since: Option<Millis>,
    /// Staff have been told of that wait. It stays so after they dismiss it.
    pub delay_raised: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Question {
    pub number: u32,
    pub at: Millis,
    external_id: Option<String>,
}

impl Attention {
    fn withdraw(&mut self, external_id: &str) {
        self.questions.retain(|question| question.external_id.as_deref() != Some(external_id));
    }

    fn answer_below(&mut self, number: u32) {
        self.questions.retain(|question| question.number >= number);
    }

    /// A person has come. What holds a message up is not mended by that.
    fn attend(&mut self) {
        self.raised.retain(|need| matches!(need, Need::Paused | Need::Delayed));
    }

    fn end_delay(&mut self) {
        self.raised.retain(|need| !matches!(need, Need::Paused | Need::Delayed));
        (self.working_since, self.delay_raised) = (None, false);
    }
}

impl Conversation {
    /// The most urgent first.
    pub fn needs(&self) -> Vec<Need> {
        let left_to_staff = self.control.handoff == Handoff::Human && !self.attention.questions.is_empty();
        let derived = [
            (!self.unsettled.is_empty()).then_some(Need::UnknownWrite),
            self.control.unanswered.then_some(Need::Requested),
            left_to_staff.then_some(Need::Unanswered),
        ];
        let needs: BTreeSet<Need> = derived.into_iter().flatten().chain(self.attention.raised.clone()).collect();
        needs.into_iter().collect()
    }

    /// Whether an answer to the latest question is being written or sent.
    pub(crate) fn is_answering(&self) -> bool {
        let last = self.attention.questions.back().map_or(0, |question| question.number);
        let writing =
            self.turn.as_ref().is_some_and(|turn| turn.asked_at > last && !turn.late) && self.outreach.is_none();
        let sending = self.outbox.queue.iter().any(|queued| queued.asked_at > last && !queued.abandoned);
        self.agent_answers() && (writing || sending || self.waiting.get(last).is_some_and(|arrival| arrival.wakes))
    }

    pub(crate) fn delayed_at(&self) -> Option<Millis> {
        self.attention.working_since.filter(|_| !self.attention.delay_raised).map(|since| since + DELAY_MS_MAX)
    }

    /// To be called once the event has changed the rest of the state.
    pub(super) fn attend_to(&mut self, at: Millis, event: &Event) {
        let (agent_answers, attention) = (self.agent_answers(), &mut self.attention);
        let asked_at = |message: u32| {
            let tried = self.outbox.recent.iter().rfind(|tried| tried.id.message == message);
            tried.map_or(0, |tried| tried.of.asked_at)
        };
        match event {
            Event::VisitorSaid { message, inbound, handled: false, .. } => {
                inbound.external_id.iter().for_each(|id| attention.withdraw(id));
                attention.questions.drain(..(attention.questions.len() + 1).saturating_sub(QUESTIONS_MAX));
                let external_id = inbound.external_id.clone();
                attention.questions.push_back(Question { number: *message, at, external_id });
            }
            Event::VisitorActed { activity: Activity::Unsent { target } } => attention.withdraw(target),
            Event::QuestionJudged { message, blocked: true, .. } if agent_answers => {
                attention.questions.retain(|question| question.number != *message);
            }
            Event::DraftPassed { .. } if self.outreach.is_none() => drop(attention.raised.remove(&Need::Apology)),
            Event::SendEnded { id, outcome: SendOutcome::Sent { .. } } => {
                attention.answer_below(asked_at(id.message));
                attention.end_delay();
            }
            Event::StatusSeen { message, progress, .. } if *progress != Progress::Failed => {
                attention.answer_below(asked_at(*message));
            }
            // The handoff's own line answers what caused it.
            Event::HandoffRequested { trigger: Trigger::VisitorAsked } => drop(attention.questions.pop_back()),
            Event::HandoffRequested { trigger: Trigger::Model { .. } | Trigger::Rule { .. } } => {
                attention.answer_below(self.turn.as_ref().map_or(0, |turn| turn.asked_at));
            }
            Event::TakenOver { .. } => attention.attend(),
            Event::SendRetried { .. } => drop(attention.raised.remove(&Need::FailedSend)),
            // What failed while they had the conversation has not been seen to.
            Event::Released { by } if !by.is_engine() => attention.raised.retain(|need| *need != Need::Loop),
            Event::EchoHeld(echo) => {
                if self.outbox.held_echoes.len() == 1 {
                    attention.held_echoes.clear();
                }
                attention.held_echoes.push((echo.external_id.clone(), self.next_number));
            }
            Event::StaffSaidElsewhere { message, echo } => {
                let held = attention.held_echoes.iter().find(|(id, _)| *id == echo.external_id);
                attention.answer_below(held.map_or(*message, |(_, number)| *number));
                attention.attend();
            }
            Event::Queued { author: crate::Author::Staff { .. }, .. }
            | Event::Closed { reason: CloseReason::Staff } => {
                attention.attend();
                attention.questions.clear();
            }
            Event::Closed { .. } => attention.questions.clear(),
            Event::Dismissed { .. } => {
                attention.raised.clear();
                attention.questions.clear();
            }
            Event::PersonNeeded { need } => {
                attention.raised.insert(*need);
                attention.delay_raised |= matches!(need, Need::Paused | Need::Delayed);
            }
            _ => {}
        }
    }

    /// A message that waits for the visitor to reopen the window is not late.
    pub(super) fn time_work(&mut self, at: Millis) {
        let thinking = self.turn.is_some() || !self.waiting.items.is_empty() || !self.calls.is_empty();
        if thinking || self.outbox.head().is_some() {
            self.attention.working_since.get_or_insert(at);
        } else {
            self.attention.end_delay();
        }
    }
}
