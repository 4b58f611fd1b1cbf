//! The callback URL that a slow tool's call carries.

use url::{Host, Url};

use crate::request::{Prepared, set_header};
use crate::values::Refusal;

#[derive(Clone, Copy)]
pub struct Callback<'a> {
    pub url: &'a str,
    /// No setting gave the engine's address, so this is the one that it listens on.
    pub is_assumed: bool,
}

/// A call whose result could never come back is not made.
pub(crate) fn offer(callback: Option<Callback<'_>>, request: &mut Prepared) -> Result<(), Refusal> {
    let leads_nowhere = |it: &Callback<'_>| {
        it.is_assumed && Url::parse(it.url).is_ok_and(|url| is_loopback(&url)) && !is_loopback(&request.url)
    };
    let Some(callback) = callback.filter(|callback| !leads_nowhere(callback)) else {
        let detail =
            "an `async` tool needs a callback URL; set PRUSIK_PUBLIC_URL to where the backend reaches this engine";
        return Err(Refusal::NotConfigured(detail.into()));
    };
    set_header(&mut request.headers, "Prusik-Callback", callback.url)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        None => false,
    }
}
