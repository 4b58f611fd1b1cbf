//! Staff's downloads from the output folder of a conversation's subject.

use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use prusik_messages::{ListOutput, Output, ReadOutput};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::intake::Query;
use crate::route::Call;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OutputPath {
    /// As the list gives it.
    path: String,
}

pub async fn list(call: Call) -> Result<Json<Output>> {
    call.ask(ListOutput(call.conversation()?)).await.map(Json)
}

/// The bytes are a command's doing, so they are never shown as a page.
pub async fn download(call: Call, Query(OutputPath { path }): Query<OutputPath>) -> Result<Response> {
    let file = call.ask(ReadOutput { conversation: call.conversation()?, path }).await?;
    let file = file.ok_or_else(|| Error::unknown("the output folder has no such file. Take its path from the list"))?;
    let headers = [(header::CONTENT_TYPE, "application/octet-stream"), (header::CONTENT_DISPOSITION, "attachment")];
    Ok((headers, file.bytes).into_response())
}
