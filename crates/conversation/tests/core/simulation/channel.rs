//! Delivery and Meta: either may die, refuse, or stay silent about what it did.

use prusik_conversation::*;

use super::world::{Job, World};
use crate::fixtures::*;

impl World {
    pub fn granted(&mut self, conversation: usize, parcel: Parcel, deadline: Millis) {
        if self.fault() && self.random.bool() {
            self.witness.reached.insert("delivery died before sending");
        } else {
            self.soon(Job::Transmit { conversation, parcel, deadline });
        }
    }

    pub fn transmit(&mut self, conversation: usize, parcel: Parcel, deadline: Millis) {
        let outcome = match self.fault().then(|| self.random.u32(..10)) {
            _ if self.now > deadline => retry(0),
            Some(0..3) => retry(self.random.i64(0..5) * SECOND),
            Some(3) => SendOutcome::Paused { reason: "the token is dead".into() },
            Some(4..7) => unknown(),
            Some(7) => {
                self.witness.refused_for_good(conversation, parcel.id);
                SendOutcome::Failed { reason: "undeliverable".into() }
            }
            Some(_) => {
                // WhatsApp's count of the window differs from ours.
                let visitor = self.visitor_in(conversation);
                self.visitors[visitor].window_shut |= parcel.channel == WHATSAPP;
                self.reach_meta(conversation, &parcel)
            }
            None => self.reach_meta(conversation, &parcel),
        };
        let outcome = match self.fault().then(|| self.random.bool()) {
            Some(true) => {
                self.witness.reached.insert("delivery died before reporting");
                return;
            }
            Some(false) => unknown(),
            None => outcome,
        };
        self.over_the_bus(Job::Request { conversation, input: Input::SendEnded { id: parcel.id, outcome } });
    }

    fn reach_meta(&mut self, conversation: usize, parcel: &Parcel) -> SendOutcome {
        let (visitor, external_id) = (self.visitor_in(conversation), format!("out-{}", self.number()));
        let reference = Some(parcel.conversation.send_reference(parcel.id));
        let status = |progress, outcome: Option<SendOutcome>| {
            let (external_id, error) = (external_id.clone(), outcome.as_ref().map(|_| "it failed".into()));
            Input::Status(Status { external_id, reference: reference.clone(), progress, error, outcome })
        };
        let (words, choice) = match &parcel.payload {
            Payload::Text { text, buttons } => (text.clone(), buttons.first().map(|button| button.choice.clone())),
            Payload::Template(_) => (words_of(parcel), None),
        };
        if self.visitors[visitor].window_shut && matches!(parcel.payload, Payload::Text { .. }) {
            self.witness.met_closed_window(conversation, parcel.id);
            if self.engine.workspace.reopen_templates.is_empty() {
                self.witness.refused_for_good(conversation, parcel.id);
            }
            if self.random.bool() {
                return window_closed();
            }
            self.witness.bounced(conversation, parcel.id);
            self.webhook(visitor, status(Progress::Sent, None));
            self.webhook(visitor, status(Progress::Failed, Some(window_closed())));
            return sent(&external_id);
        }
        if parcel.channel == WHATSAPP && self.fault() && self.random.bool() {
            let outcome = self.pick(&[paused(), retry(0)]);
            self.witness.bounced(conversation, parcel.id);
            self.webhook(visitor, status(Progress::Failed, Some(outcome.clone())));
            // Meta may give the error in its answer as well.
            return if self.one_in(4) { outcome } else { sent(&external_id) };
        }
        self.witness.arrived(conversation, parcel.id, &external_id, &words);
        self.visitors[visitor].last_received = Some(external_id.clone());
        self.visitor_reads(conversation, &words, choice);
        match parcel.channel {
            _ if self.fault() => {}
            INSTAGRAM => self.webhook(visitor, echo(&external_id, &words)),
            _ => {
                [Progress::Sent, Progress::Read].into_iter().for_each(|step| self.webhook(visitor, status(step, None)))
            }
        }
        sent(&external_id)
    }
}
