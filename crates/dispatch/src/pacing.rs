//! Keeps sends under a channel's limits, for the account and for each recipient.

use std::collections::BTreeMap;

use prusik_conversation::{Channel, Millis};
use prusik_messages::{Book, Destination, Pace, Turn};

/// A longer wait is not booked here: the orchestrator asks again.
const BOOKING_US_MAX: i64 = 1_000_000;
const SWEEP_EVERY_US: i64 = 60_000_000;

/// All that pacing remembers. Losing it only lets a few sends come early.
#[derive(Default)]
pub struct Pacing(BTreeMap<(Channel, Option<String>), Pacer>);

impl Pacing {
    pub fn book(
        &mut self,
        Book { destination: Destination { channel, account, to }, pace, at_once }: &Book,
        now: Millis,
    ) -> Turn {
        let pacer = self.0.entry((*channel, account.clone())).or_default();
        let after_ms = pacer.account / 1000 - now;
        if *at_once && after_ms > 0 {
            return Turn::Later { after_ms };
        }
        pacer.book(*pace, to.user_id.as_deref().or(to.phone.as_deref()).unwrap_or_default(), now)
    }
}

/// Each limit is the time, in microseconds, at which it will have paid off the sends so far.
#[derive(Default)]
struct Pacer {
    account: i64,
    recipients: BTreeMap<String, i64>,
    swept: i64,
}

impl Pacer {
    fn book(&mut self, pace: Pace, recipient: &str, now: Millis) -> Turn {
        let now = now * 1000;
        if now - self.swept > SWEEP_EVERY_US {
            self.recipients.retain(|_, paid| *paid > now);
            self.swept = now;
        }
        let gap = pace.recipient_gap_ms * 1000;
        let paid = self.recipients.get(recipient).map_or(now, |paid| now.max(*paid));
        let recipient_wait = paid - now - gap * i64::from(pace.recipient_burst.saturating_sub(1));
        let account_wait = (self.account - now).max(0);
        // A recipient who must wait books nothing, and so holds up nobody else.
        if recipient_wait > 0 || account_wait > BOOKING_US_MAX {
            return Turn::Later { after_ms: recipient_wait.max(account_wait) / 1000 + 1 };
        }
        if gap > 0 {
            self.recipients.insert(recipient.into(), paid + gap);
        }
        self.account = now + account_wait + 1_000_000_i64.checked_div(pace.sends_per_second.into()).unwrap_or(0);
        Turn::Booked { wait_ms: account_wait / 1000 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PACE: Pace = Pace { sends_per_second: 4, recipient_gap_ms: 6000, recipient_burst: 2 };

    #[test]
    fn sends_are_spaced_and_a_long_wait_is_not_booked() {
        let mut pacer = Pacer::default();
        let turns: Vec<_> = (0..6).map(|n| pacer.book(PACE, &n.to_string(), 0)).collect();
        assert_eq!(turns[..5], [0, 250, 500, 750, 1000].map(|wait_ms| Turn::Booked { wait_ms }));
        assert_eq!(turns[5], Turn::Later { after_ms: 1251 });
    }

    #[test]
    fn a_recipient_past_their_burst_waits_alone() {
        let mut pacer = Pacer::default();
        pacer.book(PACE, "a", 0);
        assert_eq!(pacer.book(PACE, "a", 1000), Turn::Booked { wait_ms: 0 });
        assert_eq!(pacer.book(PACE, "a", 2000), Turn::Later { after_ms: 4001 });
        assert_eq!(pacer.book(PACE, "b", 2000), Turn::Booked { wait_ms: 0 });
        assert_eq!(pacer.book(PACE, "a", 6001), Turn::Booked { wait_ms: 0 });
    }

    #[test]
    fn no_limits_means_no_waiting() {
        let mut pacer = Pacer::default();
        assert!((0..100).all(|_| pacer.book(Pace::default(), "a", 0) == Turn::Booked { wait_ms: 0 }));
    }
}
