//! Waiting for a condition, however loaded the machine is.

use std::time::{Duration, Instant};

/// Only a failing test waits this long.
pub const WAIT_MAX: Duration = Duration::from_secs(60);

/// Looks until there is something to give.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(started.elapsed() < WAIT_MAX, "waited in vain for {what}");
        tokio::time::sleep((started.elapsed() / 8).clamp(Duration::from_millis(10), Duration::from_millis(250))).await;
    }
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    eventually(what, async || holds().await.then_some(())).await;
}
