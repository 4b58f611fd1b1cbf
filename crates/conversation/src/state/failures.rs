//! The latest messages that could not be sent, which staff can try again.

use std::collections::BTreeMap;

use super::{Conversation, Outgoing};
use crate::{Body, DiscardReason, Event, Progress, Terms};

const FAILURES_MAX: usize = 16;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Failure {
    /// The parts that did not arrive, by their places.
    parts: BTreeMap<u32, String>,
    /// A template or a file.
    whole: Option<Body>,
    pub terms: Option<Terms>,
}

impl Failure {
    /// The body to send, and its parts.
    pub fn rest(&self) -> (Body, Vec<String>) {
        let parts = Vec::from_iter(self.parts.values().cloned());
        self.whole
            .clone()
            .map_or_else(|| (Body::Markdown { text: parts.join("\n\n") }, parts), |whole| (whole, Vec::new()))
    }
}

impl Conversation {
    /// To be called before the event changes the outbox.
    pub(super) fn note_failures(&mut self, event: &Event) {
        let (outbox, failures) = (&self.outbox, &mut self.failures);
        match event {
            Event::SendFailed { message, .. } | Event::Discarded { message, reason: DiscardReason::Undelivered } => {
                let queued = outbox.queue.iter().filter(|queued| queued.message == *message);
                queued.for_each(|queued| add(failures, queued, queued.part..queued.end));
            }
            Event::StatusSeen { message, part, progress: Progress::Failed, .. } => {
                let tried = outbox.recent.iter().rfind(|tried| (tried.id.message, tried.id.part) == (*message, *part));
                tried.into_iter().for_each(|tried| add(failures, &tried.of, *part..*part + 1));
            }
            Event::StatusSeen { message, part, progress: Progress::Delivered | Progress::Read, .. } => {
                failures.get_mut(message).into_iter().for_each(|failure| drop(failure.parts.remove(part)));
                failures.retain(|_, failure| !failure.parts.is_empty());
            }
            Event::SendRetried { message, .. } => drop(failures.remove(message)),
            _ => {}
        }
    }
}

/// A card or a sign-in link is asked for again by the visitor, and a reopen template is the engine's to send.
fn add(failures: &mut BTreeMap<u32, Failure>, of: &Outgoing, places: std::ops::Range<u32>) {
    if of.secret || of.reopens_window() || of.terms.is_some_and(|terms| terms.optional) {
        return;
    }
    let whole = of.template.clone().map(Body::Template).or(of.file.clone().map(Body::File));
    let failure = failures.entry(of.message).or_insert(Failure { parts: BTreeMap::new(), whole, terms: of.terms });
    failure.parts.extend(places.filter_map(|place| Some((place, of.text_alone(place)?))));
    if failures.len() > FAILURES_MAX {
        failures.pop_first();
    }
}
