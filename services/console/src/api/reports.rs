//! Reports over many conversations.

use axum::Json;
use prusik_conversation::{Env, Millis};
use prusik_messages::{Count, Counts, Rebuilding};
use prusik_projections::{Figures, Overview, RulesReport, ToolsReport};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::intake::Query;
use crate::route::Call;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Period {
    #[serde(default)]
    env: Env,
    /// An account's name or id.
    account: Option<String>,
    /// Counts from this time on; from the start by default.
    since: Option<Millis>,
    /// The overview's periods go on until now, and not only until the last event.
    #[serde(default, deserialize_with = "super::flag")]
    until_now: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Counted{T}")]
pub struct Counted<T> {
    #[serde(flatten)]
    report: T,
    /// Set while the views are being rebuilt. Ask again until it is null.
    rebuilding: Option<Rebuilding>,
    /// Set with `rebuilding`: the figures from before this time are too low.
    whole_since: Option<Millis>,
    /// The partitions that are not counted, because no orchestrator answered for them.
    lacking: Vec<u8>,
}

pub async fn overview(call: Call, Query(period): Query<Period>) -> Result<Json<Counted<Overview>>> {
    let (zone, prices) = (call.console.zone(), call.console.prices.clone());
    count(&call, period, move |figures| prices.iter().fold(figures.overview(&zone), Overview::priced)).await
}

pub async fn tools(call: Call, Query(period): Query<Period>) -> Result<Json<Counted<ToolsReport>>> {
    count(&call, period, Figures::tools).await
}

pub async fn rules(call: Call, Query(period): Query<Period>) -> Result<Json<Counted<RulesReport>>> {
    count(&call, period, Figures::rules).await
}

async fn count<T: Send + 'static>(
    call: &Call,
    Period { env, account, since, until_now }: Period,
    report: impl FnOnce(&Figures) -> T + Send + 'static,
) -> Result<Json<Counted<T>>> {
    let accounts = super::accounts::filtered(call, account.as_deref()).await?;
    let Counts { mut figures, rebuilding, whole_since, lacking } =
        call.ask(Count { env, accounts, since: since.unwrap_or(0) }).await?;
    if until_now {
        figures.reach(prusik_bus::now());
    }
    let report = tokio::task::spawn_blocking(move || report(&figures)).await.map_err(Error::internal)?;
    Ok(Json(Counted { report, rebuilding, whole_since, lacking }))
}
