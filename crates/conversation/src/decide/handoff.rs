//! Passing a conversation to a person, and back.

use prusik_checks::asks_for_person;
use prusik_workspace::{Approver, Line};

use super::Decision;
use crate::state::DAY_MS;
use crate::{Actor, Author, DiscardReason, Event, Need, Trigger};

impl Decision<'_> {
    /// Needs no model, so it works when that is down or fooled.
    pub(super) fn consider_handoff(&mut self, text: &str) {
        let Some(rules) = self.workspace.agent.handoff.as_ref().filter(|_| self.state.agent_answers()) else { return };
        if asks_for_person(text) {
            self.request_handoff(Trigger::VisitorAsked);
        } else if let Some(turns) = rules.after_turns.filter(|turns| self.state.control.visitor_messages >= *turns) {
            self.request_handoff(Trigger::AfterTurns { turns });
        }
    }

    pub(super) fn request_handoff(&mut self, trigger: Trigger) {
        self.emit(Event::HandoffRequested { trigger });
        self.silence_agent(DiscardReason::Takeover);
        match self.workspace.next_opening(self.now) {
            None => self.say(Line::Handoff),
            Some(at) => {
                let text =
                    self.workspace.line(Line::HandoffClosed).replace("{opening}", &self.workspace.format_time(at));
                self.say_as(Line::HandoffClosed, text);
            }
        }
    }

    pub(super) fn take_over(&mut self, by: Actor) {
        self.emit(Event::TakenOver { by });
        self.make_way_for_staff();
    }

    pub(super) fn make_way_for_staff(&mut self) {
        self.silence_agent(DiscardReason::Takeover);
        self.void_approvals("a person took over", |approval| approval.by == Approver::Visitor);
    }

    pub(super) fn return_to_agent(&mut self) {
        if self.state.returns_at(self.workspace).is_some_and(|at| at <= self.now) {
            self.release(Actor::engine("no staff activity for handoff.return_after"));
        }
    }

    /// The agent answers a question that is waiting. If it is too late for that, staff still see it.
    pub(super) fn release(&mut self, by: Actor) {
        let (by_engine, asked_at) = (by.is_engine(), self.state.attention.questions.back().map(|last| last.at));
        let under_way = self.state.is_answering();
        self.emit(Event::Released { by });
        match asked_at.filter(|_| !under_way) {
            Some(at) if self.can_reach(&Author::Agent) && (!by_engine || self.now - at < DAY_MS) => {
                let text = "The conversation is yours again. Answer what the visitor wrote that nobody has answered.";
                self.tell_model(text.into(), true);
            }
            Some(_) => self.need(Need::Unanswered),
            None => {}
        }
    }
}
