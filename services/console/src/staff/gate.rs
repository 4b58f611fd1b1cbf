//! Password hashing, and the limits on trying passwords. Each console process counts for itself.

use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use argon2::password_hash::SaltString;
use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use axum::http::StatusCode;
use lru::LruCache;
use prusik_conversation::Millis;
use tokio::sync::Semaphore;

use super::{folded, random_bytes};
use crate::access::hash;
use crate::error::{Error, Result};

const MINUTE_MS: Millis = 60_000;
/// Tries at one name, and the time in which they count.
const NAME_LIMIT: (u32, Millis) = (10, 15 * MINUTE_MS);
/// Short, because behind a proxy everyone has one address.
const ADDRESS_LIMIT: (u32, Millis) = (60, MINUTE_MS);
const COUNTS_MAX: NonZeroUsize = NonZeroUsize::new(100_000).expect("it is not zero");
/// Each takes 19 MiB and a core.
const HASHES_AT_ONCE_MAX: usize = 2;

pub(crate) struct Gate {
    /// The tries so far, and when they stop counting.
    counts: Mutex<LruCache<String, (u32, Millis)>>,
    hashing: Arc<Semaphore>,
}

impl Default for Gate {
    fn default() -> Self {
        Self { counts: Mutex::new(LruCache::new(COUNTS_MAX)), hashing: Arc::new(Semaphore::new(HASHES_AT_ONCE_MAX)) }
    }
}

impl Gate {
    /// Counts before the password is checked, so that tries made at once cannot pass the limit together.
    pub(super) fn count_try(&self, name: &str, address: Option<IpAddr>, now: Millis) -> Result<()> {
        // One IPv6 subscriber has a whole /64.
        let network = address.map(|address| match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address @ IpAddr::V4(_) => address,
        });
        let mut counts = self.counts();
        for (key, (tries_max, span)) in [(format!("{network:?}"), ADDRESS_LIMIT), (hash(&folded(name)), NAME_LIMIT)] {
            let count = counts.get_or_insert_mut(key, || (0, 0));
            if count.1 <= now {
                *count = (0, now + span);
            }
            if count.0 >= tries_max {
                let minutes = (count.1 - now + MINUTE_MS - 1) / MINUTE_MS;
                let remedy = format!("too many tries. Wait {minutes} min, or ask a developer for a sign-in link");
                return Err(Error::new(StatusCode::TOO_MANY_REQUESTS, remedy));
            }
            count.0 += 1;
        }
        Ok(())
    }

    pub(super) fn forgive(&self, name: &str) {
        self.counts().pop(&hash(&folded(name)));
    }

    pub(super) async fn hash(&self, password: String) -> Result<String> {
        let salt = SaltString::encode_b64(&random_bytes()?).map_err(Error::internal)?;
        let hashing = move || Argon2::default().hash_password(password.as_bytes(), &salt).map(|hash| hash.to_string());
        self.off_thread(hashing).await?.map_err(Error::internal)
    }

    /// Takes as long with no hash as with one, so that the time does not show which names exist.
    pub(super) async fn verify(&self, password: String, hash: Option<String>) -> Result<bool> {
        let Some(hash) = hash else { return self.hash(password).await.map(|_| false) };
        let matches = move || {
            PasswordHash::new(&hash)
                .and_then(|hash| Argon2::default().verify_password(password.as_bytes(), &hash))
                .is_ok()
        };
        self.off_thread(matches).await
    }

    async fn off_thread<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        // The work holds the permit, since it goes on when its caller hangs up.
        let permit = self.hashing.clone().acquire_owned().await.map_err(Error::internal)?;
        tokio::task::spawn_blocking(move || (work(), permit).0).await.map_err(Error::internal)
    }

    fn counts(&self) -> MutexGuard<'_, LruCache<String, (u32, Millis)>> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_limited_from_every_address_until_its_time_is_up() {
        let gate = Gate::default();
        let from = |last: u32| Some(IpAddr::from([192, 0, 2, last as u8]));
        (0..NAME_LIMIT.0).for_each(|last| gate.count_try("Ana", from(last), 1).unwrap());
        assert!(gate.count_try(" ANA", from(200), NAME_LIMIT.1).is_err());
        assert!(gate.count_try("Ben", from(200), NAME_LIMIT.1).is_ok());
        assert!(gate.count_try("Ana", from(200), NAME_LIMIT.1 + 1).is_ok());
    }

    #[test]
    fn a_network_is_limited_across_names() {
        let gate = Gate::default();
        let from = |last: u32| Some(IpAddr::from([0x2001, 0xdb8, 0, 0, 0, 0, 0, last as u16]));
        (0..ADDRESS_LIMIT.0).for_each(|last| gate.count_try(&last.to_string(), from(last), 1).unwrap());
        assert!(gate.count_try("Ana", from(999), 1).is_err());
    }
}
