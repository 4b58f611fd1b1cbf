//! `prusik tools` and `rules`

use std::path::PathBuf;

use anyhow::Result;
use prusik_messages::{Rebuilding, lacking_sentence};
use prusik_projections::{RulesReport, ToolsReport};
use prusik_replay::Backtest;
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::conversations::tell_of_rebuild;
use super::{read_time, reading};
use crate::client::Client;
use crate::output;
use crate::place::{Place, read_workspace};

#[derive(clap::Args)]
pub struct ToolsArgs {
    /// From this time on: 14:02, 2026-12-24, or 24h for a day ago
    #[arg(long, value_name = "TIME", default_value = "7d")]
    since: String,
    /// An account's name or id
    #[arg(long)]
    account: Option<String>,
}

#[derive(clap::Args)]
pub struct RulesArgs {
    /// From this time on: 14:02, 2026-12-24, or 24h for a day ago. The default is 7d, or all time with --against
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Try the rules of the workspace in this folder on the recorded calls
    #[arg(long, value_name = "DIR")]
    against: Option<PathBuf>,
    /// An account's name or id
    #[arg(long, conflicts_with = "against")]
    account: Option<String>,
}

pub async fn tools(args: ToolsArgs, place: &Place) -> Result<()> {
    let query = [("since", read_time(Some(&args.since), place)?.map(|at| at.to_string())), ("account", args.account)];
    let report: ToolsReport = reading(place, async |client| whole_report(client, "/tools", &query).await).await?;
    output::report(place.json, &report, &report);
    Ok(())
}

pub async fn rules(args: RulesArgs, place: &Place) -> Result<()> {
    let since = read_time(args.since.as_deref().or(args.against.is_none().then_some("7d")), place)?;
    if let Some(folder) = &args.against {
        let body = json!({"files": read_workspace(folder)?.source.files, "since": since});
        let report: Backtest =
            reading(place, async |client| client.call(Method::POST, "/backtest", &body).await).await?;
        output::report(place.json, &report, &report);
    } else {
        let query = [("since", since.map(|at| at.to_string())), ("account", args.account)];
        let report: RulesReport = reading(place, async |client| whole_report(client, "/rules", &query).await).await?;
        output::report(place.json, &report, &report);
    }
    Ok(())
}

/// During a rebuild each request does a part of the work, so asking again needs no pause.
async fn whole_report<T: DeserializeOwned>(client: &Client, path: &str, query: &[(&str, Option<String>)]) -> Result<T> {
    #[derive(Deserialize)]
    struct Counted<T> {
        #[serde(flatten)]
        report: T,
        rebuilding: Option<Rebuilding>,
        #[serde(default)]
        lacking: Vec<u8>,
    }
    let mut told = false;
    loop {
        match client.get(path, query).await? {
            Counted { report, rebuilding: None, lacking } => {
                lacking_sentence(&lacking).into_iter().for_each(|problem| eprintln!("warning: {problem}"));
                return Ok(report);
            }
            Counted { rebuilding, .. } => tell_of_rebuild(rebuilding, &mut told),
        }
    }
}
