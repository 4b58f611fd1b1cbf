//! A visitor's downloads: files from staff, and the terminal's output folder.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use prusik_conversation::MEDIA_BYTES_MAX;
use prusik_messages::{Download, ListDownloads, Output};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Web;
use crate::access::Client;
use crate::error::Error;
use crate::extract::{Caller, Small};

/// No browser may take them for a page.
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
    path: Option<String>,
    /// In place of `path`: the `media.id` of a reply's file.
    id: Option<String>,
}

/// A file with its room, which it keeps until its last byte has left.
struct Held<Room>(Vec<u8>, Room);

impl<Room> AsRef<[u8]> for Held<Room> {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub(crate) async fn list(State(web): State<Arc<Web>>, caller: Caller) -> Result<Json<Output>, Error> {
    Ok(Json(web.ask(&caller, ListDownloads).await?))
}

pub(crate) async fn download(
    State(web): State<Arc<Web>>,
    Extension(Client(address)): Extension<Client>,
    caller: Caller,
    Small(Wanted { path, id }): Small<Wanted>,
) -> Result<impl IntoResponse, Error> {
    let wanted = match (path, id) {
        (Some(path), None) => Download::Output(path),
        (None, Some(id)) => Download::Sent(id),
        _ => return Err(Error::bad_request("That names no file. Give either `path` or `id`.")),
    };
    let room = web.uploads.room(&caller.alias, address, MEDIA_BYTES_MAX)?;
    let missing = format!("There is no such file. Sign in, and take a path from GET {}.", crate::FILES);
    let file = web.ask(&caller, wanted).await?.ok_or_else(|| Error::new(StatusCode::NOT_FOUND, missing))?;
    Ok((DOWNLOAD, Body::from(Bytes::from_owner(Held(file.bytes, room)))))
}
