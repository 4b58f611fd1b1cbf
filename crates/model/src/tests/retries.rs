//! The pauses between tries, on a made-up clock.

use std::time::{Duration, Instant};

use crate::retries::Retries;
use crate::settings::Settings;

/// When each retry starts, in milliseconds after the first failure, if every try fails at once.
fn tries(period_ms: Option<&str>, asked: Option<Duration>) -> Vec<u128> {
    let get = |name: &str| period_ms.filter(|_| name == "PRUSIK_MODEL_RETRY_MS").map(String::from);
    let mut pauses = Retries::from_settings(Settings(&get)).unwrap().pauses();
    let first = Instant::now();
    let starts = std::iter::successors(Some(first), |now| Some(*now + pauses.after(*now, asked)?));
    starts.skip(1).map(|start| (start - first).as_millis()).collect()
}

#[test]
fn retries_last_half_a_minute_and_differ_between_requests() {
    let (one, other) = (tries(None, None), tries(None, None));
    assert!((7..=11).contains(&one.len()) && one.last() == Some(&30_000), "{one:?}");
    assert!(one[0] <= 500 && one.windows(2).all(|pair| pair[1] - pair[0] <= 8_000), "{one:?}");
    assert_ne!(one, other);
}

#[test]
fn no_retry_comes_before_the_server_asked_or_after_the_period() {
    let polite = tries(None, Some(Duration::from_secs(5)));
    assert!(polite.len() >= 4 && polite[0] >= 5_000 && polite.windows(2).all(|pair| pair[1] - pair[0] >= 5_000));
    assert_eq!(tries(None, Some(Duration::from_secs(30))), [30_000]);
    assert_eq!(tries(Some("120000"), Some(Duration::from_secs(60))).len(), 1);
    assert!(tries(None, Some(Duration::MAX)).is_empty() && tries(Some("0"), None).is_empty());
    assert!(tries(None, Some(Duration::ZERO)).len() <= 11, "a server that asks for no wait is hammered");
}
