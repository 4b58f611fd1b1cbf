//! When a visitor goes quiet: one follow-up by the agent, and later one request for a rating.

use prusik_workspace::Line;

use super::Decision;
use super::choices::numbered;
use super::outreach::SILENCE;
use crate::state::DAY_MS;
use crate::{Choice, Choices, Event, Extra, Form, Inbound, Millis, Nudge, Outcome, Rating, Terms};

/// Any later, it could fall outside the hours that it was meant for.
const LEAVES_WITHIN_MS: Millis = 10 * 60 * 1000;
/// The window must stay open for the agent to write and the message to leave.
const WINDOW_MARGIN_MS: Millis = 60 * 1000;
const RATING_LINES: [Line; 3] = [Line::RatingGood, Line::RatingOkay, Line::RatingBad];

impl Decision<'_> {
    /// After a reply that the visitor had asked for.
    pub(super) fn plan_nudge(&mut self) {
        if self.state.quiet.heard_elsewhere_at > self.state.heard_at() {
            return;
        }
        let wanted = !self.state.quiet.followed_up && !self.state.consent.bars(self.nudge_terms(Nudge::FollowUp));
        match self.workspace.agent.follow_up.as_ref().filter(|_| wanted) {
            Some(follow_up) => {
                let at = self.workspace.next_follow_up_time(self.now.saturating_add(follow_up.after_ms));
                self.emit(Event::NudgePlanned { nudge: Nudge::FollowUp, at });
            }
            None => self.plan_rating(),
        }
    }

    fn plan_rating(&mut self) {
        if let Some(after_ms) = self.workspace.agent.rating_after_ms.filter(|_| self.state.quiet.asked.is_none()) {
            self.emit(Event::NudgePlanned { nudge: Nudge::Rating, at: self.now.saturating_add(after_ms) });
        }
    }

    pub(super) fn nudge(&mut self) {
        let Some((nudge, at)) = self.state.quiet.planned else { return };
        let barred = self.state.consent.bars(self.nudge_terms(nudge));
        if at > self.now && !barred {
            return;
        }
        // A rating that comes an hour after the visitor's own message disturbs nobody.
        let keeps_hours = nudge == Nudge::FollowUp || self.state.quiet.followed_up;
        let opening = if keeps_hours { self.workspace.next_follow_up_time(self.now) } else { self.now };
        let state = &self.state;
        let hindrance = self.hindrance(nudge, opening).or_else(|| {
            let awaits_approval = nudge == Nudge::Rating && !state.approvals.pending.is_empty();
            (state.is_busy() || awaits_approval || !state.slow.deferred.is_empty() || !state.needs().is_empty())
                .then_some("something else is under way or needs a person")
        });
        match (hindrance, nudge) {
            (Some(reason), _) => self.emit(Event::NudgeDropped { nudge, reason: reason.into() }),
            _ if opening > self.now => self.emit(Event::NudgePlanned { nudge, at: opening }),
            (None, Nudge::FollowUp) => self.follow_up(),
            (None, Nudge::Rating) => self.ask_for_rating(),
        }
    }

    /// Why it cannot be sent at this time.
    fn hindrance(&self, nudge: Nudge, at: Millis) -> Option<&'static str> {
        let (agent, state) = (&self.workspace.agent, &self.state);
        let is_on = if nudge == Nudge::FollowUp { agent.follow_up.is_some() } else { agent.rating_after_ms.is_some() };
        let is_recent = state.heard_at().is_some_and(|heard| at - heard < DAY_MS);
        if !is_on {
            Some("it has been turned off")
        } else if state.consent.bars(self.nudge_terms(nudge)) {
            Some("the person has opted out")
        } else if !is_recent || !state.window_is_open(at + WINDOW_MARGIN_MS) {
            Some("the reply window closes first")
        } else {
            None
        }
    }

    fn nudge_terms(&self, nudge: Nudge) -> Terms {
        Terms {
            service: nudge == Nudge::Rating,
            expires_at: Some(self.now + LEAVES_WITHIN_MS),
            firm: true,
            scheduled: false,
            unless_replied_since: self.state.heard_at().max(self.state.quiet.heard_elsewhere_at),
            optional: true,
        }
    }

    fn follow_up(&mut self) {
        let when = self.workspace.agent.follow_up.as_ref().and_then(|follow_up| follow_up.when.as_deref());
        let text = format!(
            "It is {}, and the visitor has not answered your last message. You may write one short follow-up, but \
             only if this holds: {} If it does not, or they need nothing more, answer {SILENCE} to send nothing.",
            self.local_time(),
            when.unwrap_or("They left something unfinished that they wanted.").trim()
        );
        self.emit(Event::FollowedUp { text, terms: self.nudge_terms(Nudge::FollowUp) });
        self.plan_rating();
    }

    /// When staff close the conversation.
    pub(super) fn ask_for_last_rating(&mut self) {
        let quiet = &self.state.quiet;
        let is_due = quiet.asked.is_none() && quiet.answered && self.state.tally.messages > 0;
        if is_due && self.hindrance(Nudge::Rating, self.now).is_none() {
            self.ask_for_rating();
        }
    }

    fn ask_for_rating(&mut self) {
        let option = |line| Choice { id: String::new(), label: self.workspace.line(line).into(), description: None };
        let choices = self.choices(self.workspace.line(Line::RatingQuestion).into(), RATING_LINES.map(option).into());
        let (form, message) = (self.form_for(&choices.question, &choices.options), self.state.next_number);
        let list = if form == Form::Numbered { format!("\n\n{}", numbered(&choices.options)) } else { String::new() };
        self.terms = Some(self.nudge_terms(Nudge::Rating));
        self.say_as(Line::RatingQuestion, choices.question.clone() + &list);
        self.terms = None;
        self.emit(Event::Attached { message, extra: Extra::Choices(Choices { form, ..choices }) });
    }

    /// A second tap corrects the first, and needs no thanks of its own.
    pub(super) fn on_rating(&mut self, inbound: Inbound, rating: Rating) -> Outcome {
        let (message, is_first) = (self.state.next_number, self.state.quiet.rating.is_none());
        self.emit(Event::VisitorSaid { message, inbound, handled: true, muted: false, framing: None });
        self.emit(Event::Rated { rating });
        if is_first {
            self.say(Line::RatingThanks);
        }
        Outcome::Accepted
    }
}
