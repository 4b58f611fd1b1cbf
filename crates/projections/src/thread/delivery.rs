//! How far a message got, from the outcomes and statuses of its parts in whatever order they came.

use std::collections::BTreeMap;

use prusik_conversation::{DiscardReason, Progress, SendOutcome};
use prusik_describe::events::discarded;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Delivery {
    /// That of the part that got least far.
    pub status: DeliveryStatus,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryStatus {
    Failed,
    /// It, or the rest of it, was withdrawn before it left.
    Discarded,
    /// It may have left.
    Unknown,
    /// It is kept for another try.
    Waiting,
    #[default]
    Queued,
    Sending,
    Sent,
    Delivered,
    Read,
}

#[derive(Default)]
pub(super) struct Parts {
    parts: BTreeMap<u32, Part>,
    /// How many there are to send, where the events say.
    expected: usize,
    discarded: Option<DiscardReason>,
}

#[derive(Default)]
struct Part {
    /// The highest that was seen. It outranks how the last try ended.
    progress: Option<(Progress, Option<String>)>,
    last_try: Delivery,
}

impl Parts {
    pub fn expecting(expected: usize) -> Self {
        Self { expected, ..Self::default() }
    }

    pub fn is_untouched(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn claimed(&mut self, part: u32) {
        self.parts.entry(part).or_default().last_try = Delivery { status: DeliveryStatus::Sending, reason: None };
    }

    pub fn ended(&mut self, part: u32, outcome: &SendOutcome) {
        let (status, reason) = match outcome {
            SendOutcome::Sent { .. } => return self.reached(part, Progress::Sent, None),
            SendOutcome::Unknown { reason } => (DeliveryStatus::Unknown, reason),
            SendOutcome::Failed { reason } => (DeliveryStatus::Failed, reason),
            SendOutcome::Retry { reason, .. }
            | SendOutcome::Paused { reason }
            | SendOutcome::WindowClosed { reason } => (DeliveryStatus::Waiting, reason),
        };
        self.parts.entry(part).or_default().last_try = Delivery { status, reason: Some(reason.clone()) };
    }

    /// Whatever was seen of the try before no longer counts.
    pub fn bounced(&mut self, part: u32, outcome: &SendOutcome) {
        self.ended(part, outcome);
        self.parts.entry(part).or_default().progress = None;
    }

    /// Giving up on a try that may have left does not show that it failed.
    pub fn given_up(&mut self, part: u32, reason: &str) {
        let last_try = &mut self.parts.entry(part).or_default().last_try;
        let status = if last_try.status == DeliveryStatus::Unknown { last_try.status } else { DeliveryStatus::Failed };
        *last_try = Delivery { status, reason: Some(reason.into()) };
    }

    pub fn reached(&mut self, part: u32, progress: Progress, error: Option<String>) {
        let highest = &mut self.parts.entry(part).or_default().progress;
        *highest = highest.take().max(Some((progress, error)));
    }

    pub fn discard(&mut self, reason: DiscardReason) {
        self.discarded = Some(reason);
    }

    pub fn delivery(&self) -> Delivery {
        let unclaimed = (self.parts.len() < self.expected).then(Delivery::default);
        let least = self.parts.values().map(Part::delivery).chain(unclaimed).min_by_key(|part| part.status);
        let least = least.unwrap_or_default();
        match self.discarded {
            Some(reason) if matches!(least.status, DeliveryStatus::Queued | DeliveryStatus::Waiting) => {
                let some_left = self.parts.values().any(|part| part.progress.is_some());
                let reason =
                    format!("{}{}", discarded(reason), if some_left { ", after part of it had left" } else { "" });
                Delivery { status: DeliveryStatus::Discarded, reason: Some(reason) }
            }
            _ => least,
        }
    }
}

impl Part {
    fn delivery(&self) -> Delivery {
        let Some((progress, reason)) = self.progress.clone() else { return self.last_try.clone() };
        let status = match progress {
            Progress::Sent => DeliveryStatus::Sent,
            Progress::Failed => DeliveryStatus::Failed,
            Progress::Delivered => DeliveryStatus::Delivered,
            Progress::Read => DeliveryStatus::Read,
        };
        Delivery { status, reason }
    }
}
