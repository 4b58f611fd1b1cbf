//! `prusik eval`

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use prusik_evals::{Suite, junit, overall};
use prusik_messages::{CaseResult, CaseSummary, CaseVerdict, Flag};
use prusik_replay::printable;
use reqwest::Method;
use serde_json::json;

use super::status::{status_of, warn_if_unpushed};
use super::with_client;
use crate::client::{Client, Need};
use crate::output::{self, count, quoted};
use crate::place::Place;
use crate::settings::Settings;

const NO_CASES: &str = "There are no cases. Flag a reply in the inbox or with `prusik flags add ID NOTE`, or write \
    evals/NAME.yml as docs/evals.md shows.";

#[derive(clap::Args)]
pub struct Args {
    /// Only the cases whose names contain one of these
    #[arg(value_name = "CASE")]
    only: Vec<String>,
    /// Run each case this many times. It passes only if every run does
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=100))]
    repeat: u16,
    /// Write the results as JUnit XML too
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// The version to test
    #[arg(long, default_value = "preview", value_parser = ["live", "preview"])]
    env: String,
    #[command(flatten)]
    running: Running,
}

#[derive(clap::Args)]
pub struct Running {
    /// Call the backend with the test secrets, in place of the recorded answers
    #[arg(long)]
    pub live_tools: bool,
    /// How many cases run at a time
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=32))]
    pub jobs: u16,
    #[command(flatten)]
    pub settings: Settings,
}

pub async fn run(args: Args, place: Place) -> Result<bool> {
    let place = place.with(args.running.settings.clone());
    let suite = place.suite()?;
    let (version, cases) = with_client(&place, Need::Turns, async |client| {
        let status = status_of(client).await?;
        // By its id, so that a push meanwhile does not split the run between two versions.
        let version = if args.env == "live" { status.live } else { status.preview };
        let names = names(client, &place, &suite, &args.only).await?;
        if args.env == "preview" && !names.is_empty() {
            warn_if_unpushed(&place, &version);
        }
        let cases = run_all(client, &args, &suite, &names, &version).await?;
        Ok((version, cases))
    })
    .await?;

    let decided: Vec<(&CaseResult, &[CaseResult])> =
        cases.iter().filter_map(|runs| Some((overall(runs)?, &runs[..]))).collect();
    let with = |verdict| decided.iter().filter(|(result, _)| result.verdict == verdict).count();
    let (passed, failed, inconclusive) =
        (with(CaseVerdict::Passed), with(CaseVerdict::Failed), with(CaseVerdict::Inconclusive));
    let listed: Vec<_> = decided
        .iter()
        .map(|(r, runs)| json!({"name": r.case, "verdict": r.verdict, "flaky": is_flaky(runs), "runs": runs}))
        .collect();
    let ok = passed == cases.len();
    let report = json!({
        "ok": ok, "version": version, "passed": passed, "failed": failed, "inconclusive": inconclusive, "cases": listed
    });
    let details: String = decided.iter().map(|(result, runs)| describe(result, runs)).collect();
    let totals = format!("{passed} passed, {failed} failed, {inconclusive} inconclusive");
    let text = format!("{details}\n{} against {} {version}: {totals}.", count(cases.len(), "case"), args.env);
    output::report(place.json, &report, if cases.is_empty() { NO_CASES } else { &text });
    if let Some(file) = &args.junit {
        std::fs::write(file, junit(&cases)).with_context(|| {
            format!("{} cannot be written. Give --junit a file in a folder that exists", file.display())
        })?;
    }
    Ok(ok)
}

/// In a workspace, its files as they are now and the flags. Elsewhere, what the engine has.
async fn names(client: &Client, place: &Place, suite: &Suite, only: &[String]) -> Result<Vec<String>> {
    let mut names: Vec<String> = if place.folder.is_some() {
        let flags = client.get::<Vec<Flag>>("/flags", &[]).await?.into_iter().map(|flag| flag.id);
        suite.cases.keys().cloned().chain(flags.filter(|id| !suite.stands_for(id))).collect()
    } else {
        client.get::<Vec<CaseSummary>>("/cases", &[]).await?.into_iter().map(|case| case.name).collect()
    };
    if let Some(unknown) = only.iter().find(|part| !names.iter().any(|name| name.contains(*part))) {
        bail!("no case has {unknown} in its name. See `prusik flags`, and the files in evals/");
    }
    names.retain(|name| only.is_empty() || only.iter().any(|part| name.contains(part)));
    Ok(names)
}

/// Gives each case's runs, in the order of `names`.
async fn run_all(
    client: &Client,
    args: &Args,
    suite: &Suite,
    names: &[String],
    version: &str,
) -> Result<Vec<Vec<CaseResult>>> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}  {elapsed}  {wide_msg}")?;
    let bar = ProgressBar::new(names.len() as u64 * u64::from(args.repeat)).with_style(style);
    bar.enable_steady_tick(std::time::Duration::from_millis(250));
    let run = async |(index, name): (usize, &String)| {
        let live_tools = args.running.live_tools;
        let body = json!({"name": name, "text": suite.text(name), "version": version, "live_tools": live_tools});
        let result: CaseResult = client.call(Method::POST, "/cases/run", &body).await?;
        bar.set_message(format!("{}: {}", printable(name), output::word(result.verdict)));
        bar.inc(1);
        anyhow::Ok((index, result))
    };
    let runs = stream::iter((0..args.repeat).flat_map(|_| names.iter().enumerate())).map(run);
    let results: Result<Vec<_>> = runs.buffer_unordered(args.running.jobs.into()).try_collect().await;
    bar.finish_and_clear();
    let mut cases = vec![Vec::new(); names.len()];
    results?.into_iter().for_each(|(index, result)| cases[index].push(result));
    Ok(cases)
}

fn passes(runs: &[CaseResult]) -> usize {
    runs.iter().filter(|run| run.verdict == CaseVerdict::Passed).count()
}

fn is_flaky(runs: &[CaseResult]) -> bool {
    (1..runs.len()).contains(&passes(runs))
}

fn describe(result: &CaseResult, runs: &[CaseResult]) -> String {
    let flaky = if is_flaky(runs) { "flaky: " } else { "" };
    let tally = if runs.len() > 1 {
        format!("  ({flaky}{} of {} runs passed)", passes(runs), runs.len())
    } else {
        String::new()
    };
    let mut text = format!("{:13} {}{tally}\n", output::word(result.verdict), printable(&result.case));
    if result.verdict == CaseVerdict::Passed {
        return text;
    }
    let calls: Vec<String> = result.calls.iter().map(|call| format!("{} {}", call.tool, call.arguments)).collect();
    let sections = [
        ("Old reply", result.old_reply.clone().unwrap_or_default()),
        ("New reply", result.new_reply.clone()),
        ("Calls", calls.join("\n")),
        ("Reason", result.reasons.join("\n")),
    ];
    for (heading, body) in sections.iter().filter(|(_, body)| !body.is_empty()) {
        text += &format!("  {heading}\n{}\n", quoted(body));
    }
    text + "\n"
}
