//! Reports over many conversations. Each reads a bounded number of them, the most recently active first.

use std::collections::BTreeSet;

use axum::Json;
use axum::http::{HeaderMap, HeaderName};
use prusik_conversation::{ConversationId, Env, Millis, Record};
use prusik_messages::{List, Scan};
use prusik_replay::{AROUND_MS, Figures, Finding, Overview, ToolsReport};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::conversations::searched;
use super::searched_names;
use crate::error::{Error, Result};
use crate::intake::Query;
use crate::route::{Call, WithHeaders, conversation_id};

const COUNTED_MAX: usize = 20_000;
const EXPLAINED_MAX: usize = 2_000;
/// No further conversation is read once there are this many.
const FINDINGS_MAX: usize = 200;
const PAGES_MAX: usize = 500;
/// Past the conversations that are explained in full, this many pages of 1,000 are searched for what was written.
const SEARCHED_PAGES_MAX: usize = 20;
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
    /// Set when there were too many conversations to read: the figures from before this time are too low.
    whole_since: Option<Millis>,
}

/// Pages through the conversations of a list.
struct Reader {
    list: List,
    ended: bool,
    pages: usize,
    read: usize,
}

impl Reader {
    fn new(list: List) -> Self {
        Self { list, ended: false, pages: 0, read: 0 }
    }

    async fn next(&mut self, call: &Call, read_max: usize) -> Result<Option<Vec<Vec<Record>>>> {
        if self.ended || self.read >= read_max || self.pages >= PAGES_MAX {
            return Ok(None);
        }
        let page = call.ask(Scan(self.list.clone())).await?;
        (self.ended, self.list.after) = (page.next.is_none(), page.next);
        (self.pages, self.read) = (self.pages + 1, self.read + page.conversations.len());
        Ok(Some(page.conversations))
    }

    /// If any are left unread, the time at which the last one read was active.
    fn stopped_at(&self) -> Option<Millis> {
        self.list.after.as_deref()?.split_once('-')?.0.parse().ok()
    }
}

pub async fn overview(call: Call, Query(period): Query<Period>) -> Result<Json<Counted<Overview>>> {
    let zone = call.console.zone();
    count(&call, period, |figures| figures.overview(&zone)).await
}

pub async fn tools(call: Call, Query(period): Query<Period>) -> Result<Json<Counted<ToolsReport>>> {
    count(&call, period, Figures::tools).await
}

async fn count<T>(call: &Call, period: Period, report: impl FnOnce(&Figures) -> T) -> Result<Json<Counted<T>>> {
    let (mut figures, Period { env, since }) = (Figures::default(), period);
    let mut reader = Reader::new(List { env, since, ..List::default() });
    while let Some(conversations) = reader.next(call, COUNTED_MAX).await? {
        let adding = tokio::task::spawn_blocking(move || {
            conversations.iter().for_each(|records| figures.add(records, since.unwrap_or(0)));
            figures
        });
        figures = adding.await.map_err(Error::internal)?;
    }
    Ok(Json(Counted { report: report(&figures), whole_since: reader.stopped_at() }))
}

/// Oldest first. When older conversations were left unread, a header says how far back the search went.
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
        let mut reader = Reader::new(list);
        while let Some(conversations) = reader.next(self.call, EXPLAINED_MAX).await? {
            for records in conversations {
                if !self.explain(records).await? {
                    return Ok(());
                }
            }
        }
        let mut older = Reader::new(List { text: self.query.text.clone(), limit: FINDINGS_MAX, ..reader.list });
        while older.list.text.is_some() && older.list.after.is_some() && older.pages < SEARCHED_PAGES_MAX {
            let page = self.call.ask(older.list.clone()).await?;
            for conversation in page.conversations {
                if !self.explain(self.call.console.records(&conversation.id).await?).await? {
                    return Ok(());
                }
            }
            (older.pages, older.list.after) = (older.pages + 1, page.next);
        }
        self.stopped_at = self.stopped_at.max(older.stopped_at());
        Ok(())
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
