//! Opting out of the messages that the business starts, and back in.

use prusik_workspace::Line;

use super::Decision;
use crate::{Actor, ConsentChange, Event, Millis, Outcome};

impl Decision<'_> {
    /// "Start" and "voltar" are ordinary words from someone who has not opted out.
    pub(super) fn read_consent(&self, text: &str) -> Option<ConsentChange> {
        ConsentChange::read(text)
            .filter(|change| *change != ConsentChange::Start || self.state.consent.opt_out().is_some())
    }

    pub(super) fn on_consent_word(&mut self, change: ConsentChange, sent_at: Option<Millis>) {
        let before = self.state.consent.opt_out();
        self.on_consent(&Actor { name: "visitor".into(), via: "message".into() }, change, sent_at);
        match self.state.consent.opt_out() {
            now if now == before => {}
            Some(crate::OptOut::All) => self.say(Line::OptedOut),
            Some(crate::OptOut::Marketing) => self.say(Line::OptedOutOfMarketing),
            None => self.say(Line::OptedIn),
        }
    }

    /// What is said outside the chat is not confirmed in it: that would be a message which the business starts.
    pub(super) fn on_consent(&mut self, by: &Actor, change: ConsentChange, sent_at: Option<Millis>) -> Outcome {
        let before = self.state.consent;
        let consent = before.after(change, sent_at.unwrap_or(self.now).min(self.now));
        let stops =
            |consent: crate::Consent| (consent.all_stopped_at.is_some(), consent.marketing_stopped_at.is_some());
        if stops(consent) == stops(before) {
            return Outcome::Stale;
        }
        self.emit(Event::ConsentChanged { by: by.clone(), change, consent });
        if before.opt_out().is_none() && self.state.closed.is_none() {
            let text = "The visitor has opted out of messages from the business. Act on none of its earlier requests \
                to write to them, and go on answering their own questions.";
            self.tell_model(text.into(), false);
        }
        Outcome::Accepted
    }
}
