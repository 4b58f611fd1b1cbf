//! Preview, live and the way between them.

use std::time::Duration;

use axum::Json;
use axum::body::Body as RawBody;
use axum::http::{StatusCode, Uri};
use prusik_bus::messages::{
    Describe, Files, Publish, Push, ReadFiles, ReadVersions, Refusal, Release, Rollback, VersionStatus,
};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::route::{Body, Call, Intake};

/// The largest workspace and its cases, with room for JSON's escapes.
const FILES_BYTES_MAX: usize = 32 * 1024 * 1024;
const FILES_TIMEOUT: Duration = Duration::from_secs(120);
const DESCRIPTION_CHARS_MAX: usize = 8_000;

/// A body that may hold a workspace's files.
pub struct Large<T>(pub T);

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Intake for Large<T> {
    async fn read(_: Uri, body: RawBody) -> Result<Self> {
        let too_slow =
            |_| Error::new(StatusCode::REQUEST_TIMEOUT, "the files took too long to arrive. Send them again");
        let unfinished = |_| {
            let remedy = format!("the files were cut off, or are over {} MiB. Send less", FILES_BYTES_MAX >> 20);
            Error::new(StatusCode::PAYLOAD_TOO_LARGE, remedy)
        };
        let reading = tokio::time::timeout(FILES_TIMEOUT, axum::body::to_bytes(body, FILES_BYTES_MAX));
        serde_json::from_slice(&reading.await.map_err(too_slow)?.map_err(unfinished)?).map(Self).map_err(|cause| {
            let cause = cause.to_string();
            Error::bad_request(format!("the body cannot be read: {cause:.300}. Send what /openapi.json describes"))
        })
    }

    fn describe(operation: &mut Value, schemas: &mut SchemaGenerator) {
        Body::<T>::describe(operation, schemas);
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPreview {
    /// The text of the manifest, tools, knowledge and public key, by path.
    files: Files,
    /// The text of the files in `evals/`, by path. They replace those of the last push.
    cases: Files,
    /// Replaces a business description that was edited in the inbox.
    #[serde(default)]
    overwrite_description: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Publishing {
    /// Refuses if the preview is any other version.
    version: Option<String>,
    /// Files of `evals/` to run as well as the pushed ones.
    cases: Files,
    /// Overrides the gate, and is recorded.
    force: bool,
    /// Calls the backend with the test secrets, in place of the recorded answers.
    live_tools: bool,
    /// How many cases run at a time: 4, unless given.
    jobs: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RollingBack {
    /// Refuses if live is any other version.
    from: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDescription {
    text: String,
    /// Refuses if the live description is any other text.
    replaces: Option<String>,
}

pub async fn status(call: Call, (): ()) -> Result<Json<VersionStatus>> {
    call.ask(ReadVersions).await.map(Json)
}

pub async fn files(call: Call, (): ()) -> Result<Json<Files>> {
    Ok(Json(call.ask(ReadFiles(call.parameter("version").into())).await??))
}

pub async fn push(call: Call, Large(new): Large<NewPreview>) -> Result<Json<Release>> {
    let NewPreview { files, cases, overwrite_description } = new;
    Ok(Json(call.ask(Push { files, cases, overwrite_description, by: call.actor()? }).await??))
}

pub async fn publish(call: Call, Large(publishing): Large<Publishing>) -> Result<Json<Release>> {
    let Publishing { version, cases, force, live_tools, jobs } = publishing;
    Ok(Json(call.ask(Publish { version, cases, force, live_tools, jobs, by: call.actor()? }).await??))
}

pub async fn rollback(call: Call, Body(RollingBack { from }): Body<RollingBack>) -> Result<Json<Release>> {
    Ok(Json(call.ask(Rollback { from, by: call.actor()? }).await??))
}

pub async fn describe(
    call: Call,
    Body(NewDescription { text, replaces }): Body<NewDescription>,
) -> Result<Json<Release>> {
    check_prose("the description", &text, DESCRIPTION_CHARS_MAX)?;
    Ok(Json(call.ask(Describe { text, replaces, by: call.actor()? }).await??))
}

/// Refuses a text that is blank, too long, or holds a control character other than white space.
pub(super) fn check_prose(what: &str, text: &str, chars_max: usize) -> Result<()> {
    let is_control = |c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t');
    if text.trim().is_empty() || text.chars().nth(chars_max).is_some() || text.contains(is_control) {
        return Err(Error::bad_request(format!("{what} cannot be used. Write 1 to {chars_max} characters of text")));
    }
    Ok(())
}
