//! Messages that the business starts: taking one, and dropping it when it may no longer leave.

use super::{Decision, refused};
use crate::prompt::Answer;
use crate::state::{Outgoing, Stage};
use crate::{
    Actor, Author, Body, DiscardReason, Ending, Event, Extra, Handoff, Need, OptOut, Outcome, Outreach, Terms,
};

/// What the model writes to send nothing. Many models cannot give an empty answer.
pub(super) const SILENCE: &str = "NO_REPLY";
const WITHDRAWN: &str = "The business's last message was withdrawn before it left, so the visitor never saw it.";
const TOO_LATE: &str = "it could not leave in the time that it was valid for. If it is still wanted, send it again";

impl Decision<'_> {
    pub(super) fn on_outreach(&mut self, by: &Actor, content: &Outreach, terms: Terms, note: Option<&str>) -> Outcome {
        if let Some(opt_out) = self.state.consent.opt_out().filter(|_| self.state.consent.bars(terms)) {
            let reason = match opt_out {
                OptOut::All => {
                    "the person has opted out of all messages that the business starts. They can write START, or if they ask you, run `prusik contacts opt-in`"
                }
                OptOut::Marketing => {
                    "the person has opted out of marketing. If this message is not marketing, send it with `--service`"
                }
            };
            self.emit(Event::OutreachRefused { by: by.clone(), reason: reason.into() });
            return refused(reason);
        }
        let capabilities = &self.state.capabilities;
        let problem = match content {
            _ if terms.expires_at.is_some_and(|at| at <= self.now) => Some(TOO_LATE.into()),
            _ if self.state.closed.is_some() => Some("this conversation is closed. Write to its contact".into()),
            Outreach::Template(_) if !capabilities.templates => {
                let why = capabilities.wording.no_templates.as_deref().unwrap_or("this channel has no templates");
                Some(format!("{why}. Send a text or a prompt"))
            }
            Outreach::Template(_) => None,
            Outreach::Text { .. } | Outreach::Prompt { .. }
                if let Some(window) = capabilities.window
                    && !self.can_reach(&Author::Business) =>
            {
                let (count, unit) = window.length();
                let remedy = capabilities.wording.window_remedy.as_deref().unwrap_or("They must write first");
                let time = if count == 1 { unit.into() } else { format!("{count} {unit}s") };
                Some(format!("the visitor has not written in the last {time}. {remedy}"))
            }
            Outreach::Text { text } | Outreach::Prompt { text } => self.unusable(text),
        };
        if let Some(reason) = problem {
            self.emit(Event::OutreachRefused { by: by.clone(), reason: reason.clone() });
            if terms.scheduled {
                self.need(Need::FailedSend);
            }
            return refused(reason);
        }
        let message = self.state.next_number;
        self.terms = Some(terms);
        match content.clone() {
            Outreach::Text { text } => self.queue(Author::Business, Body::Markdown { text }, None),
            Outreach::Template(template) => self.queue(Author::Business, Body::Template(template), None),
            Outreach::Prompt { .. } if self.state.control.handoff != Handoff::Agent => return Outcome::Deferred,
            Outreach::Prompt { text } => {
                let choice =
                    format!("If what the business asks next no longer fits, answer {SILENCE} to send nothing.");
                self.tell_model(choice, false);
                self.emit(Event::Prompted { message, by: by.clone(), text, terms });
            }
        }
        note.into_iter()
            .for_each(|text| self.emit(Event::Attached { message, extra: Extra::Note { text: text.into() } }));
        self.trust_outreach(content);
        Outcome::Accepted
    }

    pub(super) fn drop_outreach(&mut self, by: Actor, reason: String) {
        self.emit(Event::OutreachRefused { by, reason });
        self.need(Need::FailedSend);
    }

    /// The agent may stay silent only when nobody has asked it anything.
    pub(super) fn on_silence(&mut self, message: u32, answer: &Answer) {
        let is_silence = |word: &str| word.trim_matches(|c: char| !c.is_alphanumeric()).eq_ignore_ascii_case(SILENCE);
        if self.state.outreach.is_none() {
            if is_silence(&answer.text) {
                self.emit(Event::Discarded { message, reason: DiscardReason::Silence });
                self.tell_model("The visitor is waiting for an answer. Write one.".into(), false);
            }
        } else if answer.text.trim().is_empty() || answer.text.split_whitespace().any(is_silence) {
            self.emit(Event::Discarded { message, reason: DiscardReason::Silence });
            self.emit(Event::TurnEnded { ending: Ending::Silent });
            self.tell_model("You chose to send nothing for the business's request.".into(), false);
        }
    }

    /// Runs before every claim. A try that is on its way is looked at when it has ended.
    pub(super) fn drop_what_may_not_leave(&mut self) {
        loop {
            let (outbox, consent) = (&self.state.outbox, self.state.consent);
            let waiting = || outbox.queue.iter().filter(|queued| !outbox.is_sending_part_of(queued.message));
            let barred = |queued: &&Outgoing| {
                queued.terms.is_some_and(|terms| consent.bars(terms))
                    || (queued.reopens_window() && consent.opt_out() == Some(OptOut::All))
            };
            let stale = |queued: &&Outgoing| outbox.expiry(queued).is_some_and(|at| at <= self.now);
            let needless = |queued: &&Outgoing| {
                let awaited = outbox.awaiting_window.is_some() && outbox.queue.iter().any(|q| q.template.is_none());
                queued.reopens_window() && matches!(queued.stage, Stage::Ready { .. }) && !awaited
            };
            let replied = |queued: &&Outgoing| {
                let since = queued.terms.filter(|_| queued.part == 0).and_then(|terms| terms.unless_replied_since);
                since.is_some() && self.state.heard_at().max(self.state.quiet.heard_elsewhere_at) > since
            };
            let lapsed = |queued: &&Outgoing| {
                queued.terms.is_some_and(|terms| terms.optional)
                    && (stale(queued) || !self.state.window_is_open(self.now))
            };
            if let Some(message) = waiting().find(barred).map(|queued| queued.message) {
                self.emit(Event::Discarded { message, reason: DiscardReason::OptedOut });
            } else if let Some((message, was_told)) =
                waiting().find(replied).map(|it| (it.message, it.author == Author::Business))
            {
                self.emit(Event::Discarded { message, reason: DiscardReason::Replied });
                if was_told {
                    self.tell_model(WITHDRAWN.into(), false);
                }
            } else if let Some(message) = waiting().find(lapsed).map(|queued| queued.message) {
                self.emit(Event::Discarded { message, reason: DiscardReason::Lapsed });
            } else if let Some(id) = waiting().find(stale).map(Outgoing::next_try) {
                self.fail(id, TOO_LATE.into());
            } else if let Some(message) = waiting().find(needless).map(|queued| queued.message) {
                self.emit(Event::Discarded { message, reason: DiscardReason::Needless });
            } else {
                return;
            }
        }
    }
}
