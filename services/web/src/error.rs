//! Refusals, as the API gives them.

use std::time::Duration;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use prusik_http::{ApiError, Code};
use prusik_messages::Denied;

const UNAVAILABLE_WAIT: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Error(ApiError);

impl Error {
    pub fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self(ApiError::new(status, error))
    }

    pub fn coded(self, code: Code) -> Self {
        Self(self.0.coded(code))
    }

    pub fn bad_request(error: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }

    pub fn too_large(error: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, error)
    }

    pub fn wrong_method() -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "This route does not take that method. Use one that Allow lists.")
    }

    pub fn too_many(error: impl Into<String>, wait: Duration) -> Self {
        Self(ApiError::new(StatusCode::TOO_MANY_REQUESTS, error).retry_after(wait))
    }

    pub fn unavailable(cause: &str) -> Self {
        let error = format!("{cause} Send the same request again in a moment.");
        Self(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, error).retry_after(UNAVAILABLE_WAIT))
    }
}

/// The cause describes the deployment, so it goes to the operator's log and not to the public.
impl From<prusik_bus::Error> for Error {
    fn from(error: prusik_bus::Error) -> Self {
        Self(Self::unavailable("The engine cannot take this right now.").0.because(error))
    }
}

impl From<Denied> for Error {
    fn from(denied: Denied) -> Self {
        let (code, error) = match denied {
            Denied::TokenRequired => (
                Code::TokenRequired,
                format!(
                    "This conversation is signed in, so the key alone does not open it. Send the visitor's token in a \
                     `Prusik-Token` header with each request. For another person, get a new key from POST {}.",
                    crate::VISITORS
                ),
            ),
            Denied::TokenRefused { reason } => (Code::TokenRefused, format!("`Prusik-Token` was refused: {reason}.")),
            Denied::OtherSubject => (
                Code::OtherSubject,
                format!(
                    "This key is not signed in as the subject of `Prusik-Token`. Sign in with PUT {} first.",
                    crate::IDENTITY
                ),
            ),
            Denied::NoRoom => {
                let error = "There is no room for files just now. Send text, or send the file later.";
                return Self::new(StatusCode::INSUFFICIENT_STORAGE, error).coded(Code::NoRoom);
            }
        };
        Self::new(StatusCode::UNAUTHORIZED, error).coded(code)
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        self.0.into_response()
    }
}
