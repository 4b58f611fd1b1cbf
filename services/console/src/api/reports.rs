//! Reports over many conversations.

use std::collections::BTreeSet;

use axum::Json;
use axum::http::{HeaderMap, HeaderName};
use prusik_conversation::{ConversationId, Env, Millis, Record};
use prusik_messages::{Candidates, Count, Counts, List, ListCandidates, ReadRecords, Rebuilding};
use prusik_projections::{Figures, Overview, RulesReport, ToolsReport};
use prusik_replay::{AROUND_MS, Finding};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::conversations::searched;
use super::searched_names;
use crate::error::{Error, Result};
use crate::intake::Query;
use crate::route::{Call, WithHeaders, conversation_id};

/// No further conversation is read once there are this many.
const FINDINGS_MAX: usize = 200;
const SEARCHED_SINCE: HeaderName = HeaderName::from_static("prusik-searched-since");

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Complaint {
    conversation: Option<String>,
    /// A contact's id, a phone number or an Instagram id.
    contact: Option<String>,
    /// Finds what happened within ten minutes of this time.
    around: Option<Millis>,
    /// Some text, a URL, or the id of a conversation, an approval, a call or a trace.
    text: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Period {
    #[serde(default)]
    env: Env,
    /// Counts from this time on; from the start by default.
    since: Option<Millis>,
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
    let zone = call.console.zone();
    count(&call, period, move |figures| figures.overview(&zone)).await
}

pub async fn tools(call: Call, Query(period): Query<Period>) -> Result<Json<Counted<ToolsReport>>> {
    count(&call, period, Figures::tools).await
}

pub async fn rules(call: Call, Query(period): Query<Period>) -> Result<Json<Counted<RulesReport>>> {
    count(&call, period, Figures::rules).await
}

async fn count<T: Send + 'static>(
    call: &Call,
    Period { env, since }: Period,
    report: impl FnOnce(&Figures) -> T + Send + 'static,
) -> Result<Json<Counted<T>>> {
    let Counts { figures, rebuilding, whole_since, lacking } =
        call.ask(Count { env, since: since.unwrap_or(0) }).await?;
    let report = tokio::task::spawn_blocking(move || report(&figures)).await.map_err(Error::internal)?;
    Ok(Json(Counted { report, rebuilding, whole_since, lacking }))
}

/// Oldest first. When there are too many findings for one answer, a header says how far back the search went.
pub async fn explain(call: Call, Query(complaint): Query<Complaint>) -> Result<WithHeaders<Vec<Finding>>> {
    let text = searched(complaint.text)?.map(|text| text.trim().to_owned());
    let named = complaint.conversation.as_deref().map(conversation_id).transpose()?;
    let named = named.or_else(|| ConversationId::owning(text.as_deref()?));
    let text = text.filter(|text| ConversationId::parse(text).is_none());
    let query = prusik_replay::Query { around: complaint.around, text };
    if let Some(id) = named {
        let findings = call.console.replayed(&id, move |replay| Ok(replay.explain(&query))).await?;
        return Ok((HeaderMap::new(), Json(findings)).into());
    }
    let contact = searched_names(&call, complaint.contact.as_deref())?;
    // A contact's conversation that has been stuck since long before also explains a silence at that time.
    let since = query.around.filter(|_| contact.is_empty()).map(|around| around.saturating_sub(AROUND_MS));
    let until = query.around.map(|around| around.saturating_add(AROUND_MS));
    let mut search = Search { call: &call, query, findings: Vec::new(), stopped_at: None };
    for env in [Env::Live, Env::Preview] {
        search.through(List { env, contact: contact.clone(), since, until, ..List::default() }).await?;
    }
    let Search { mut findings, stopped_at, .. } = search;
    // One that was active during the search can be read twice.
    let mut seen = BTreeSet::new();
    findings
        .retain(|found| seen.insert((found.conversation.clone(), found.seq, found.rule.clone(), found.text.clone())));
    findings.sort_by_key(|finding| finding.at);
    Ok((stopped_at.into_iter().map(|at| (SEARCHED_SINCE, at.into())).collect(), Json(findings)).into())
}

struct Search<'a> {
    call: &'a Call,
    query: prusik_replay::Query,
    findings: Vec<Finding>,
    stopped_at: Option<Millis>,
}

impl Search<'_> {
    async fn through(&mut self, list: List) -> Result<()> {
        let (text, troubled) = (self.query.text.clone(), self.query == prusik_replay::Query::default());
        let mut request = ListCandidates { list: List { text, limit: FINDINGS_MAX, ..list }, troubled };
        loop {
            let Candidates { conversations, next, lacking } = self.call.ask(request.clone()).await?;
            super::require_whole(&lacking)?;
            for (_, id) in conversations {
                // It may have been erased meanwhile.
                let Some(records) = self.call.ask(ReadRecords(id)).await? else { continue };
                if !self.explain(records).await? {
                    return Ok(());
                }
            }
            let Some(next) = next else { return Ok(()) };
            request.list.after = Some(next);
        }
    }

    /// Says whether there was room for it.
    async fn explain(&mut self, records: Vec<Record>) -> Result<bool> {
        if self.findings.len() >= FINDINGS_MAX {
            self.stopped_at = self.stopped_at.max(records.last().map(|record| record.at));
            return Ok(false);
        }
        let query = self.query.clone();
        match self.call.console.replayed_from(records, move |replay| Ok(replay.explain(&query))).await {
            Ok(findings) => self.findings.extend(findings),
            Err(error) if error.is_refusal() => tracing::warn!(?error, "a conversation was left out of an explanation"),
            Err(error) => return Err(error),
        }
        Ok(true)
    }
}
