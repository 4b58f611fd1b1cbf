//! What staff can do to a conversation.

use prusik_checks::render;

use super::{Decision, refused};
use crate::{
    Actor, Author, Body, CloseReason, Event, Handoff, MESSAGE_CHARS_MAX, Need, Outcome, Settlement, StaffAction, Terms,
    Trigger,
};

impl Decision<'_> {
    pub(super) fn on_staff(&mut self, by: &Actor, action: &StaffAction) -> Outcome {
        let (closed, dismissible) =
            (self.state.closed.is_some(), self.state.needs().iter().any(|need| *need != Need::UnknownWrite));
        // A conversation that needs a person stays in the inbox after it has ended, until staff dismiss it.
        if closed && dismissible && matches!(action, StaffAction::Release | StaffAction::Close) {
            return self.accept(Event::Dismissed { by: by.clone() });
        }
        if closed
            && !matches!(
                action,
                StaffAction::Vacate { .. }
                    | StaffAction::Note { .. }
                    | StaffAction::Settle { .. }
                    | StaffAction::Dismiss
            )
        {
            return refused("this conversation is closed. Find the contact's open one with `prusik conversations`");
        }
        if let StaffAction::Reply { text } | StaffAction::Note { text } = action
            && let Some(problem) = self.unusable(text)
        {
            return refused(problem);
        }
        let handoff = self.state.control.handoff;
        match action {
            StaffAction::Takeover => self.take_over(by.clone()),
            StaffAction::Reply { text } => {
                if handoff != Handoff::Human {
                    self.take_over(by.clone());
                }
                self.queue(Author::Staff { name: by.name.clone() }, Body::Markdown { text: text.clone() }, None);
                self.trust_business("a staff reply", &[text]);
            }
            StaffAction::SendFile(file) => {
                if handoff != Handoff::Human {
                    self.take_over(by.clone());
                }
                self.queue(Author::Staff { name: by.name.clone() }, Body::File(file.clone()), None);
            }
            StaffAction::Retry { message } => return self.retry(by, *message),
            StaffAction::Assign { to } => {
                self.emit(Event::Assigned { by: by.clone(), to: to.clone() });
                self.make_way_for_staff();
            }
            StaffAction::Vacate { owner } => return self.vacate(owner),
            StaffAction::Note { text } => self.emit(Event::StaffNoted { by: by.clone(), text: text.clone() }),
            StaffAction::Release if handoff == Handoff::Agent && !dismissible => {
                return refused("the agent has this conversation already, so there is nothing to release");
            }
            StaffAction::Release => self.release(by.clone()),
            StaffAction::Settle { write, ran } => return self.settle_write(by, write, *ran),
            StaffAction::Dismiss if handoff == Handoff::Waiting && !closed => {
                return refused(
                    "the visitor waits for a person. Take the conversation over, or release it to the agent",
                );
            }
            StaffAction::Dismiss if dismissible => self.emit(Event::Dismissed { by: by.clone() }),
            StaffAction::Dismiss if self.state.unsettled.is_empty() => return Outcome::Stale,
            StaffAction::Dismiss => {
                return refused("a write of unknown outcome cannot be dismissed. Look in your backend, and settle it");
            }
            // The visitor's answer would open another conversation, and never release what waits in this one.
            StaffAction::Close if self.state.outbox.awaiting_window.is_some() && self.holds_a_persons_message() => {
                return refused(
                    "a message waits for the visitor to answer the reopen template, and closing would lose it. Close \
                     once they have answered, or after seven days",
                );
            }
            StaffAction::Close => return self.close(CloseReason::Staff),
            StaffAction::Approve { approval } => return self.staff_settle(by, approval, Settlement::Approved),
            StaffAction::Deny { approval } => return self.staff_settle(by, approval, Settlement::Denied),
        }
        Outcome::Accepted
    }

    /// It leaves as the staff member's, who has chosen to send it, and takes nothing over.
    fn retry(&mut self, by: &Actor, message: u32) -> Outcome {
        let Some(failure) = self.state.failures.get(&message) else {
            return refused("that message has been tried again already, or cannot be. Look at the thread");
        };
        let ((body, parts), terms) = (
            failure.rest(),
            failure.terms.map(|terms| Terms { expires_at: None, unless_replied_since: None, ..terms }),
        );
        let author = Author::Staff { name: by.name.clone() };
        if terms.is_some_and(|terms| self.state.consent.bars(terms)) {
            return refused("the person has opted out of such messages, so it cannot be sent again");
        }
        self.emit(Event::SendRetried { message, by: by.clone() });
        self.accept(Event::Queued { message: self.state.next_number, author, body, line: None, parts, terms })
    }

    /// The visitor is not told, since for them nothing has changed yet.
    fn vacate(&mut self, owner: &str) -> Outcome {
        if self.state.control.owner.as_deref() != Some(owner) || self.state.closed.is_some() {
            return Outcome::Stale;
        }
        self.accept(Event::HandoffRequested { trigger: Trigger::OwnerRemoved { owner: owner.into() } })
    }

    fn holds_a_persons_message(&self) -> bool {
        let mut texts = self.state.outbox.queue.iter().filter(|queued| queued.template.is_none());
        texts.any(|queued| matches!(queued.author, Author::Staff { .. } | Author::Business))
    }

    pub(super) fn unusable(&self, text: &str) -> Option<String> {
        if text.chars().nth(MESSAGE_CHARS_MAX).is_some() {
            return Some(format!("the text is over {MESSAGE_CHARS_MAX} characters. Send it in several pieces"));
        }
        let blank = render(text, self.state.capabilities.surface).iter().all(|part| part.trim().is_empty());
        blank.then(|| "the text is empty. Write something".into())
    }
}
