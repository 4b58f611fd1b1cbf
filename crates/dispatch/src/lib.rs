//! Delivery's decisions: checking a draft, pacing a send and reporting its outcome. They are pure, so the simulation
//! runs them. The delivery service adds the bus and the clock.

mod pacing;

use std::collections::BTreeMap;

pub use pacing::Turn;
use prusik_conversation::{Channel, Millis, Parcel, Review, SendOutcome};
use prusik_messages::{Check, Destination, Pace, Report, Verdict};

use crate::pacing::Pacer;

/// An adapter that restarts with another rate is noticed within this time.
const PACE_KEPT_MS: Millis = 10_000;

/// All that delivery remembers. Losing it only lets a few sends come early.
#[derive(Default)]
pub struct Dispatcher {
    lanes: BTreeMap<Channel, Lane>,
}

#[derive(Default)]
struct Lane {
    pace: Pace,
    asked_at: Millis,
    pacer: Pacer,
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
        self.lanes.get(&channel).is_some_and(|lane| now - lane.asked_at < PACE_KEPT_MS)
    }

    pub fn set_pace(&mut self, channel: Channel, pace: Pace, now: Millis) {
        let lane = self.lanes.entry(channel).or_default();
        (lane.pace, lane.asked_at) = (pace, now);
    }

    pub fn book(&mut self, Destination { channel, to }: &Destination, now: Millis) -> Turn {
        let lane = self.lanes.entry(*channel).or_default();
        lane.pacer.book(lane.pace, to.user_id.as_deref().or(to.phone.as_deref()).unwrap_or_default(), now)
    }

    /// A draft that passed and may leave at once is claimed with its verdict, which saves a commit.
    pub fn verdict(&mut self, check: Check, review: Review, now: Millis) -> Verdict {
        let claim = check.destination.filter(|_| review.violations.is_empty()).is_some_and(|destination| {
            let is_free = self.lanes.get(&destination.channel).is_some_and(|lane| lane.pacer.is_free(now));
            is_free
                && self.knows_pace(destination.channel, now)
                && matches!(self.book(&destination, now), Turn::Booked { .. })
        });
        Verdict { conversation: check.conversation, message: check.message, draft: check.draft, review, claim }
    }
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
