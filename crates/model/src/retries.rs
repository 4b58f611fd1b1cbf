//! How long, and how often, a failed request is repeated.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

use crate::settings::Settings;

const PERIOD_MS_DEFAULT: u32 = 30_000;
const PERIOD_MS_MAX: u32 = 600_000;
const COUNT_MAX: u32 = 1000;
/// Jitter makes each pause up to twice as long.
const PAUSE_FIRST: Duration = Duration::from_millis(250);
const PAUSE_MAX: Duration = Duration::from_secs(4);

#[derive(Clone, Copy)]
pub(crate) struct Retries {
    /// From the first failure to the start of the last try.
    pub period: Duration,
    pub count: u32,
}

/// The pauses of one request that has failed.
pub(crate) struct Pauses {
    backoff: ExponentialBackoff,
    period: Duration,
    first_failure: Option<Instant>,
}

impl Retries {
    pub fn from_settings(settings: Settings) -> Result<Self, String> {
        let period_ms = settings.number("PRUSIK_MODEL_RETRY_MS", 0..=PERIOD_MS_MAX, PERIOD_MS_DEFAULT)?;
        let count = settings.number("PRUSIK_MODEL_RETRIES", 0..=COUNT_MAX, COUNT_MAX)?;
        Ok(Self { period: Duration::from_millis(period_ms.into()), count })
    }

    pub fn pauses(self) -> Pauses {
        let backoff = ExponentialBuilder::new().with_min_delay(PAUSE_FIRST).with_max_delay(PAUSE_MAX).with_jitter();
        Pauses {
            backoff: backoff.with_max_times(self.count as usize).build(),
            period: self.period,
            first_failure: None,
        }
    }
}

impl Pauses {
    pub fn has_failed_before(&self) -> bool {
        self.first_failure.is_some()
    }

    /// The pause after a failure at `now`, or `None` to give up. The backoff is added to the wait that the server asks
    /// for, or everyone whom it refused would return together.
    pub fn after(&mut self, now: Instant, asked: Option<Duration>) -> Option<Duration> {
        let spent = now.duration_since(*self.first_failure.get_or_insert(now));
        let asked = asked.unwrap_or_default();
        let left = self.period.checked_sub(spent).filter(|left| !left.is_zero() && asked <= *left)?;
        Some(left.min(asked + self.backoff.next()?))
    }
}
