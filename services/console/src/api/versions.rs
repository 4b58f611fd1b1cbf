//! Preview, live and the way between them.

use axum::Json;
use prusik_messages::{
    Describe, Files, Publish, Push, ReadDigests, ReadFiles, ReadVersions, Release, Rollback, VersionStatus,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;
use crate::intake::{Body, Large, check_prose};
use crate::route::Call;

const DESCRIPTION_CHARS_MAX: usize = 8_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPreview {
    /// The text of the manifest, tools, knowledge and public key, by path.
    files: Files,
    /// More files, which the preview has already: their SHA-256 in hex, by path.
    #[serde(default)]
    unchanged: Files,
    /// The text of the files in `evals/`, by path. They replace those of the last push.
    cases: Files,
    /// Replaces a business description that was edited in the inbox.
    #[serde(default)]
    overwrite_description: bool,
    /// Replaces documents that were edited in the inbox.
    #[serde(default)]
    overwrite_edits: bool,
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
    /// Refuses if the preview has a description of its own, unless it is this one.
    replaces_preview: Option<String>,
}

pub async fn status(call: Call) -> Result<Json<VersionStatus>> {
    call.ask(ReadVersions).await.map(Json)
}

pub async fn files(call: Call) -> Result<Json<Files>> {
    Ok(Json(call.ask(ReadFiles(call.parameter("version").into())).await??))
}

pub async fn digests(call: Call) -> Result<Json<Files>> {
    Ok(Json(call.ask(ReadDigests(call.parameter("version").into())).await??))
}

pub async fn push(call: Call, Body(new): Large<NewPreview>) -> Result<Json<Release>> {
    let NewPreview { files, unchanged, cases, overwrite_description, overwrite_edits } = new;
    Ok(Json(
        call.ask(Push { files, unchanged, cases, overwrite_description, overwrite_edits, by: call.actor()? }).await??,
    ))
}

pub async fn publish(call: Call, Body(publishing): Large<Publishing>) -> Result<Json<Release>> {
    let Publishing { version, cases, force, live_tools, jobs } = publishing;
    Ok(Json(call.ask_to_the_end(Publish { version, cases, force, live_tools, jobs, by: call.actor()? }).await??))
}

pub async fn rollback(call: Call, Body(RollingBack { from }): Body<RollingBack>) -> Result<Json<Release>> {
    Ok(Json(call.ask(Rollback { from, by: call.actor()? }).await??))
}

pub async fn describe(
    call: Call,
    Body(NewDescription { text, replaces, replaces_preview }): Body<NewDescription>,
) -> Result<Json<Release>> {
    check_prose("the description", &text, DESCRIPTION_CHARS_MAX)?;
    Ok(Json(call.ask_to_the_end(Describe { text, replaces, replaces_preview, by: call.actor()? }).await??))
}
