//! The one form in which every route of every service refuses or fails.
//!
//! The caller gets a safe sentence, a code to branch on and an id. A failure on our side is logged under that id.

use std::fmt::Display;
use std::time::Duration;

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::{HeaderName, HeaderValue, StatusCode, header};
use schemars::JsonSchema;
use serde::de::value::{self, StrDeserializer};
use serde::{Deserialize, Serialize};

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// What went wrong, as a word that does not change between releases. More may be added.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ErrorCode")]
pub enum Code {
    // What a status alone says.
    BadRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    WrongMethod,
    TooSlow,
    Conflict,
    TooLarge,
    RateLimited,
    Internal,
    Unavailable,
    // The web channel's.
    TokenRequired,
    TokenRefused,
    OtherSubject,
    SignInRefused,
    UploadQuota,
    NoRoom,
    // The faults of the bus, and of the services behind it.
    NoService,
    TimedOut,
    Transport,
    Overloaded,
    Stalled,
    Damaged,
    NewerRecord,
    Unconfirmed,
    Stopped,
    NoWorkspace,
    Failed,
}

impl Code {
    /// A word that this release does not know is [`Code::Failed`].
    pub fn named(word: &str) -> Self {
        Self::deserialize(StrDeserializer::<value::Error>::new(word)).unwrap_or(Self::Failed)
    }

    fn of(status: StatusCode) -> Self {
        match status {
            StatusCode::UNAUTHORIZED => Self::Unauthorized,
            StatusCode::FORBIDDEN => Self::Forbidden,
            StatusCode::NOT_FOUND => Self::NotFound,
            StatusCode::METHOD_NOT_ALLOWED => Self::WrongMethod,
            StatusCode::REQUEST_TIMEOUT => Self::TooSlow,
            StatusCode::CONFLICT => Self::Conflict,
            StatusCode::PAYLOAD_TOO_LARGE => Self::TooLarge,
            StatusCode::TOO_MANY_REQUESTS => Self::RateLimited,
            StatusCode::SERVICE_UNAVAILABLE => Self::Unavailable,
            _ if status.is_server_error() => Self::Internal,
            _ => Self::BadRequest,
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Error")]
pub struct ErrorBody {
    /// The cause and the remedy, for people. Its wording may change.
    error: String,
    code: Code,
    /// Also in the `X-Request-Id` header and, with a status of 500 or more, in the server's log.
    request_id: String,
}

#[derive(Debug)]
pub struct ApiError {
    pub status: StatusCode,
    code: Code,
    message: String,
    cause: Option<String>,
    retry_after: Option<Duration>,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, code: Code::of(status), message: message.into(), cause: None, retry_after: None }
    }

    pub fn wrong_method() -> Self {
        let remedy = "this route does not take that method. Use one that the Allow header lists";
        Self::new(StatusCode::METHOD_NOT_ALLOWED, remedy)
    }

    /// For an error that says more than its status does.
    pub fn coded(self, code: Code) -> Self {
        Self { code, ..self }
    }

    /// The cause goes to the log, and not to the caller.
    pub fn because(self, cause: impl Display) -> Self {
        Self { cause: Some(cause.to_string()), ..self }
    }

    pub fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let Self { status, code, message, cause, retry_after } = self;
        let request_id = uuid::Uuid::new_v4().simple().to_string();
        if status.is_server_error() {
            let (status, error) = (status.as_u16(), cause.as_ref().unwrap_or(&message));
            tracing::warn!(%request_id, status, error, "a request failed");
        }
        let id_header = [(REQUEST_ID, request_id.clone())];
        let mut response = (status, id_header, Json(ErrorBody { error: message, code, request_id })).into_response();
        if let Some(wait) = retry_after {
            let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
            response.headers_mut().insert(header::RETRY_AFTER, seconds.max(1).into());
        }
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
