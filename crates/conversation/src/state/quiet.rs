//! What is planned for when the visitor stays quiet, and the rating that they gave.

use prusik_workspace::Line;

use super::{Conversation, Tried};
use crate::{Author, Choices, Event, Extra, Inbound, Millis, Nudge, Rating};

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Quiet {
    pub planned: Option<(Nudge, Millis)>,
    /// The agent has had its follow-up since the visitor last wrote.
    pub followed_up: bool,
    /// When they last wrote to another account while something was planned or under way here.
    pub heard_elsewhere_at: Option<Millis>,
    /// The agent or staff have written to the visitor.
    pub answered: bool,
    /// The number of the message that asks for a rating.
    pub asked: Option<u32>,
    question: Option<Choices>,
    pub rating: Option<Rating>,
}

impl Quiet {
    pub fn take(&mut self, at: Millis, event: &Event) {
        match event {
            Event::NudgePlanned { nudge, at } => self.planned = Some((*nudge, *at)),
            Event::FollowedUp { .. } => (self.planned, self.followed_up) = (None, true),
            Event::VisitorSaid { .. } => (self.planned, self.followed_up) = (None, false),
            Event::HeardElsewhere => (self.planned, self.heard_elsewhere_at) = (None, Some(at)),
            Event::DraftPassed { .. } => self.answered = true,
            Event::Queued { message, line: Some(Line::RatingQuestion), .. } => {
                (self.planned, self.asked) = (None, Some(*message));
            }
            Event::Attached { message, extra: Extra::Choices(question) } if self.asked == Some(*message) => {
                self.question = Some(question.clone());
            }
            Event::Rated { rating } => self.rating = Some(*rating),
            Event::Queued { author: Author::Staff { .. }, .. } | Event::StaffSaidElsewhere { .. } => {
                (self.planned, self.answered) = (None, true);
            }
            Event::Queued { author: Author::Business, .. }
            | Event::Prompted { .. }
            | Event::NudgeDropped { .. }
            | Event::HandoffRequested { .. }
            | Event::TakenOver { .. }
            | Event::Assigned { .. }
            | Event::Closed { .. }
            | Event::Restored { .. } => self.planned = None,
            _ => {}
        }
    }
}

impl Conversation {
    /// The rating that a message gives. This conversation takes it even after it has ended.
    pub fn rating_in(&self, inbound: &Inbound) -> Option<Rating> {
        let question = self.quiet.question.as_ref()?;
        let chosen = match &inbound.choice {
            Some(id) => question.tapped(id),
            // While the conversation is open, a typed "Okay" may well answer what the agent asked before.
            None if self.closed.is_none() && inbound.text.contains(char::is_alphabetic) => None,
            None if inbound.attachments.is_empty() && self.open_choices() == Some(question) => {
                question.typed(&inbound.text)
            }
            None => None,
        };
        let index = question.options.iter().position(|option| Some(option) == chosen.as_ref().map(|it| &it.option))?;
        Rating::ALL.get(index).copied()
    }

    /// The options of the last message that was sent, or of the one that it follows up, if the visitor has not written since.
    fn open_choices(&self) -> Option<&Choices> {
        let is_follow_up =
            |tried: &&Tried| tried.of.terms.is_some_and(|terms| terms.optional) && tried.of.choices().is_none();
        self.outbox.recent.iter().rev().find(|tried| !is_follow_up(tried)).filter(|tried| !tried.answered)?.of.choices()
    }

    /// Those, if they are the agent's.
    pub(crate) fn open_offer(&self) -> Option<&Choices> {
        self.open_choices().filter(|open| Some(*open) != self.quiet.question.as_ref())
    }

    /// Whether it has anything under way, or planned for when the visitor stays quiet.
    pub fn is_waiting_or_busy(&self) -> bool {
        self.quiet.planned.is_some() || self.is_busy()
    }

    /// When the visitor last wrote, here or in the conversations before.
    pub fn heard_at(&self) -> Option<Millis> {
        self.window.map(|window| window.received_at)
    }

    /// The channel's id for the visitor's latest message.
    pub fn last_message_id(&self) -> Option<&str> {
        self.tally.last_external_id.as_deref()
    }
}
