//! Signs that the other side is a machine, such as a phone that answers every reply with the same away message.

use std::collections::VecDeque;

use super::{Conversation, HOUR_MS};
use crate::{Author, Event, Inbound, Millis};

/// Identical messages running that are answered.
const REPEATS_MAX: u32 = 5;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Loops {
    /// When the agent's replies and the fixed lines were queued, for about the last hour.
    replied_at: VecDeque<Millis>,
    run: Option<Run>,
}

#[derive(Debug, Clone, PartialEq)]
struct Run {
    words: (String, Option<String>),
    count: u32,
    last_at: Millis,
}

impl Loops {
    pub fn new(replied_at: Vec<Millis>) -> Self {
        Self { replied_at: replied_at.into(), run: None }
    }

    pub fn replies_within_hour(&self, now: Millis) -> impl ExactSizeIterator<Item = Millis> {
        self.replied_at.range(self.replied_at.partition_point(|at| now - at >= HOUR_MS)..).copied()
    }

    /// The run with this message in it. A file is never the same twice, and an hour's silence ends a run.
    fn run_with(&self, inbound: &Inbound, at: Millis) -> Option<Run> {
        let words = (inbound.text.trim().to_owned(), inbound.choice.clone());
        let earlier = self.run.as_ref().filter(|run| run.words == words && at - run.last_at < HOUR_MS);
        let count = earlier.map_or(1, |run| run.count.saturating_add(1));
        (inbound.attachments.is_empty() && !words.0.is_empty()).then_some(Run { words, count, last_at: at })
    }

    pub fn count(&mut self, at: Millis, event: &Event) {
        match event {
            Event::VisitorSaid { inbound, .. } => self.run = self.run_with(inbound, at),
            Event::DraftPassed { .. } | Event::Queued { author: Author::Engine, .. } => {
                let old = self.replied_at.len() - self.replies_within_hour(at).len();
                self.replied_at.drain(..old);
                self.replied_at.push_back(at);
            }
            Event::Released { by } if !by.is_engine() => *self = Self::default(),
            _ => {}
        }
    }
}

/// What a message shows of a loop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Looping {
    No,
    /// It is the last of its run to be answered.
    Begins,
    Yes,
}

impl Conversation {
    pub(crate) fn looping(&self, inbound: &Inbound, now: Millis) -> Looping {
        let (limit, repeats) = (self.settings.replies_per_hour, self.loops.run_with(inbound, now).map(|run| run.count));
        match repeats.unwrap_or(0) {
            // A developer is trying the same question again.
            _ if limit == 0 || self.capabilities.for_testing => Looping::No,
            _ if self.loops.replies_within_hour(now).len() >= limit as usize => Looping::Yes,
            ..REPEATS_MAX => Looping::No,
            REPEATS_MAX => Looping::Begins,
            _ => Looping::Yes,
        }
    }
}
