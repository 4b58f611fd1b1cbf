//! What a handler takes from a request, within bounds, and the checks of the text in it.

use std::time::Duration;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use aide::operation::{ParamLocation, add_parameters, parameters_from_schema};
use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// Room for the longest message or secret with every character escaped.
pub(crate) const BODY_BYTES_MAX: usize = 256 * 1024;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// As much as is read of any tool's answer.
const RESULT_BYTES_MAX: usize = 1024 * 1024;
/// The largest workspace and its cases, with room for JSON's escapes.
const FILES_BYTES_MAX: usize = 160 * 1024 * 1024;
const FILES_TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Query<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let query = axum::extract::Query::try_from_uri(request.uri()).map_err(|cause| {
            Error::bad_request(format!("{:.400}. Send the parameters that /openapi.json describes", cause.body_text()))
        })?;
        Ok(Self(query.0))
    }
}

impl<T: JsonSchema> OperationInput for Query<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        // Inline, or `T` itself would be listed among the document's schemas.
        let schema = T::json_schema(&mut context.schema);
        let parameters = parameters_from_schema(context, schema, ParamLocation::Query);
        add_parameters(context, operation, parameters);
    }
}

pub(crate) struct Body<T, const HOLDS_FILES: bool = false>(pub T);

/// A body that may hold a workspace's files.
pub(crate) type Large<T> = Body<T, true>;

impl<S: Sync, T: DeserializeOwned, const HOLDS_FILES: bool> FromRequest<S> for Body<T, HOLDS_FILES> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let (timeout, bytes_max, too_slow, too_large) = if HOLDS_FILES {
            let too_large = format!("the files were cut off, or are over {} MiB. Send less", FILES_BYTES_MAX >> 20);
            (FILES_TIMEOUT, FILES_BYTES_MAX, "the files took too long to arrive. Send them again", too_large)
        } else {
            let too_large = format!("the body is over {BODY_BYTES_MAX} bytes. Send less");
            (BODY_TIMEOUT, BODY_BYTES_MAX, "the body took too long to arrive. Send it again", too_large)
        };
        let body = read(request, (timeout, too_slow), (bytes_max, too_large)).await?;
        serde_json::from_slice(&body).map(Self).map_err(|cause| {
            let cause = cause.to_string();
            Error::bad_request(format!("the body cannot be read: {cause:.300}. Send what /openapi.json describes"))
        })
    }
}

impl<T: JsonSchema, const HOLDS_FILES: bool> OperationInput for Body<T, HOLDS_FILES> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        axum::Json::<T>::operation_input(context, operation);
    }
}

/// A slow tool's result, as text, so that a long number in it keeps its digits.
pub(crate) struct Posted(pub String);

impl<S: Sync> FromRequest<S> for Posted {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let too_slow = "the result took too long to arrive. Post it again";
        let too_large = format!("the result is over {RESULT_BYTES_MAX} bytes. Post less to the same URL");
        let body = read(request, (BODY_TIMEOUT, too_slow), (RESULT_BYTES_MAX, too_large)).await?;
        let text = str::from_utf8(&body).map_err(|_| Error::bad_request("the result is not UTF-8. Post it as that"))?;
        Ok(Self(text.trim_start_matches('\u{feff}').into()))
    }
}

impl OperationInput for Posted {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        axum::Json::<serde_json::Map<String, serde_json::Value>>::operation_input(context, operation);
    }
}

/// Each limit comes with what is said when it is passed.
async fn read(request: Request, time: (Duration, &str), size: (usize, String)) -> Result<Bytes> {
    let reading = tokio::time::timeout(time.0, axum::body::to_bytes(request.into_body(), size.0));
    let body = reading.await.map_err(|_| Error::new(StatusCode::REQUEST_TIMEOUT, time.1))?;
    body.map_err(|_| Error::new(StatusCode::PAYLOAD_TOO_LARGE, size.1))
}

/// Refuses a text that is blank, too long or not one line.
pub(crate) fn check_line(what: &str, text: &str, chars_max: usize) -> Result<()> {
    if text.trim().is_empty() || text.chars().nth(chars_max).is_some() || text.chars().any(char::is_control) {
        return Err(Error::bad_request(format!("{what} cannot be used. Give 1 to {chars_max} characters on one line")));
    }
    Ok(())
}

/// Refuses a text that is blank, too long, or holds a control character other than white space.
pub(crate) fn check_prose(what: &str, text: &str, chars_max: usize) -> Result<()> {
    let is_control = |c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t');
    if text.trim().is_empty() || text.chars().nth(chars_max).is_some() || text.contains(is_control) {
        return Err(Error::bad_request(format!("{what} cannot be used. Write 1 to {chars_max} characters of text")));
    }
    Ok(())
}
