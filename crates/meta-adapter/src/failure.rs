//! How a Graph call fails, and what that means for a send.

use prusik_conversation::{Millis, SendOutcome};

use crate::Product;

/// None of these holds a token or a URL's query.
#[derive(Debug, Clone, PartialEq)]
pub enum Failure {
    /// The deadline had passed, so nothing was started.
    Late,
    /// No connection was made, so nothing left.
    Unreachable {
        cause: String,
    },
    /// The request may have arrived.
    Unanswered {
        cause: String,
    },
    /// An HTTP error that is not in Meta's form.
    Bare {
        status: u16,
        after_ms: Millis,
    },
    Refused(Refusal),
}

/// Meta's error object, from an answer or from a `failed` status.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Refusal {
    pub code: i64,
    pub subcode: Option<i64>,
    pub detail: Option<String>,
    /// The HTTP status, which decides only for a code that is not known.
    pub status: u16,
    pub after_ms: Millis,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Retry,
    Pause,
    WindowClosed,
    Fail,
    Unknown,
}

/// What to do about an error code, and its cause and remedy in words.
pub type Advice = (Action, &'static str);

impl Failure {
    pub fn outcome(&self, product: &Product, advise: fn(&Refusal) -> Option<Advice>) -> SendOutcome {
        let (action, reason) = self.explain(product, advise);
        let after_ms = match self {
            Self::Bare { after_ms, .. } | Self::Refused(Refusal { after_ms, .. }) => *after_ms,
            Self::Late | Self::Unreachable { .. } | Self::Unanswered { .. } => 0,
        };
        match action {
            Action::Retry => SendOutcome::Retry { reason, after_ms },
            Action::Pause => SendOutcome::Paused { reason },
            Action::WindowClosed => SendOutcome::WindowClosed { reason },
            Action::Fail => SendOutcome::Failed { reason },
            Action::Unknown => SendOutcome::Unknown { reason },
        }
    }

    pub fn explain(&self, product: &Product, advise: fn(&Refusal) -> Option<Advice>) -> (Action, String) {
        let (channel, api_url) = (product.channel, product.setting("API_URL"));
        match self {
            Self::Late => {
                (Action::Retry, "the deadline passed before the send began. Check the load and clocks".into())
            }
            Self::Unreachable { cause } => (
                Action::Retry,
                format!("the {channel} API cannot be reached ({cause}). Check the network and {api_url}"),
            ),
            Self::Unanswered { cause } => (
                Action::Unknown,
                format!(
                    "the {channel} API gave no usable answer ({cause}). If this goes on, check the network and {api_url}"
                ),
            ),
            Self::Bare { status, .. } => {
                let remedy = format!("If this goes on, check metastatus.com, {api_url} and any proxy on the way");
                (
                    action_for_status(*status),
                    format!("the {channel} API answered HTTP {status} with no error code. {remedy}"),
                )
            }
            Self::Refused(refusal) => {
                let unlisted = "Prusik does not know this code. Look it up in Meta's list of error codes";
                let by_status = if refusal.status == 429 || refusal.status >= 500 {
                    action_for_status(refusal.status)
                } else {
                    Action::Fail
                };
                let (action, advice) = advise(refusal).unwrap_or((by_status, unlisted));
                let subcode = refusal.subcode.map(|subcode| format!("/{subcode}")).unwrap_or_default();
                let detail =
                    refusal.detail.as_ref().map(|detail| format!(" (Meta says: {detail})")).unwrap_or_default();
                (action, format!("{channel} error {}{subcode}: {advice}{detail}", refusal.code))
            }
        }
    }
}

fn action_for_status(status: u16) -> Action {
    match status {
        408 | 429 => Action::Retry,
        500.. => Action::Unknown,
        // These speak of the URL or the token and not of the message, so the message is kept.
        300..=399 | 401 | 403..=405 | 407 => Action::Pause,
        _ => Action::Fail,
    }
}
