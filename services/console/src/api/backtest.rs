//! Trying a workspace's rules on the recorded conversations.

use std::sync::Arc;

use axum::Json;
use futures::{StreamExt, TryStreamExt, stream};
use prusik_conversation::{Env, Millis};
use prusik_messages::{Candidates, Files, List, ListCandidates, ReadFiles, ReadRecords};
use prusik_replay::Backtest;
use prusik_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::intake::{Body, Large, Query};
use crate::route::Call;

/// For each rule. The counts cover all.
const LISTED_MAX: usize = 200;
const PAGE: usize = 200;
const READS_AT_ONCE: usize = 8;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Since {
    /// Only conversations that were active from this time on.
    since: Option<Millis>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    /// The text of the manifest, tools, knowledge and public key, by path.
    files: Files,
    /// Only conversations that were active from this time on.
    since: Option<Millis>,
}

pub async fn of_version(call: Call, Query(Since { since }): Query<Since>) -> Result<Json<Backtest>> {
    let mut files = call.ask(ReadFiles(call.parameter("version").into())).await??;
    files.retain(|path, _| !path.starts_with(prusik_workspace::CASES_FOLDER));
    let workspace = blocking(|| Workspace::stored(files.into_iter().collect())).await?;
    run(&call, workspace.map_err(Error::internal)?, since).await
}

pub async fn of_files(call: Call, Body(Draft { files, since }): Large<Draft>) -> Result<Json<Backtest>> {
    let workspace = blocking(|| Workspace::load(files.into_iter().collect())).await?;
    let invalid = |_| Error::bad_request("These files are not a valid workspace. `prusik check` lists the problems.");
    run(&call, workspace.map_err(invalid)?, since).await
}

async fn run(call: &Call, workspace: Workspace, since: Option<Millis>) -> Result<Json<Backtest>> {
    let (mut backtest, workspace) = (Backtest::new(&workspace), Arc::new(workspace));
    let envs = if backtest.rules.is_empty() { &[][..] } else { &[Env::Live, Env::Preview] };
    for &env in envs {
        let mut request = ListCandidates { list: List { env, since, limit: PAGE, ..List::default() }, troubled: false };
        loop {
            let Candidates { conversations, next, lacking } = call.ask(request.clone()).await?;
            crate::error::require_whole(&lacking)?;
            let reads = stream::iter(conversations)
                .map(async |(_, id)| call.ask(ReadRecords(id.clone())).await.map(|records| (id, records)));
            let mut batches = reads.buffered(READS_AT_ONCE).try_chunks(READS_AT_ONCE);
            while let Some(batch) = batches.try_next().await.map_err(|failed| failed.1)? {
                let workspace = workspace.clone();
                let add = move || {
                    // One may have been erased meanwhile.
                    let found = batch.iter().filter_map(|(id, records)| Some((id, records.as_ref()?)));
                    found.for_each(|(id, records)| backtest.add(&workspace, id, records));
                    backtest.list_only(LISTED_MAX);
                    backtest
                };
                backtest = blocking(add).await?;
            }
            let Some(next) = next else { break };
            request.list.after = Some(next);
        }
    }
    Ok(Json(backtest))
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)
}
