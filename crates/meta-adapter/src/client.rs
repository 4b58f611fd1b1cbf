//! The HTTP client of the Graph API and of media downloads.

use std::time::Duration;

use prusik_http::root_cause;
use reqwest::{Client, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Meta's media host is said to answer with a web page when there is no user agent.
pub(crate) fn client(redirects: redirect::Policy) -> Result<Client, String> {
    let builder = prusik_http::client().referer(false);
    builder.connect_timeout(CONNECT_TIMEOUT).redirect(redirects).build().map_err(|error| {
        format!("no HTTPS client can be made ({}). Install the system's CA certificates", root_cause(error))
    })
}
