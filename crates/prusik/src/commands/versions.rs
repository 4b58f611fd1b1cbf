//! `prusik push`, `status`, `publish` and `rollback`

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use jiff::tz::TimeZone;
use prusik_messages::{EditedDocument, FileChange, Files, Release, ReleaseAction};
use prusik_workspace::{Source, Workspace, document_base, merge};
use reqwest::Method;
use serde_json::json;

use super::eval::Running;
use super::status::{comparable_status, status_of, warn_if_unpushed};
use super::with_client;
use crate::client::Need;
use crate::output::{self, count};
use crate::place::Place;

const HISTORY_SHOWN_MAX: usize = 10;

#[derive(clap::Args)]
pub struct PushArgs {
    /// First write a business description that was edited in the inbox into the manifest
    #[arg(long, conflicts_with = "overwrite_description")]
    keep_description: bool,
    /// Replace a business description that was edited in the inbox
    #[arg(long)]
    overwrite_description: bool,
    /// First write the knowledge that was edited in the inbox into your files
    #[arg(long, conflicts_with = "overwrite_edits")]
    keep_edits: bool,
    /// Replace the knowledge that was edited in the inbox
    #[arg(long)]
    overwrite_edits: bool,
}

#[derive(clap::Args)]
pub struct PublishArgs {
    /// Publish even if the gate refuses, which is recorded
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    running: Running,
}

pub async fn push(args: PushArgs, place: &Place) -> Result<()> {
    let (mut workspace, suite) = (place.workspace()?, place.suite()?);
    let release: Release = with_client(place, Need::Data, async |client| {
        if let Some(edit) = status_of(client).await?.edit.filter(|_| args.keep_description) {
            let edited = workspace.source.manifest_describing(&edit.text);
            let (path, text) =
                edited.context("the manifest cannot hold the description. Copy it from `prusik diff`")?;
            std::fs::write(place.folder()?.join(&path), text)
                .with_context(|| format!("{path} cannot be written. Check its permissions"))?;
            eprintln!("{path} now has the description that {} wrote.", output::lines(&edit.by.name));
            workspace = place.workspace()?;
        }
        if args.keep_edits {
            keep_edits(&client.get::<Vec<EditedDocument>>("/knowledge/edits", &[]).await?, &workspace, place)?;
            workspace = place.workspace()?;
        }
        let known: Files = client.get("/versions/preview/digests", &[]).await?;
        let (unchanged, files): (BTreeMap<_, _>, BTreeMap<_, _>) = workspace
            .source
            .files
            .iter()
            .partition(|(path, text)| known.get(*path).is_some_and(|it| it == text.digest()));
        let unchanged = BTreeMap::from_iter(unchanged.into_iter().map(|(path, text)| (path, text.digest())));
        let body = json!({
            "files": files,
            "unchanged": unchanged,
            "cases": suite.files,
            "overwrite_description": args.overwrite_description,
            "overwrite_edits": args.overwrite_edits,
        });
        client.call(Method::POST, "/versions/push", &body).await
    })
    .await?;
    workspace.warnings.iter().for_each(|warning| eprintln!("{}", output::lines(&warning.to_string())));
    let text = format!(
        "Preview is {}, with {}.{}\nTry it with `prusik chat --env preview` or `prusik eval`, then `prusik publish`.",
        release.version,
        count(suite.cases.len(), "case file"),
        listed(&release.changes)
    );
    output::report(place.json, &release, text);
    Ok(())
}

/// Writes nothing unless every edit can be joined with the folder's own changes.
fn keep_edits(edits: &[EditedDocument], workspace: &Workspace, place: &Place) -> Result<()> {
    let join = |EditedDocument { path, before, after, .. }: &EditedDocument| {
        let name = prusik_replay::printable(path);
        anyhow::ensure!(
            document_base(path).is_some(),
            "the engine names {name}, which is no document. Check PRUSIK_URL"
        );
        merge(before, workspace.source.files.get(path).map_or("", |text| text), after).with_context(|| {
            format!(
                "the inbox and your folder have changed the same part of {name}. Take what you want from `prusik diff`, \
                 and push with --overwrite-edits"
            )
        })
    };
    for (edit, text) in edits.iter().zip(edits.iter().map(join).collect::<Result<Vec<_>>>()?) {
        let (file, name) = (place.folder()?.join(&edit.path), prusik_replay::printable(&edit.path));
        let written = file.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&file, text));
        written.with_context(|| format!("{name} cannot be written. Check its permissions"))?;
        eprintln!("{name} now has what {} wrote.", output::lines(&edit.by.name));
    }
    Ok(())
}

pub async fn publish(PublishArgs { force, running }: PublishArgs, place: Place) -> Result<()> {
    let place = place.with(running.settings);
    let cases = place.suite()?.files;
    let release: Release = with_client(&place, Need::Turns, async |client| {
        let version = status_of(client).await?.preview;
        warn_if_unpushed(&place, &version);
        let spinner = ProgressBar::new_spinner().with_message(format!("Running the cases against {version}"));
        spinner.enable_steady_tick(Duration::from_millis(120));
        let (live_tools, jobs) = (running.live_tools, running.jobs);
        let body = json!({"version": version, "cases": cases, "force": force, "live_tools": live_tools, "jobs": jobs});
        let published = client.call(Method::POST, "/versions/publish", &body).await;
        spinner.finish_and_clear();
        published
    })
    .await?;
    let mut text = format!("Live is {}.{}", release.version, listed(&release.changes));
    if let Some(gate) = &release.gate {
        text += &format!("\nThe gate: {} passed.", count(gate.passed, "case"));
        for (names, label) in
            [(&gate.unmet, "Not passed here or on live, so guarding nothing"), (&gate.overridden, "Overridden")]
        {
            if !names.is_empty() {
                text += &format!("\n{label}: {}", output::lines(&names.join(", ")));
            }
        }
    }
    output::report(place.json, &release, text);
    Ok(())
}

pub async fn rollback(place: &Place) -> Result<()> {
    let release: Release = with_client(place, Need::Data, async |client| {
        // Two people who roll back at once mean one step, not two.
        let from = status_of(client).await?.live;
        client.call(Method::POST, "/versions/rollback", &json!({"from": from})).await
    })
    .await?;
    let Release { version, replaced, changes, .. } = &release;
    output::report(
        place.json,
        &release,
        format!("Live is {version} again, in place of {replaced}.{}", listed(changes)),
    );
    Ok(())
}

pub async fn status(place: &Place) -> Result<()> {
    let (status, preview) = with_client(place, Need::Data, async |client| {
        let preview: Files = client.get("/versions/preview/digests", &[]).await?;
        Ok((comparable_status(client, place).await?, preview))
    })
    .await?;
    let folder = place.folder.as_ref().map(|_| anyhow::Ok((place.workspace()?, place.suite()?)));
    let problem = folder.as_ref().and_then(|folder| Some(format!("{:#}", folder.as_ref().err()?)));
    let (version, unpushed) = folder.and_then(Result::ok).map_or((None, Vec::new()), |(workspace, suite)| {
        let files =
            [&workspace.source, &Source::from_iter(suite.files)].into_iter().flat_map(prusik_store::digests).collect();
        (Some(workspace.version), FileChange::between(&preview, &files))
    });

    let follows = if status.live_follows_folder { "  follows the folder until the first push" } else { "" };
    let mut text = format!("Live     {}{follows}\nPreview  {}", status.live, status.preview);
    text += &differing(&status.unpublished, "live");
    match (&version, &problem) {
        (Some(version), _) => text += &format!("\nFolder   {version}{}", differing(&unpushed, "preview")),
        (None, Some(problem)) => text += &format!("\nFolder   {}", output::lines(problem)),
        (None, None) => {}
    }
    if let Some(edit) = &status.edit {
        let name = output::lines(&edit.by.name);
        text +=
            &format!("\n\n{name} edited the description in the inbox. `prusik push --keep-description` takes it up.");
    }
    for edit in &status.edited_documents {
        let [name, path] = [&edit.by.name, &edit.path].map(|text| output::lines(text));
        text += &format!("\n\n{name} edited {path} in the inbox. `prusik push --keep-edits` takes it up.");
    }
    let zone = place.zone();
    let rows = status.history.iter().take(HISTORY_SHOWN_MAX).map(|release| row(release, &zone));
    text += &format!("\n\n{}", output::table(["WHEN", "WHAT", "VERSION", "WHO", ""], rows, "Nothing has been pushed."));

    let mut report = json!(status);
    (report["folder"], report["unpushed"], report["folder_problem"]) =
        (json!(version), json!(unpushed), json!(problem));
    output::report(place.json, &report, text);
    Ok(())
}

fn differing(changes: &[FileChange], from: &str) -> String {
    if changes.is_empty() { format!("  same as {from}") } else { format!("  differs from {from}:{}", listed(changes)) }
}

fn listed(changes: &[FileChange]) -> String {
    let line = |FileChange { path, change }: &FileChange| {
        format!("\n  {:8} {}", output::word(change), prusik_replay::printable(path))
    };
    changes.iter().map(line).collect()
}

fn row(release: &Release, zone: &TimeZone) -> [String; 5] {
    let overridden = release.gate.as_ref().map(|gate| gate.overridden.join(", ")).unwrap_or_default();
    let remark = match (release.forced, release.action) {
        (false, _) => String::new(),
        (true, ReleaseAction::Push) => "overwrote an edit from the inbox".into(),
        (true, _) if overridden.is_empty() => "forced".into(),
        (true, _) => format!("forced past {overridden}"),
    };
    let Release { at, action, version, by, .. } = release;
    [output::time(*at, zone), output::word(action), version.clone(), by.to_string(), remark]
}
