//! Password hashing, and the limits on trying passwords. The orchestrator counts the tries.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;

use argon2::password_hash::SaltString;
use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use axum::http::StatusCode;
use prusik_conversation::Millis;
use prusik_messages::{CountTry, ForgiveTries, TryLimit};
use tokio::sync::Semaphore;

use super::{folded, random_bytes};
use crate::access::hash;
use crate::error::{Error, Result};
use crate::route::Call;

const MINUTE_MS: Millis = 60_000;
/// Tries at one name, and the time in which they count.
const NAME_LIMIT: (u32, Millis) = (10, 15 * MINUTE_MS);
/// Short, because behind a proxy everyone has one address.
const ADDRESS_LIMIT: (u32, Millis) = (60, MINUTE_MS);
/// Each takes 19 MiB and a core.
const HASHES_AT_ONCE_MAX: usize = 2;

pub(crate) struct Gate {
    hashing: Arc<Semaphore>,
}

impl Default for Gate {
    fn default() -> Self {
        Self { hashing: Arc::new(Semaphore::new(HASHES_AT_ONCE_MAX)) }
    }
}

/// Counts before the password is checked, so that tries made at once cannot pass the limit together.
pub(super) async fn count_try(call: &Call, name: &str) -> Result<()> {
    let Some(wait_ms) = call.ask(CountTry(limits(name, call.peer).into())).await? else { return Ok(()) };
    let minutes = (wait_ms + MINUTE_MS - 1) / MINUTE_MS;
    let remedy = format!("too many tries. Wait {minutes} min, or ask a developer for a sign-in link");
    Err(Error::new(StatusCode::TOO_MANY_REQUESTS, remedy))
}

pub(super) async fn forgive(call: &Call, name: &str) -> Result<()> {
    call.ask(ForgiveTries(hash(&folded(name)))).await
}

fn limits(name: &str, address: Option<IpAddr>) -> [TryLimit; 2] {
    // One IPv6 subscriber has a whole /64.
    let network = address.map(|address| match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address @ IpAddr::V4(_) => address,
    });
    [(format!("{network:?}"), ADDRESS_LIMIT), (hash(&folded(name)), NAME_LIMIT)]
        .map(|(key, (tries_max, span_ms))| TryLimit { key, tries_max, span_ms })
}

impl Gate {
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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_counts_however_it_is_typed_and_an_address_with_its_network() {
        let from = |network: u16, last: u16| Some(IpAddr::from([0x2001, 0xdb8, 0, network, 0, 0, 0, last]));
        assert_eq!(limits("Ana", from(0, 1)), limits(" ANA", from(0, 999)));
        let ([address, name], [other_address, other_name]) = (limits("Ana", from(0, 1)), limits("Ben", from(1, 1)));
        assert!(address != other_address && name != other_name);
    }
}
