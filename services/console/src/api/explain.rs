//! From a complaint to the decisions behind it, across conversations.

use std::collections::BTreeSet;

use axum::Json;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use prusik_conversation::{ConversationId, Env, Millis, Record};
use prusik_messages::{Candidates, FindContacts, List, ListCandidates, ReadRecords};
use prusik_replay::{AROUND_MS, Clues, Finding};
use schemars::JsonSchema;
use serde::Deserialize;

use super::conversations::searched;
use super::searched_names;
use crate::error::{Result, require_whole};
use crate::intake::Query;
use crate::route::{Call, WithHeaders, conversation_id};

/// No further conversation is read once there are this many of a kind: routine, or not.
const FINDINGS_MAX: usize = 200;
const SEARCHED_SINCE: HeaderName = HeaderName::from_static("prusik-searched-since");
const UNKNOWN_CONTACT: HeaderName = HeaderName::from_static("prusik-unknown-contact");

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Complaint {
    /// Any of the others, in one line. What stands in double quotes is text.
    report: Option<String>,
    conversation: Option<String>,
    /// A contact's id, a phone number or an Instagram id.
    contact: Option<String>,
    /// Finds what happened within ten minutes of this time.
    around: Option<Millis>,
    /// Some text, a URL, or the id of a conversation, an approval, a call or a trace.
    text: Option<String>,
}

/// Oldest first. Headers say how far back a search went that was cut short, and that no contact has a reported number.
pub async fn explain(call: Call, Query(complaint): Query<Complaint>) -> Result<WithHeaders<Vec<Finding>>> {
    let report = searched(complaint.report)?.unwrap_or_default();
    let mut clues = Clues::of_line(&report, prusik_bus::now(), &call.console.zone());
    let (mut headers, mut contact) = (HeaderMap::new(), searched_names(&call, complaint.contact.as_deref())?);
    if let Some(typed) = clues.contact {
        let names = searched_names(&call, Some(&typed)).unwrap_or_default();
        if call.ask(FindContacts(names.clone())).await?.is_empty() {
            // It may be an order's number.
            clues.words.push(typed);
            headers.insert(UNKNOWN_CONTACT, HeaderValue::from_static("true"));
        } else {
            contact = names;
        }
    }
    let text = searched(complaint.text.or(Some(clues.words.join(" "))))?.map(|text| text.trim().to_owned());
    let named = complaint.conversation.as_deref().map(conversation_id).transpose()?.or(clues.conversation);
    let named = named.or_else(|| ConversationId::owning(text.as_deref()?));
    let text = text.filter(|text| ConversationId::parse(text).is_none());
    let query = prusik_replay::Query { around: complaint.around.or(clues.around), text };
    if let Some(id) = named {
        let findings = call.console.replayed(&id, move |replay| Ok(replay.explain(&query))).await?;
        return Ok((headers, Json(findings)).into());
    }
    // A contact's conversation that has been stuck since long before also explains a silence at that time.
    let since = query.around.filter(|_| contact.is_empty()).map(|around| around.saturating_sub(AROUND_MS));
    let until = query.around.map(|around| around.saturating_add(AROUND_MS));
    let (mut findings, mut stopped_at) = (Vec::new(), None);
    // Trouble is looked for by itself, so that what went well cannot crowd it out.
    for troubled in [true, false].into_iter().filter(|troubled| *troubled || query != prusik_replay::Query::default()) {
        let mut search = Search { call: &call, query: &query, troubled, findings: Vec::new(), stopped_at };
        for env in [Env::Live, Env::Preview] {
            search.through(List { env, contact: contact.clone(), since, until, ..List::default() }).await?;
        }
        stopped_at = search.stopped_at;
        findings.extend(search.findings);
    }
    // A conversation can be read twice.
    let mut seen = BTreeSet::new();
    findings
        .retain(|found| seen.insert((found.conversation.clone(), found.seq, found.rule.clone(), found.text.clone())));
    findings.sort_by_key(|finding| (finding.at, finding.seq));
    headers.extend(stopped_at.map(|at| (SEARCHED_SINCE, at.into())));
    Ok((headers, Json(findings)).into())
}

struct Search<'a> {
    call: &'a Call,
    query: &'a prusik_replay::Query,
    /// It keeps only what is not routine.
    troubled: bool,
    findings: Vec<Finding>,
    stopped_at: Option<Millis>,
}

impl Search<'_> {
    async fn through(&mut self, list: List) -> Result<()> {
        let list = List { text: self.query.text.clone(), limit: FINDINGS_MAX, ..list };
        let mut request = ListCandidates { list, troubled: self.troubled };
        loop {
            let Candidates { conversations, next, lacking } = self.call.ask(request.clone()).await?;
            require_whole(&lacking)?;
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
            Ok(findings) => {
                self.findings.extend(findings.into_iter().filter(|found| !(self.troubled && found.routine)))
            }
            Err(error) if error.is_refusal() => tracing::warn!(?error, "a conversation was left out of an explanation"),
            Err(error) => return Err(error),
        }
        Ok(true)
    }
}
