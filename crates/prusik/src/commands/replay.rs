//! `prusik replay` and `export`

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail};
use futures::{StreamExt, stream};
use prusik_conversation::ConversationId;
use prusik_conversation::prompt::LeftOut;
use prusik_messages::Fault;
use prusik_model::{Model, posted_body};
use prusik_replay::{Backtest, EXPORT_BYTES_MAX, Replay, Request, Workspaces};
use reqwest::Method;
use serde_json::json;

use super::conversations::each_page;
use super::{reading, require_data};
use crate::client::{Client, segment};
use crate::output::{self, Usage};
use crate::place::{Place, read_workspace};
use crate::stopped::Stopped;

const READ_AT_ONCE: usize = 8;
const OTHER_BODY: &str = "its words are, but the body that was posted differed. An export holds no images, and a later \
    release may lay a request out otherwise";

#[derive(clap::Args)]
pub struct Args {
    /// The conversation. --verify and --against take all if none is named
    id: Option<String>,
    /// Read a file from `prusik export`
    #[arg(long, conflicts_with = "id")]
    file: Option<PathBuf>,
    /// Stop at this event
    #[arg(long, value_name = "SEQ", conflicts_with_all = ["verify", "against"])]
    at: Option<u64>,
    /// Print the request that the model got, at --at or last
    #[arg(long, group = "mode")]
    prompt: bool,
    /// Decide again from the recorded inputs, and name the first event that differs
    #[arg(long, group = "mode")]
    verify: bool,
    /// Show what the workspace in this folder would have changed
    #[arg(long, group = "mode", value_name = "DIR")]
    against: Option<PathBuf>,
}

pub(super) async fn fetch(client: &Client, id: &str, cache: &Workspaces) -> Result<Replay> {
    Ok(Replay::new(client.get(&format!("/conversations/{}/recording", segment(id)), &[]).await?, cache)?)
}

fn import(path: &Path, cache: &Workspaces) -> Result<Replay> {
    let mut text = String::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(EXPORT_BYTES_MAX as u64 + 1).read_to_string(&mut text))
        .with_context(|| {
            format!("{} cannot be read. Give --file what `prusik export` wrote, in UTF-8", path.display())
        })?;
    Replay::import(&text, cache).with_context(|| path.display().to_string())
}

pub async fn export(id: &str, place: &Place) -> Result<()> {
    output::line(reading(place, async |client| fetch(client, id, &Workspaces::default()).await).await?.export());
    Ok(())
}

pub async fn run(args: Args, place: &Place) -> Result<bool> {
    if args.verify {
        return verify(&args, place).await;
    }
    if let Some(folder) = &args.against {
        return compare(&args, place, folder).await.map(|()| true);
    }
    let cache = Workspaces::default();
    match (&args.file, &args.id) {
        (Some(path), _) => show(&args, place, &import(path, &cache)?, None).await?,
        (None, Some(id)) => {
            reading(place, async |client| show(&args, place, &fetch(client, id, &cache).await?, Some(client)).await)
                .await?;
        }
        (None, None) => bail!(Usage("name a conversation from `prusik conversations`, or pass --file".into())),
    }
    Ok(true)
}

async fn verify(args: &Args, place: &Place) -> Result<bool> {
    if args.file.is_none() && args.id.is_none() {
        require_data(place)?;
    }
    let mut verifications = Vec::new();
    let damaged = each(args, place, |replay| replay.verify(), |verification| verifications.push(verification)).await?;
    let failed: Vec<_> = verifications.iter().filter(|verification| !verification.passed()).collect();
    let problems = failed.iter().map(ToString::to_string).chain(damaged.clone());
    let details: String = problems.map(|problem| problem + "\n").collect();
    let ok = details.is_empty();
    let older =
        verifications.iter().filter(|verification| verification.passed() && verification.older_events > 0).count();
    let (same, all) = (verifications.len() - failed.len() - older, verifications.len());
    let mut text = format!("{details}{same} of {} conversations replay to the same events.", all - older);
    if older > 0 && older == all {
        text = format!(
            "{details}{older} of {all} conversations are whole. They began under older rules, and only later records are decided again."
        );
    } else if older > 0 {
        text += &format!(" {older} more began under older rules: those records are whole, and any later ones replay.");
    }
    let report = json!({"ok": ok, "damaged": damaged, "verified": all, "older_rules": older, "differences": failed});
    output::report(place.json, &report, text);
    Ok(ok)
}

async fn compare(args: &Args, place: &Place, folder: &Path) -> Result<()> {
    let (other, mut comparisons) = (read_workspace(folder)?, Vec::new());
    let mut backtest = Backtest::new(&other);
    let take = |replay: Replay| {
        comparisons.push(replay.against(&other));
        backtest.add(&other, replay.id(), replay.records());
    };
    let damaged = each(args, place, |replay| replay, take).await?;
    let rules = if backtest.rules.is_empty() { String::new() } else { format!("{backtest}\n") };
    damaged.iter().for_each(|problem| eprintln!("warning: {problem}"));
    let text: String = comparisons.iter().map(|comparison| format!("{comparison}\n")).chain([rules]).collect();
    match &comparisons[..] {
        [one] if args.id.is_some() || args.file.is_some() => output::report(place.json, one, text),
        _ => output::report(place.json, &comparisons, format!("{text}{} conversations compared.", comparisons.len())),
    }
    Ok(())
}

/// Reads the conversation that is named, or else all, several at once, and takes the results in order. Gives what is
/// wrong with those that cannot be read.
async fn each<T: Send + 'static>(
    args: &Args,
    place: &Place,
    read: fn(Replay) -> T,
    mut take: impl FnMut(T),
) -> Result<Vec<String>> {
    let cache = Workspaces::default();
    if let Some(path) = &args.file {
        take(read(import(path, &cache)?));
        return Ok(Vec::new());
    }
    reading(place, async |client| {
        if let Some(id) = &args.id {
            take(read(fetch(client, id, &cache).await?));
            return Ok(Vec::new());
        }
        client.stopped().filter(|_| args.verify).map_or(Ok(()), Stopped::check)?;
        if !place.json {
            eprintln!("Reading every conversation in {}.", client.source(place));
        }
        let (ids, mut damaged) = list(client).await?;
        let cache = &cache;
        let one = |id: ConversationId| async move {
            // Each version is fetched once, since its knowledge can take 64 MiB.
            let replay = match Replay::new(client.records(&id).await?, cache) {
                Err(prusik_replay::Error::MissingVersion { .. }) => fetch(client, id.as_str(), cache).await?,
                replay => replay?,
            };
            anyhow::Ok(tokio::task::spawn_blocking(move || read(replay)).await?)
        };
        let mut results = std::pin::pin!(stream::iter(ids).map(one).buffered(READ_AT_ONCE));
        while let Some(result) = results.next().await {
            match result {
                Err(error) if is_unreadable(&error) => damaged.push(error.to_string()),
                result => take(result?),
            }
        }
        Ok(damaged)
    })
    .await
}

/// Every conversation, with what is wrong with any that the list leaves out.
async fn list(client: &Client) -> Result<(Vec<ConversationId>, Vec<String>)> {
    // A console would read each of them for its row.
    if let Some(ids) = client.stopped().map(Stopped::conversations).transpose()?.flatten() {
        return Ok((ids, Vec::new()));
    }
    let (mut ids, mut damaged) = (Vec::new(), Vec::new());
    for env in ["live", "preview"] {
        let listed = |page: prusik_messages::Page| {
            ids.extend(page.conversations.into_iter().map(|one| one.id));
            damaged.extend(page.damaged);
        };
        each_page(client, &[("env", Some(env.into()))], usize::MAX, listed).await?;
    }
    Ok((ids, damaged))
}

fn is_unreadable(error: &Error) -> bool {
    matches!(error.downcast_ref(), Some(prusik_bus::Error::Failed(Fault::Damaged(_) | Fault::NewerRecord(_))))
}

async fn show(args: &Args, place: &Place, replay: &Replay, client: Option<&Client>) -> Result<()> {
    if !args.prompt {
        let report = replay.report(args.at)?;
        output::report(place.json, &report, &report);
        return Ok(());
    }
    let Request { seq, mut prompt, left_out, mut inexact, posted } = replay.request(args.at)?;
    if let Some(client) = client {
        for image in prompt.images_mut().filter(|image| !image.media.is_empty()) {
            let request =
                client.request(Method::GET, &format!("/conversations/{}/media/{}", replay.id(), segment(&image.media)));
            image.bytes = client.open(request).await?.bytes().await?.into();
        }
    }
    let body = match posted {
        Some((options, recorded)) => {
            let (body, checksum) = posted_body(&prompt, &options, LeftOut { messages: 0, ..left_out });
            inexact = inexact.or((checksum != recorded).then_some(OTHER_BODY));
            body
        }
        // In the form of the model that the settings name. Nothing is sent to it.
        None => Model::from_settings(&|name| place.settings.get(name)).map_err(Error::msg)?.request_body(&prompt),
    };
    match inexact {
        None => eprintln!("The request at event {seq}, exactly as it was made:"),
        Some(why) => eprintln!("The request at event {seq}. It is not exact: {why}."),
    }
    if left_out.messages > 0 {
        eprintln!("Its {} oldest messages were dropped to fit the model, and are not shown.", left_out.messages);
    }
    output::line(serde_json::to_string_pretty(&body)?);
    Ok(())
}
