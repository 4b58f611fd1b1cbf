//! Delivery's decisions: checking a draft, pacing a send and reporting its outcome. They are pure, so the simulation
//! runs them. The delivery service adds the bus and the clock.

mod pacing;

use std::collections::BTreeMap;

pub use pacing::Pacing;
use prusik_conversation::{Channel, Millis, Parcel, Review, SendOutcome};
use prusik_messages::{Book, Check, Destination, Pace, Report, Turn, Verdict};

/// An adapter that restarts with another rate is noticed within this time.
const PACE_KEPT_MS: Millis = 10_000;

/// All that delivery remembers: each channel's pace, and when its adapter was asked.
#[derive(Default)]
pub struct Dispatcher {
    paces: BTreeMap<Channel, (Pace, Millis)>,
}

/// Why an adapter gave no outcome for a send.
pub enum NoOutcome {
    /// The request certainly did not reach it.
    NotRunning(String),
    NoAnswer(String),
}

impl Dispatcher {
    /// If not, ask the adapter and call [`Self::set_pace`].
    pub fn knows_pace(&self, channel: Channel, now: Millis) -> bool {
        self.paces.get(&channel).is_some_and(|(_, asked_at)| now - asked_at < PACE_KEPT_MS)
    }

    pub fn set_pace(&mut self, channel: Channel, pace: Pace, now: Millis) {
        self.paces.insert(channel, (pace, now));
    }

    /// What to ask before a send is claimed.
    pub fn booking(&self, destination: Destination) -> Book {
        let pace = self.paces.get(&destination.channel).map(|(pace, _)| *pace).unwrap_or_default();
        Book { destination, pace, at_once: false }
    }

    /// A draft that passed and may leave at once is claimed with its verdict, which saves a commit.
    pub fn early_booking(&self, check: &Check, review: &Review, now: Millis) -> Option<Book> {
        let destination = check.destination.as_ref().filter(|_| review.violations.is_empty())?;
        self.knows_pace(destination.channel, now).then(|| Book { at_once: true, ..self.booking(destination.clone()) })
    }
}

/// `turn` is the answer to the early booking, if there was one.
pub fn verdict(check: Check, review: Review, turn: Option<Turn>) -> Verdict {
    let claim = matches!(turn, Some(Turn::Booked { .. }));
    Verdict { conversation: check.conversation, message: check.message, draft: check.draft, review, claim }
}

/// A draft that crashes the checks fails them. Otherwise it would be asked about, and crash them, for ever.
pub fn review(Check { draft, rules, salvage, .. }: &Check) -> Review {
    std::panic::catch_unwind(|| Review::of(draft, rules, *salvage)).unwrap_or_else(|_| Review::crashed())
}

pub fn report(parcel: Parcel, outcome: Result<SendOutcome, NoOutcome>) -> Report {
    let outcome = outcome.unwrap_or_else(|missing| match missing {
        NoOutcome::NotRunning(reason) => SendOutcome::Retry { reason, after_ms: 0 },
        NoOutcome::NoAnswer(reason) => SendOutcome::Unknown { reason },
    });
    Report { conversation: parcel.conversation, id: parcel.id, outcome }
}
