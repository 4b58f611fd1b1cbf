//! The delivery worker around its real decisions, and Meta. Either may die, refuse, or stay silent about what it did.

use prusik_conversation::*;
use prusik_dispatch::{NoOutcome, report, review, verdict};
use prusik_messages::{Check, Deliver, Transmit, Turn};

use super::world::{Job, World};
use crate::fixtures::*;

/// The time-out of a request to delivery.
const ASK_AGAIN_AFTER: Millis = 5 * SECOND;

#[derive(Clone)]
pub enum Request {
    Check(Check),
    Deliver(Deliver),
}

impl World {
    pub fn ask_delivery(&mut self, conversation: usize, task: TaskKey, request: Request) {
        if !self.running.contains(&(conversation, task)) {
            return;
        }
        let (now, mut again_after) = (self.now, ASK_AGAIN_AFTER);
        let channel = self.witness.state(conversation).channel;
        if !self.dispatcher.knows_pace(channel, now) {
            self.dispatcher.set_pace(channel, self.pace, now);
        }
        match request.clone() {
            _ if self.fault() && self.one_in(3) => (self.dispatcher, self.pacing) = Default::default(),
            Request::Check(check) => {
                let review = review(&check);
                let turn = self.dispatcher.early_booking(&check, &review, now).map(|book| self.pacing.book(&book, now));
                self.over_the_bus(Job::Verdict(verdict(check, review, turn)));
            }
            Request::Deliver(Deliver { claim, destination }) => {
                match self.pacing.book(&self.dispatcher.booking(destination), now) {
                    Turn::Booked { wait_ms } => {
                        let delay = wait_ms + self.latency();
                        self.after(delay, Job::Claim(claim));
                    }
                    Turn::Later { after_ms } => {
                        self.witness.reached.insert("send paced");
                        again_after = after_ms;
                    }
                }
            }
        }
        self.after(again_after, Job::AskDelivery { conversation, task, request });
    }

    pub fn granted(&mut self, transmit: Transmit) {
        if self.fault() && self.random.bool() {
            self.witness.reached.insert("delivery died before sending");
        } else {
            self.soon(Job::Transmit(transmit));
        }
    }

    pub fn transmit(&mut self, Transmit { parcel, deadline, .. }: Transmit) {
        let conversation = self.witness.index_of(&parcel.conversation);
        let outcome = match self.fault().then(|| self.random.u32(..10)) {
            _ if self.now > deadline => Ok(retry(0)),
            Some(0) => Err(NoOutcome::NotRunning("the adapter is down".into())),
            Some(1..3) => Ok(retry(self.random.i64(0..5) * SECOND)),
            Some(3) => Ok(SendOutcome::Paused { reason: "the token is dead".into() }),
            Some(4..7) => Ok(unknown()),
            Some(7) => {
                self.witness.refused_for_good(conversation, parcel.id);
                Ok(SendOutcome::Failed { reason: "undeliverable".into() })
            }
            Some(_) => {
                // WhatsApp's count of the window differs from ours.
                let visitor = self.witness.visitor_in(conversation);
                self.visitors[visitor].window_shut |= parcel.channel == WHATSAPP;
                Ok(self.reach_meta(conversation, &parcel))
            }
            None => Ok(self.reach_meta(conversation, &parcel)),
        };
        let outcome = match self.fault().then(|| self.random.bool()) {
            Some(true) => {
                self.witness.reached.insert("delivery died before reporting");
                return;
            }
            Some(false) => Err(NoOutcome::NoAnswer("the adapter's answer was lost".into())),
            None => outcome,
        };
        self.over_the_bus(Job::Report(report(parcel, outcome)));
    }

    fn reach_meta(&mut self, conversation: usize, parcel: &Parcel) -> SendOutcome {
        let (visitor, external_id) = (self.witness.visitor_in(conversation), format!("out-{}", self.number()));
        let reference = Some(parcel.conversation.send_reference(parcel.id));
        let status = |progress, outcome: Option<SendOutcome>| {
            let (external_id, error) = (external_id.clone(), outcome.as_ref().map(|_| "it failed".into()));
            Input::Status(Status { external_id, reference: reference.clone(), progress, error, outcome })
        };
        let (words, choice) = match &parcel.payload {
            Payload::Text { text, buttons } => (text.clone(), buttons.first().map(|button| button.choice.clone())),
            _ => (words_of(parcel), None),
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
            INSTAGRAM => {
                // Meta can be hours late, when the contact has had other conversations.
                let delay = if self.fault() { self.pick(&[10 * MINUTE, HOUR, 2 * DAY]) } else { self.latency() };
                self.webhook_after(delay, visitor, echo(&external_id, &words));
            }
            _ => {
                [Progress::Sent, Progress::Read].into_iter().for_each(|step| self.webhook(visitor, status(step, None)))
            }
        }
        sent(&external_id)
    }
}
