//! What a handler takes from a request, within bounds, and the checks of the text in it.

use std::time::Duration;

use axum::body::Body as RawBody;
use axum::http::{StatusCode, Uri};
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::openapi;

/// Room for the longest message or secret with every character escaped.
pub(crate) const BODY_BYTES_MAX: usize = 256 * 1024;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// The largest workspace and its cases, with room for JSON's escapes.
const FILES_BYTES_MAX: usize = 32 * 1024 * 1024;
const FILES_TIMEOUT: Duration = Duration::from_secs(120);

/// What a handler takes: `()`, a [`Query`], a [`Body`] or a [`Large`] one.
pub(crate) trait Intake: Sized + Send + 'static {
    fn read(uri: Uri, body: RawBody) -> impl Future<Output = Result<Self>> + Send;
    fn describe(operation: &mut Value, schemas: &mut SchemaGenerator);
}

impl Intake for () {
    async fn read(_: Uri, _: RawBody) -> Result<Self> {
        Ok(())
    }

    fn describe(_: &mut Value, _: &mut SchemaGenerator) {}
}

pub(crate) struct Query<T>(pub T);

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Intake for Query<T> {
    async fn read(uri: Uri, _: RawBody) -> Result<Self> {
        let query = axum::extract::Query::try_from_uri(&uri).map_err(|cause| {
            Error::bad_request(format!("{:.400}. Send the parameters that /openapi.json describes", cause.body_text()))
        })?;
        Ok(Self(query.0))
    }

    fn describe(operation: &mut Value, schemas: &mut SchemaGenerator) {
        openapi::add_query(operation, T::json_schema(schemas).as_value());
    }
}

pub(crate) struct Body<T>(pub T);

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Intake for Body<T> {
    async fn read(_: Uri, body: RawBody) -> Result<Self> {
        let too_slow = |_| Error::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive. Send it again");
        let too_large = |_| {
            Error::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {BODY_BYTES_MAX} bytes. Send less"))
        };
        let reading = tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(body, BODY_BYTES_MAX));
        parse(&reading.await.map_err(too_slow)?.map_err(too_large)?).map(Self)
    }

    fn describe(operation: &mut Value, schemas: &mut SchemaGenerator) {
        operation["requestBody"] = json!({ "required": true, "content": openapi::json_content::<T>(schemas) });
    }
}

/// A body that may hold a workspace's files.
pub(crate) struct Large<T>(pub T);

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Intake for Large<T> {
    async fn read(_: Uri, body: RawBody) -> Result<Self> {
        let too_slow =
            |_| Error::new(StatusCode::REQUEST_TIMEOUT, "the files took too long to arrive. Send them again");
        let unfinished = |_| {
            let remedy = format!("the files were cut off, or are over {} MiB. Send less", FILES_BYTES_MAX >> 20);
            Error::new(StatusCode::PAYLOAD_TOO_LARGE, remedy)
        };
        let reading = tokio::time::timeout(FILES_TIMEOUT, axum::body::to_bytes(body, FILES_BYTES_MAX));
        parse(&reading.await.map_err(too_slow)?.map_err(unfinished)?).map(Self)
    }

    fn describe(operation: &mut Value, schemas: &mut SchemaGenerator) {
        Body::<T>::describe(operation, schemas);
    }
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

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|cause| {
        let cause = cause.to_string();
        Error::bad_request(format!("the body cannot be read: {cause:.300}. Send what /openapi.json describes"))
    })
}
