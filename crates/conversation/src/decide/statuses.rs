//! The channel's later word on a send. A failure that comes this way ends as it would have in answer to the send.

use super::Decision;
use super::sending::{ATTEMPTS_MAX, HELD_MAX};
use crate::state::Tried;
use crate::{Author, DiscardReason, Event, Need, Outcome, Progress, SendId, SendOutcome, Status};

impl Decision<'_> {
    pub(super) fn on_status(&mut self, status: &Status) -> Outcome {
        let (outbox, external_id) = (&self.state.outbox, &status.external_id);
        if outbox.has_bounced(external_id) && status.progress < Progress::Delivered {
            return Outcome::Stale;
        }
        let referred = status.reference.as_deref().and_then(|reference| self.state.id.read_send_reference(reference));
        match referred.or_else(|| outbox.by_external_id(external_id).map(|tried| tried.id)) {
            Some(id) if status.progress == Progress::Failed => self.on_failed_status(id, status),
            Some(id) => self.accept(seen(id, status)),
            None if outbox.is_sending() && outbox.held_statuses.len() < HELD_MAX => {
                self.accept(Event::StatusHeld(status.clone()))
            }
            None => {
                let reason = format!("a status for {external_id}, which is none of this conversation's recent sends");
                self.accept(Event::Skipped { reason })
            }
        }
    }

    fn on_failed_status(&mut self, id: SendId, status: &Status) -> Outcome {
        let outbox = &self.state.outbox;
        let same_part = |other: SendId| (other.message, other.part) == (id.message, id.part);
        let is_queued = outbox.queue.iter().any(|q| same_part(q.next_try()) && q.open_try() != Some(id));
        let counts = |other: &Tried| other.id.attempt > id.attempt || (other.id != id && other.external_id.is_some());
        let tried_again = outbox.recent.iter().any(|other| same_part(other.id) && counts(other) && !other.bounced);
        let superseded = is_queued || tried_again;
        let tried = outbox.tried(id);
        // A channel may give the same error twice, and the answer to the send has been acted on.
        if (tried.is_none() && superseded) || tried.is_some_and(|tried| tried.delivered) {
            return Outcome::Stale;
        }
        let pending = &self.state.approvals.pending;
        let withdrawn = tried.is_some_and(|tried| {
            let settled = tried.of.card.as_ref().is_some_and(|card| pending.iter().all(|a| a.id != card.approval));
            let silenced = tried.of.author == Author::Agent && !self.state.agent_answers();
            settled
                || silenced
                || tried.of.abandoned
                || outbox.queue.iter().any(|q| q.message == id.message && q.abandoned)
        });
        let may_pass = |outcome: &&SendOutcome| {
            tried.is_some_and(|tried| match outcome {
                SendOutcome::Paused { .. } => true,
                SendOutcome::Retry { .. } => tried.of.retries + 1 < ATTEMPTS_MAX,
                SendOutcome::Unknown { .. } => !tried.of.resent,
                SendOutcome::WindowClosed { .. } => {
                    tried.of.template.is_none() && self.state.closed.is_none() && self.reopen_template().is_some()
                }
                SendOutcome::Failed { .. } | SendOutcome::Sent { .. } => false,
            })
        };
        if let Some(outcome) = status.outcome.as_ref().filter(may_pass).filter(|_| !withdrawn) {
            let external_id = status.external_id.clone();
            self.emit(Event::Bounced { id, external_id, outcome: outcome.clone(), requeued: !superseded });
            self.report_pause(outcome);
            return Outcome::Accepted;
        }
        self.emit(seen(id, status));
        if self.state.outbox.queue.iter().any(|queued| queued.message == id.message && !queued.abandoned) {
            self.emit(Event::Discarded { message: id.message, reason: DiscardReason::Undelivered });
        }
        self.need(Need::FailedSend);
        Outcome::Accepted
    }
}

fn seen(SendId { message, part, .. }: SendId, status: &Status) -> Event {
    let Status { external_id, progress, error, .. } = status.clone();
    Event::StatusSeen { message, part, external_id, progress, error }
}
