//! Why a request to the console brought no result.

use prusik_http::Code;
use reqwest::StatusCode;

/// The console's own answer. Commands branch on `code`, never on `message`.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub status: StatusCode,
    /// None when something else answered, such as a proxy.
    pub code: Option<Code>,
    pub message: String,
    /// None when the console ran in this process, and so has no log to search.
    pub request_id: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("the console at {url} does not answer ({cause}). {}", self.remedy())]
pub struct Unanswered {
    pub url: String,
    /// Whether the request may have reached it.
    pub connected: bool,
    pub cause: String,
}

impl Unanswered {
    fn remedy(&self) -> &'static str {
        // The HTTP client gives no type for this.
        match self.cause.contains("certificate") {
            true => "Correct its certificate, or set SSL_CERT_FILE to that of the authority which signed it",
            false => "Start `prusik serve`, or correct PRUSIK_URL",
        }
    }
}

pub fn code_of(error: &anyhow::Error) -> Option<Code> {
    error.downcast_ref::<Refusal>()?.code
}
