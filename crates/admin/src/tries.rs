//! The tries at signing in. The owner of the shared partition counts them in memory, for every copy of the console.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lru::LruCache;
use prusik_bus::{Bus, Error, now};
use prusik_conversation::Millis;
use prusik_messages::{CountTry, ForgiveTries, TryLimit};

const COUNTS_MAX: NonZeroUsize = NonZeroUsize::new(100_000).expect("it is not zero");

/// The tries so far, and when they stop counting.
struct Tries(Mutex<LruCache<String, (u32, Millis)>>);

pub async fn serve_tries(bus: &Bus) -> Result<(), Error> {
    let tries = Arc::new(Tries(Mutex::new(LruCache::new(COUNTS_MAX))));
    bus.serve_with(&tries, |tries, CountTry(limits)| std::future::ready(Ok(tries.count(limits, now())))).await?;
    bus.serve_with(&tries, |tries, ForgiveTries(key)| async move {
        tries.counts().pop(&key);
        Ok(())
    })
    .await
}

impl Tries {
    fn count(&self, limits: Vec<TryLimit>, now: Millis) -> Option<Millis> {
        let mut counts = self.counts();
        for TryLimit { key, tries_max, span_ms } in limits {
            let (tries, until) = counts.get_or_insert_mut(key, || (0, 0));
            if *until <= now {
                (*tries, *until) = (0, now.saturating_add(span_ms));
            }
            if *tries >= tries_max {
                return Some(*until - now);
            }
            *tries += 1;
        }
        None
    }

    fn counts(&self) -> MutexGuard<'_, LruCache<String, (u32, Millis)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_limited_beside_any_other_until_its_time_is_up() {
        let tries = Tries(Mutex::new(LruCache::new(COUNTS_MAX)));
        let limit = |key: &str| TryLimit { key: key.into(), tries_max: 2, span_ms: 100 };
        let count = |address, name, now| tries.count(vec![limit(address), limit(name)], now);
        assert_eq!([count("a", "Ana", 1), count("b", "Ana", 1), count("c", "Ana", 100)], [None, None, Some(1)]);
        assert_eq!([count("c", "Ben", 100), count("c", "Cy", 100), count("d", "Ana", 101)], [None, Some(100), None]);
    }
}
