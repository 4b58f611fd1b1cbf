//! The limits on trying passwords. The orchestrator counts the tries.

use std::net::{IpAddr, Ipv6Addr};

use axum::http::StatusCode;
use prusik_conversation::Millis;
use prusik_messages::{CountTry, ForgiveTries, TryLimit};

use super::folded;
use crate::access::hash;
use crate::error::{Error, Result};
use crate::route::Call;

const MINUTE_MS: Millis = 60_000;
/// Tries at one name, and the time in which they count.
const NAME_LIMIT: (u32, Millis) = (10, 15 * MINUTE_MS);
/// Short, because behind a proxy everyone has one address.
const ADDRESS_LIMIT: (u32, Millis) = (60, MINUTE_MS);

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
