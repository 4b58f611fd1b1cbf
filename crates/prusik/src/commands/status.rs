//! How the folder stands to the live and preview versions.

use anyhow::{Result, bail};
use prusik_messages::VersionStatus;

use crate::client::Client;
use crate::place::Place;

pub(super) async fn status_of(client: &Client) -> Result<VersionStatus> {
    client.get("/versions", &[]).await
}

/// With no engine up, a live version that follows a broken folder is not known.
pub(super) async fn comparable_status(client: &Client, place: &Place) -> Result<VersionStatus> {
    let status = status_of(client).await?;
    if let (true, Err(problem)) = (client.is_own() && status.live_follows_folder, place.workspace()) {
        bail!(problem);
    }
    Ok(status)
}

pub(super) fn warn_if_unpushed(place: &Place, preview: &str) {
    if place.folder.is_some() && !place.workspace().is_ok_and(|workspace| workspace.version == preview) {
        eprintln!("note: the folder differs from the preview, {preview}. `prusik push` makes it the preview.");
    }
}
