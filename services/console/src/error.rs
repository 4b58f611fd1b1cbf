//! Refusals, as the API gives them.

use aide::OperationOutput;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use prusik_http::{ApiError, Code};
use prusik_messages::Refusal;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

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
        self.0.status.is_client_error()
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("the console failed: {cause}. Try again, and see its log"))
    }
}

impl From<prusik_bus::Error> for Error {
    fn from(error: prusik_bus::Error) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string()).coded(Code::named(error.code()))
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
        use prusik_replay::Error::{Damaged, NeverAsked, Newer, NotAskedYet, OutOfRange};
        match error {
            OutOfRange { .. } | NotAskedYet { .. } | NeverAsked => Self::unknown(error.to_string()),
            Damaged { .. } => Self::refused(error.to_string()).coded(Code::Damaged),
            Newer { .. } => Self::refused(error.to_string()).coded(Code::NewerRecord),
            _ => Self::refused(error.to_string()),
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        self.0.into_response()
    }
}

impl From<prusik_conversation::UnknownChannel> for Error {
    fn from(unknown: prusik_conversation::UnknownChannel) -> Self {
        Self::bad_request(unknown.to_string())
    }
}

impl OperationOutput for Error {
    type Inner = Self;
}

/// For an answer that cannot say what it leaves out.
pub(crate) fn require_whole(lacking: &[u8]) -> Result<()> {
    let unavailable = |sentence| Error::new(StatusCode::SERVICE_UNAVAILABLE, sentence);
    prusik_messages::lacking_sentence(lacking).map(unavailable).map_or(Ok(()), Err)
}
