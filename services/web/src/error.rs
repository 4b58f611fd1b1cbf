//! Refusals, as the API gives them.

use std::time::Duration;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use prusik_messages::Denied;
use schemars::JsonSchema;
use serde::Serialize;

const UNAVAILABLE_WAIT: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Error {
    #[serde(skip)]
    status: StatusCode,
    #[serde(skip)]
    retry_after: Option<Duration>,
    /// The cause and the remedy.
    error: String,
    /// On the refusals that a client must tell apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<Code>,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Code {
    TokenRequired,
    TokenRefused,
    OtherSubject,
    UploadQuota,
    NoRoom,
}

impl Error {
    pub fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { status, retry_after: None, error: error.into(), code: None }
    }

    pub fn coded(self, code: Code) -> Self {
        Self { code: Some(code), ..self }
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
        Self { retry_after: Some(wait), ..Self::new(StatusCode::TOO_MANY_REQUESTS, error) }
    }

    pub fn unavailable(cause: &str) -> Self {
        let error = format!("{cause} Send the same request again in a moment.");
        Self { retry_after: Some(UNAVAILABLE_WAIT), ..Self::new(StatusCode::SERVICE_UNAVAILABLE, error) }
    }
}

/// The cause describes the deployment, so it goes to the operator's log and not to the public.
impl From<prusik_bus::Error> for Error {
    fn from(error: prusik_bus::Error) -> Self {
        tracing::warn!(%error, "a web request was answered with 503");
        Self::unavailable("The engine cannot take this right now.")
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
        let mut response = (self.status, Json(&self)).into_response();
        if let Some(wait) = self.retry_after {
            let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
            response.headers_mut().insert(header::RETRY_AFTER, seconds.max(1).into());
        }
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
