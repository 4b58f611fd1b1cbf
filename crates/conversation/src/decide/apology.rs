//! A turn that gives no answer: what the visitor is told, and the later tries at answering them.

use prusik_workspace::Line;

use super::Decision;
use crate::state::HOUR_MS;
use crate::{Actor, Author, Ending, Event, Millis, Need};

const FIRST_PAUSE_MS: Millis = 10_000;
const PAUSE_MS_MAX: Millis = 120_000;
/// After this, an answer would come out of the blue.
const ANSWER_WITHIN_MS: Millis = HOUR_MS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// It may be back soon.
    ModelDown,
    BadAnswers,
}

impl Decision<'_> {
    pub(super) fn fall_back(&mut self, cause: Cause, reason: String) {
        if let Some(terms) = self.state.outreach {
            self.emit(Event::TurnEnded { ending: Ending::Silent });
            self.tell_model("Nothing was sent for the business's request. Leave it.".into(), false);
            if terms.optional {
                return;
            }
            let reason = format!("the agent wrote nothing from the prompt: {reason}. Write to the visitor yourself");
            return self.drop_outreach(Actor::engine("a prompt failed"), reason);
        }
        if self.state.turn.as_ref().is_some_and(|turn| turn.late) {
            self.emit(Event::TurnEnded { ending: Ending::Silent });
            return if cause == Cause::ModelDown { self.postpone_answer() } else { self.emit(Event::AnswerGivenUp) };
        }
        self.end_turn(Ending::Fallback { reason });
        let asked = !self.state.attention.questions.is_empty();
        let line = match (self.state.unreported, self.state.reported) {
            // Someone who approved a write needs to hear how it went, more than that the model is down.
            (Some(outcome), _) => outcome,
            (None, Some(_)) if !asked => return,
            // "Try again" would be the wrong advice.
            (None, Some(Line::WriteUnknown)) => Line::WriteUnknown,
            (None, _) => Line::Fallback,
        };
        self.say(line);
        if asked || line == Line::Fallback {
            self.need(Need::Apology);
            if cause == Cause::ModelDown {
                self.postpone_answer();
            }
        }
    }

    fn postpone_answer(&mut self) {
        let (failures, deadline) =
            self.state.postponed.map_or((0, self.now + ANSWER_WITHIN_MS), |owed| (owed.failures, owed.deadline));
        let pause = (FIRST_PAUSE_MS << failures.min(8)).min(PAUSE_MS_MAX);
        // Everyone who had an apology would otherwise come back at the same moment.
        let jitter = pause / 2 * Millis::from(self.random("retry")[0]) / 256;
        let until = (self.now + pause + jitter).min(deadline);
        self.emit(if self.now < deadline { Event::AnswerPostponed { until, deadline } } else { Event::AnswerGivenUp });
    }

    /// Says whether the model is to be asked for an answer that was postponed.
    pub(super) fn resume_answer(&mut self) -> bool {
        let due = self.state.retry_at().is_some_and(|at| at <= self.now);
        let Some(owed) = self.state.postponed.filter(|_| due) else { return false };
        // The last try is set for the deadline itself, and a timer fires a little after its time.
        if self.now > owed.deadline + PAUSE_MS_MAX || !self.can_reach(&Author::Agent) {
            self.emit(Event::AnswerGivenUp);
            return false;
        }
        if owed.failures == 1 || self.state.history.ends_with_agent() {
            let text = "You could not be reached, so the visitor has had no answer. Answer what they asked.";
            self.tell_model(text.into(), false);
        }
        true
    }
}
