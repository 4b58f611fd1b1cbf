//! A signed-in visitor's downloads from the terminal's output folder.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use prusik_bus::messages::{ListOutput, Output, OutputOf, ReadOutput};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Web;
use crate::error::Error;
use crate::extract::{Caller, Small};

/// The bytes are a command's doing, so no browser may take them for a page.
const DOWNLOAD: [(&str, &str); 5] = [
    ("content-type", "application/octet-stream"),
    ("content-disposition", "attachment"),
    ("content-security-policy", "default-src 'none'; sandbox"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

/// In a body, which keeps a visitor's file names out of proxies' logs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Wanted {
    /// As the list gives it.
    path: String,
}

pub(crate) async fn list(State(web): State<Arc<Web>>, Caller(visitor): Caller) -> Result<Json<Output>, Error> {
    Ok(Json(web.bus.request(&ListOutput(OutputOf::Visitor(visitor))).await?))
}

pub(crate) async fn download(
    State(web): State<Arc<Web>>,
    Caller(visitor): Caller,
    Small(Wanted { path }): Small<Wanted>,
) -> Result<impl IntoResponse, Error> {
    let _slot = web.uploads.try_acquire().map_err(|_| Error::unavailable("Too many files are on their way."))?;
    let file = web.bus.request(&ReadOutput { of: OutputOf::Visitor(visitor), path }).await?;
    let missing = format!("There is no such file. Sign in, and take a path from GET {}.", crate::FILES);
    Ok((DOWNLOAD, file.ok_or_else(|| Error::new(StatusCode::NOT_FOUND, missing))?.bytes))
}
