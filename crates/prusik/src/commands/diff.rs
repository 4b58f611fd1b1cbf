//! `prusik diff`

use std::time::Duration;

use anyhow::Result;
use prusik_messages::{FileChange, Files};
use prusik_workspace::case_name;
use serde_json::json;
use similar::TextDiff;

use super::status::comparable_status;
use super::with_client;
use crate::client::{Client, Need, segment};
use crate::output;
use crate::place::Place;

/// After this long on one file, the diff is correct but no longer the shortest.
const SEARCH_MAX: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// live, preview, folder or a version [default: live to preview, then preview to folder]
    from: Option<String>,
    /// Likewise [default: folder]
    to: Option<String>,
}

pub async fn run(Args { from, to }: Args, place: &Place) -> Result<()> {
    let pairs = match &from {
        Some(from) => vec![(from.as_str(), to.as_deref().unwrap_or("folder"))],
        None if place.folder.is_some() => vec![("live", "preview"), ("preview", "folder")],
        None => vec![("live", "preview")],
    };
    let (mut changes, mut text) = (Vec::new(), String::new());
    with_client(place, Need::Data, async |client| {
        comparable_status(client, place).await?;
        for (from, to) in pairs {
            // Only these two have cases.
            let with_cases = [from, to].iter().all(|name| ["preview", "folder"].contains(name));
            let (mut old, mut new) = (files(client, place, from).await?, files(client, place, to).await?);
            for files in [&mut old, &mut new] {
                files.retain(|path, _| with_cases || case_name(path).is_none());
            }
            let between = FileChange::between(&old, &new);
            if between.is_empty() {
                text += &format!("No difference between {from} and {to}.\n");
            }
            for FileChange { path, change } in between {
                let [old, new] = [&old, &new].map(|files| files.get(&path).map_or("", String::as_str));
                let lines = TextDiff::configure().timeout(SEARCH_MAX).diff_lines(old, new);
                let diff = lines.unified_diff().header(&format!("{from}/{path}"), &format!("{to}/{path}")).to_string();
                text += &diff;
                changes.push(json!({"from": from, "to": to, "path": path, "change": change, "diff": diff}));
            }
        }
        Ok(())
    })
    .await?;
    output::report(place.json, &changes, output::lines(&text));
    Ok(())
}

async fn files(client: &Client, place: &Place, name: &str) -> Result<Files> {
    if name == "folder" {
        return Ok(place.workspace()?.source.to_strings().into_iter().chain(place.suite()?.files).collect());
    }
    client.get(&format!("/versions/{}/files", segment(name)), &[]).await
}
