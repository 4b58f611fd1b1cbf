//! A turn: asking the model until it has a draft that passes, or has run out of tries.

use super::Decision;
use super::apology::Cause;
use crate::prompt::{Answer, Asked};
use crate::state::Step;
use crate::{Author, DiscardReason, Ending, Event, ModelFailure, Outcome, Review};

pub(super) const ROUNDS_MAX: u32 = 30;
/// Unusable answers that go back to the model as errors. The next one ends the turn.
const FAULTS_MAX: u32 = 3;
const OVERTAKEN_MAX: u32 = 2;

impl Decision<'_> {
    fn step(&self) -> Option<&Step> {
        self.state.turn.as_ref().map(|turn| &turn.step)
    }

    pub(super) fn advance_turn(&mut self) {
        if !self.state.agent_answers() {
            return self.wind_down();
        }
        self.overtake();
        // What overtook the draft has since been unsent or blocked, and the earlier question still stands.
        if self.state.owes_reply && !self.state.waiting.wakes() {
            self.resume_model("Carry on with what the visitor asked for. They have had no reply yet.");
        }
        if let Some(turn) = self.state.turn.as_ref().filter(|t| t.step == Step::Between && !self.state.round_is_open())
        {
            if turn.rounds > ROUNDS_MAX {
                self.fall_back(
                    Cause::BadAnswers,
                    format!("the model was still calling tools after {ROUNDS_MAX} rounds"),
                );
            } else if turn.faults > FAULTS_MAX {
                self.fall_back(
                    Cause::BadAnswers,
                    format!("{} answers of the model were malformed or cut off", turn.faults),
                );
            }
        }
        let due = self.state.awaits_only_quiet() && self.state.quiet_at().is_none_or(|quiet| quiet <= self.now);
        if due || self.resume_answer() {
            if self.state.turn.is_none() {
                self.emit(Event::TurnStarted { version: self.workspace.version.clone() });
            }
            self.emit(Event::ModelAsked { attempt: self.state.next_number });
        }
    }

    pub(super) fn end_turn(&mut self, ending: Ending) {
        // Someone who did not ask, and gets no reply, has nothing to be corrected.
        let line = self.state.disclaimer().filter(|_| self.state.outreach.is_none() || ending == Ending::Replied);
        self.emit(Event::TurnEnded { ending });
        let terms = std::mem::replace(&mut self.terms, self.state.outreach);
        line.into_iter().for_each(|line| self.say(line));
        self.terms = terms;
    }

    /// With the agent silent, the turn ends once calls already under way have their results.
    fn wind_down(&mut self) {
        if self.state.turn.is_some() && !self.state.round_is_open() {
            self.end_turn(Ending::Interrupted);
        }
        if let Some(line) = self.state.unreported {
            self.say(line);
        }
    }

    /// Drops everything of the agent's that has not left or started.
    pub(super) fn silence_agent(&mut self, reason: DiscardReason) {
        let queued =
            self.state.outbox.queue.iter().filter(|queued| queued.author == Author::Agent && !queued.abandoned);
        let unsent: Vec<u32> = queued.map(|queued| queued.message).chain(self.draft()).collect();
        unsent.into_iter().for_each(|message| self.emit(Event::Discarded { message, reason }));
        self.cancel_unstarted_calls();
    }

    fn draft(&self) -> Option<u32> {
        if let Some(Step::Checking { message, .. }) = self.step() { Some(*message) } else { None }
    }

    fn overtake(&mut self) {
        if self.state.overtaken >= OVERTAKEN_MAX || !self.state.waiting.overtakes() {
            return;
        }
        let latest = self.state.outbox.queue.iter().rfind(|queued| queued.author == Author::Agent);
        let unclaimed = latest.filter(|queued| queued.is_untouched() && self.state.turn.is_none());
        if let Some(message) = self.draft().or(unclaimed.map(|queued| queued.message)) {
            let has_choices =
                self.state.turn.as_ref().map_or(latest.and_then(|it| it.choices()), |it| it.choices.as_ref()).is_some();
            self.emit(Event::Discarded { message, reason: DiscardReason::Overtaken });
            if has_choices {
                self.tell_model("Your options were not sent, because the visitor wrote again first.".into(), false);
            }
            // The new input gets a turn of its own, with all its tries.
            if self.state.turn.is_some() {
                self.emit(Event::TurnEnded { ending: Ending::Overtaken });
            }
        }
    }

    pub(super) fn on_model_answered(&mut self, attempt: u32, answer: &Answer) -> Outcome {
        if self.step() != Some(&Step::Thinking { attempt }) {
            return Outcome::Stale;
        }
        let answer = &super::arguments::with_exact_numbers(answer);
        let number = self.state.next_number;
        self.emit(Event::ModelAnswered { number, answer: answer.clone() });
        if !answer.calls.is_empty() {
            self.terms = self.state.outreach;
            self.on_calls(number, answer);
        } else if answer.cut_off {
            self.emit(Event::Discarded { message: number, reason: DiscardReason::CutOff });
            self.correct_model("Your reply was cut off at the length limit and not sent. Write a shorter one.".into());
        } else {
            self.on_silence(number, answer);
        }
        Outcome::Accepted
    }

    pub(super) fn on_model_failed(
        &mut self,
        attempt: u32,
        cause: ModelFailure,
        reason: &str,
        asked: Option<Box<Asked>>,
    ) -> Outcome {
        if self.step() != Some(&Step::Thinking { attempt }) {
            return Outcome::Stale;
        }
        let again = self.state.turn.as_ref().is_some_and(|turn| turn.late);
        self.emit(Event::ModelFailed { cause, reason: reason.into(), again, asked });
        self.fall_back(Cause::ModelDown, "the model failed".into());
        Outcome::Accepted
    }

    pub(super) fn on_checked(&mut self, message: u32, review: &Review) -> Outcome {
        let text = match self.step() {
            Some(Step::Checking { message: checked, draft }) if *checked == message => draft.clone(),
            _ => return Outcome::Stale,
        };
        let (last_try, stripped) = (self.state.is_last_try(), !review.violations.is_empty());
        if stripped {
            self.emit(Event::DraftRejected { message, text: text.clone(), violations: review.violations.clone() });
        }
        // What is left of a message that nobody asked for is not worth sending.
        if !stripped || (last_try && !review.parts.is_empty() && self.state.outreach.is_none()) {
            let (parts, extra) = if stripped { (review.parts.clone(), None) } else { self.dress(&text, &review.parts) };
            self.emit(Event::DraftPassed { message, parts, stripped });
            extra.into_iter().for_each(|extra| self.emit(Event::Attached { message, extra }));
            if self.state.outreach.is_none() {
                self.plan_nudge();
            }
            self.end_turn(Ending::Replied);
            return Outcome::Accepted;
        }
        self.emit(Event::Discarded { message, reason: DiscardReason::Rejected });
        if last_try {
            self.fall_back(
                Cause::BadAnswers,
                "three drafts failed the reply checks, and nothing useful was left of the last".into(),
            );
        } else {
            let reasons: String = review.violations.iter().map(|found| format!("\n- {}", found.reason)).collect();
            self.correct_model(format!("Your reply was not sent. Write it again, without mentioning this.{reasons}"));
        }
        Outcome::Accepted
    }
}
