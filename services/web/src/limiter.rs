//! Rate limits in bounded memory.

use std::hash::Hash;
use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use lru::LruCache;

/// Past this, whoever has been quiet longest is forgotten, and so gets a full allowance again.
pub(crate) const KEYS_MAX: NonZeroUsize = NonZeroUsize::new(50_000).expect("it is not zero");

pub(crate) struct Limiter<K> {
    quota: Option<Quota>,
    buckets: Mutex<LruCache<K, DefaultDirectRateLimiter>>,
}

impl<K: Hash + Eq> Limiter<K> {
    /// A rate of 0 allows everything.
    pub fn new(per_minute: u32) -> Self {
        let quota = NonZeroU32::new(per_minute).map(Quota::per_minute);
        Self { quota, buckets: Mutex::new(LruCache::new(KEYS_MAX)) }
    }

    /// The error is how long to wait.
    pub fn admit(&self, key: K) -> Result<(), Duration> {
        let Some(quota) = self.quota else { return Ok(()) };
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        let bucket = buckets.get_or_insert(key, || RateLimiter::direct(quota));
        bucket.check().map_err(|refusal| refusal.wait_time_from(bucket.clock().now()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_keys_neither_grows_memory_nor_frees_a_busy_key() {
        let limiter = Limiter::new(1);
        assert!(limiter.admit(0).is_ok());
        for key in 1..KEYS_MAX.get() * 2 {
            assert!(limiter.admit(key).is_ok());
            assert!(key % 1000 != 0 || limiter.admit(0).is_err());
        }
        assert_eq!(limiter.buckets.lock().unwrap().len(), KEYS_MAX.get());
    }
}
