//! What staff and the business can do to a conversation.

use prusik_checks::render;

use super::{Decision, refused};
use crate::{
    Actor, Author, Body, Channel, CloseReason, Event, Handoff, MESSAGE_CHARS_MAX, Outcome, Outreach, Settlement,
    StaffAction,
};

impl Decision<'_> {
    pub(super) fn on_staff(&mut self, by: &Actor, action: &StaffAction) -> Outcome {
        // A request for a person stays in the inbox after its conversation has ended, until staff dismiss it.
        if self.state.closed.is_some()
            && self.state.control.unanswered
            && matches!(action, StaffAction::Release | StaffAction::Close)
        {
            return self.accept(Event::Released { by: by.clone() });
        }
        if self.state.closed.is_some() && !matches!(action, StaffAction::Note { .. }) {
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
                self.queue(Author::Staff { name: by.name.clone() }, Body::Markdown { text: text.clone() });
            }
            StaffAction::Note { text } => self.emit(Event::StaffNoted { by: by.clone(), text: text.clone() }),
            StaffAction::Release if handoff == Handoff::Agent && !self.state.control.unanswered => {
                return refused("the agent has this conversation already, so there is nothing to release");
            }
            StaffAction::Release => self.emit(Event::Released { by: by.clone() }),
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

    pub(super) fn on_outreach(&mut self, by: &Actor, content: &Outreach) -> Outcome {
        let problem = match content {
            _ if !self.state.agent_answers() => {
                Some("a person has this conversation or is awaited. Release it first, or reply as staff".into())
            }
            Outreach::Template(_) if self.state.channel != Channel::Whatsapp => {
                Some("only WhatsApp has templates. Send a text or a prompt".into())
            }
            Outreach::Template(_) => None,
            Outreach::Text { .. } | Outreach::Prompt { .. } if !self.can_reach(&Author::Business) => {
                Some(String::from(
                    "the visitor has not written in the last 24 hours. On WhatsApp, send a template or set \
                 whatsapp.reopen_template; on Instagram they must write first",
                ))
            }
            Outreach::Text { text } | Outreach::Prompt { text } => self.unusable(text),
        };
        if let Some(reason) = problem {
            self.emit(Event::OutreachRefused { by: by.clone(), reason: reason.clone() });
            return refused(reason);
        }
        match content.clone() {
            Outreach::Text { text } => self.queue(Author::Business, Body::Markdown { text }),
            Outreach::Template(template) => self.queue(Author::Business, Body::Template(template)),
            Outreach::Prompt { text } => {
                self.emit(Event::Prompted { message: self.state.next_number, by: by.clone(), text })
            }
        }
        Outcome::Accepted
    }

    fn holds_a_persons_message(&self) -> bool {
        let mut texts = self.state.outbox.queue.iter().filter(|queued| queued.template.is_none());
        texts.any(|queued| matches!(queued.author, Author::Staff { .. } | Author::Business))
    }

    fn unusable(&self, text: &str) -> Option<String> {
        if text.chars().nth(MESSAGE_CHARS_MAX).is_some() {
            return Some(format!("the text is over {MESSAGE_CHARS_MAX} characters. Send it in several pieces"));
        }
        let blank = render(text, self.state.channel.surface()).iter().all(|part| part.trim().is_empty());
        blank.then(|| "the text is empty. Write something".into())
    }
}
