//! Claims, outcomes and echoes: getting each part out once, in order.

use super::{Decision, refused};
use crate::state::Stage;
use crate::{
    Actor, Author, Echo, Event, Handoff, Millis, Need, OptOut, Outcome, Progress, SendId, SendOutcome, Template,
};

/// A send is made within this long of its claim, or not at all.
const CLAIM_MS: Millis = 10_000;
/// A file is uploaded first. This is within the bus's time-out for a send.
const FILE_CLAIM_MS: Millis = 18_000;
/// About an hour of backing off. A paused channel is waited for without limit.
pub(super) const ATTEMPTS_MAX: u32 = 64;
pub(super) const HELD_MAX: usize = 32;

impl Decision<'_> {
    pub(super) fn on_claim(&mut self, id: SendId) -> Outcome {
        // The window may have closed while the part waited.
        self.advance_outbox();
        let due = |at: Millis| at <= self.now;
        let head =
            self.state.outbox.head().filter(|head| head.next_try() == id && head.claimable_at().is_some_and(due));
        // A takeover discards the agent's messages. This is the second check.
        if !head.is_some_and(|head| head.author != Author::Agent || self.state.agent_answers()) {
            return refused("this part is not the next to be sent");
        }
        let deadline = self.now + if head.is_some_and(|head| head.file.is_some()) { FILE_CLAIM_MS } else { CLAIM_MS };
        self.emit(Event::Claimed { id, deadline });
        Outcome::Granted { deadline }
    }

    pub(super) fn on_send_ended(&mut self, id: SendId, outcome: &SendOutcome) -> Outcome {
        let Some(head) = self.state.outbox.queue.front().filter(|head| head.open_try() == Some(id)) else {
            // Its message has moved on, but an echo may still need the id that the channel gave it.
            let unnamed = self.state.outbox.recent.iter().any(|tried| tried.id == id && tried.external_id.is_none());
            return match outcome {
                SendOutcome::Sent { external_id: Some(id) } if self.state.outbox.has_bounced(id) => Outcome::Stale,
                SendOutcome::Sent { .. } if unnamed => self.accept(Event::SendEnded { id, outcome: outcome.clone() }),
                _ => Outcome::Stale,
            };
        };
        let (abandoned, is_template, retries) = (head.abandoned, head.template.is_some(), head.retries);
        let is_optional = head.terms.is_some_and(|terms| terms.optional);
        self.emit(Event::SendEnded { id, outcome: outcome.clone() });
        match outcome {
            _ if abandoned => {}
            // It lapses with the window.
            SendOutcome::WindowClosed { .. } if is_optional => {}
            // The part stays, and the template goes ahead of it.
            SendOutcome::WindowClosed { .. } if !is_template && self.reopen_template().is_some() => {}
            SendOutcome::WindowClosed { reason } | SendOutcome::Failed { reason } => self.fail_head(reason.clone()),
            SendOutcome::Retry { reason, .. } if retries + 1 >= ATTEMPTS_MAX => {
                self.fail_head(format!("given up after {ATTEMPTS_MAX} tries: {reason}"));
            }
            SendOutcome::Paused { .. } => self.report_pause(outcome),
            SendOutcome::Sent { .. } | SendOutcome::Retry { .. } | SendOutcome::Unknown { .. } => {}
        }
        Outcome::Accepted
    }

    pub(super) fn report_pause(&mut self, outcome: &SendOutcome) {
        if matches!(outcome, SendOutcome::Paused { .. }) && !self.state.attention.delay_raised {
            self.need(Need::Paused);
        }
    }

    fn fail_head(&mut self, reason: String) {
        if let Some(id) = self.state.outbox.queue.front().map(|head| head.next_try()) {
            self.fail(id, reason);
        }
    }

    pub(super) fn fail(&mut self, SendId { message, part, .. }: SendId, reason: String) {
        self.emit(Event::SendFailed { message, part, reason });
        self.need(Need::FailedSend);
    }

    pub(super) fn give_up_overdue_send(&mut self) {
        while self.state.send_overdue_at().is_some_and(|at| at <= self.now) {
            let Some(head) = self.state.outbox.queue.front() else { return };
            match (head.stage, head.open_try()) {
                (Stage::Claimed { .. }, Some(id)) => {
                    let reason = "no outcome came before the claim's deadline; a service may have stopped".into();
                    self.emit(Event::SendEnded { id, outcome: SendOutcome::Unknown { reason } });
                }
                (Stage::Unknown { .. }, _) if head.resent => {
                    self.fail_head(
                        "the channel confirmed neither of two tries. Check whether the visitor has it".into(),
                    );
                }
                _ => self.fail_head("the visitor did not answer the reopen template within seven days".into()),
            }
        }
    }

    pub(super) fn postpone_resend(&mut self) {
        let until = self.now + self.state.resend_after_ms();
        if self.state.outbox.queue.front().is_some_and(|head| matches!(head.stage, Stage::Unknown { .. })) {
            self.emit(Event::ResendPostponed { until });
        }
    }

    pub(super) fn advance_outbox(&mut self) {
        self.drop_what_may_not_leave();
        while let Some(head) = self.state.outbox.head().filter(|head| matches!(head.stage, Stage::Ready { .. })) {
            let id = head.next_try();
            if !self.state.capabilities.push {
                // The visitor reads the log, so committing the claim is the send.
                self.emit(Event::Claimed { id, deadline: self.now });
                self.emit(Event::SendEnded { id, outcome: SendOutcome::Sent { external_id: None } });
            } else if head.template.is_some() || self.state.window_is_open(self.now) {
                return;
            } else if let Some(template) = self.reopen_template() {
                self.emit(Event::WindowReopening { message: self.state.next_number, template });
            } else if self.can_reach(&head.author) {
                return;
            } else {
                self.fail_head(match self.state.capabilities.window {
                    Some(window) if self.may_reopen() => {
                        format!(
                            "the {window} has closed. Set {}.reopen_template to ask for a reply",
                            self.state.channel
                        )
                    }
                    _ => "the window for replies has closed. The visitor must write first".into(),
                });
            }
        }
    }

    pub(super) fn can_reach(&self, author: &Author) -> bool {
        let Some(window) = self.state.capabilities.window else { return true };
        let limit = window.staff_ms.filter(|_| matches!(author, Author::Staff { .. })).unwrap_or(window.open_ms);
        // A message that was long on its way is still answered: with no template to fall back on, trying loses nothing.
        let recent = self.state.window.is_some_and(|window| self.now - window.received_at < limit);
        recent || self.reopen_template().is_some()
    }

    /// A reopen template is a message that the business starts, so someone who has opted out gets none.
    fn may_reopen(&self) -> bool {
        let possible = self.state.capabilities.window.is_some_and(|window| window.reopens_by_template);
        possible && self.state.consent.opt_out() != Some(OptOut::All)
    }

    pub(super) fn reopen_template(&self) -> Option<Template> {
        let template = self.workspace.reopen_templates.get(self.state.channel.name()).filter(|_| self.may_reopen())?;
        Some(Template { name: template.name.clone(), language: template.language.clone(), ..Template::default() })
    }

    /// With `takes_over` false, a person's message is only recorded.
    pub(super) fn on_echo(&mut self, echo: &Echo, takes_over: bool) -> Outcome {
        if self.state.capabilities.echoes_sends {
            if let Some(SendId { message, part, .. }) = self.state.outbox.echoed(echo).map(|tried| tried.id) {
                let external_id = echo.external_id.clone();
                return self.accept(Event::StatusSeen {
                    message,
                    part,
                    external_id,
                    progress: Progress::Sent,
                    error: None,
                });
            }
            if self.state.outbox.is_sending() && self.state.outbox.held_echoes.len() < HELD_MAX {
                return self.accept(Event::EchoHeld(echo.clone()));
            }
        }
        if takes_over && self.state.control.handoff != Handoff::Human && self.state.closed.is_none() {
            self.take_over(Actor { name: "staff".into(), via: format!("{} app", self.state.channel) });
        }
        self.emit(Event::StaffSaidElsewhere { message: self.state.next_number, echo: echo.clone() });
        self.trust_business("a staff reply", &[&echo.text]);
        Outcome::Accepted
    }

    /// Runs in the decision that settles a send, so no claim can slip in while an echo is held.
    pub(super) fn release_held(&mut self) {
        let outbox = &self.state.outbox;
        if outbox.is_sending() || (outbox.held_statuses.is_empty() && outbox.held_echoes.is_empty()) {
            return;
        }
        let (statuses, echoes) = (outbox.held_statuses.clone(), outbox.held_echoes.clone());
        let outdated = outbox.outdated_echoes;
        self.emit(Event::HeldReleased);
        for status in &statuses {
            self.on_status(status);
        }
        for (index, echo) in echoes.iter().enumerate() {
            self.on_echo(echo, index >= outdated);
        }
    }
}
