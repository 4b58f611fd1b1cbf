//! Refusals, as the API gives them.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use prusik_messages::Refusal;
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Error {
    #[serde(skip)]
    status: StatusCode,
    /// The cause and the remedy.
    error: String,
}

impl Error {
    pub fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { status, error: error.into() }
    }

    pub fn bad_request(error: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }

    pub fn unknown(error: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, error)
    }

    pub fn refused(error: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, error)
    }

    pub fn no_conversation(id: &str) -> Self {
        Self::unknown(format!("there is no conversation {id:.40}. Find its id with `prusik conversations`"))
    }

    /// The cause lies in one conversation, and not in the machinery.
    pub fn is_refusal(&self) -> bool {
        self.status.is_client_error()
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("the console failed: {cause}. Try again, and see its log"))
    }
}

impl From<prusik_bus::Error> for Error {
    fn from(error: prusik_bus::Error) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string())
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Invalid(reason) => Self::bad_request(reason),
            Refusal::Unknown(reason) => Self::unknown(reason),
            Refusal::Conflict(reason) => Self::refused(reason),
        }
    }
}

impl From<prusik_replay::Error> for Error {
    fn from(error: prusik_replay::Error) -> Self {
        use prusik_replay::Error::{NeverAsked, NotAskedYet, OutOfRange};
        let missing = matches!(error, OutOfRange { .. } | NotAskedYet { .. } | NeverAsked);
        if missing { Self::unknown(error.to_string()) } else { Self::refused(error.to_string()) }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(&self)).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl From<prusik_conversation::UnknownChannel> for Error {
    fn from(unknown: prusik_conversation::UnknownChannel) -> Self {
        Self::bad_request(unknown.to_string())
    }
}
