//! What staff can do to a conversation.

use prusik_checks::render;

use super::{Decision, refused};
use crate::{
    Actor, Author, Body, CloseReason, Event, Handoff, MESSAGE_CHARS_MAX, Need, Outcome, Settlement, StaffAction,
};

impl Decision<'_> {
    pub(super) fn on_staff(&mut self, by: &Actor, action: &StaffAction) -> Outcome {
        let (closed, dismissible) =
            (self.state.closed.is_some(), self.state.needs().iter().any(|need| *need != Need::UnknownWrite));
        // A conversation that needs a person stays in the inbox after it has ended, until staff dismiss it.
        if closed && dismissible && matches!(action, StaffAction::Release | StaffAction::Close) {
            return self.accept(Event::Dismissed { by: by.clone() });
        }
        if closed && !matches!(action, StaffAction::Note { .. } | StaffAction::Settle { .. } | StaffAction::Dismiss) {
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
