//! Reading conversations.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use prusik_conversation::{AllowedUrl, ConversationId, Env, Handoff, Markup, Millis, Rating, Recording, Snapshot};
use prusik_messages::{ConversationView, List, Page, ReadConversation};
use prusik_projections::{Item, Paging, Thread, ThreadPage};
use prusik_replay::{Report, Request};
use prusik_workspace::Workspace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{accounts, flag, searched_names};
use crate::error::{Error, Result};
use crate::intake::Query;
use crate::route::Call;

const LIMIT_DEFAULT: usize = 50;
const LIMIT_MAX: usize = 500;
const TEXT_CHARS_MAX: usize = 1000;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    env: Env,
    /// A channel's name, such as `whatsapp`.
    channel: Option<String>,
    /// An account's name or id.
    account: Option<String>,
    rating: Option<Rating>,
    /// A contact's id, a phone number or an Instagram id.
    contact: Option<String>,
    handoff: Option<Handoff>,
    /// A person was asked for and none has come.
    #[serde(deserialize_with = "flag")]
    unanswered: bool,
    /// A visitor is left without an answer, or was told that the team knows.
    #[serde(deserialize_with = "flag")]
    needs_person: bool,
    #[serde(deserialize_with = "flag")]
    approvals: bool,
    #[serde(deserialize_with = "flag")]
    blocked: bool,
    #[serde(deserialize_with = "flag")]
    error: bool,
    /// Who has taken it over.
    owner: Option<String>,
    /// Active at this time or later.
    since: Option<Millis>,
    /// Opened at this time or earlier.
    until: Option<Millis>,
    /// Words that were written, the visitor's name or the end of their phone number, in any order.
    text: Option<String>,
    /// The `next` of the page before.
    after: Option<String>,
    /// 50 by default, and at most 500.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct At {
    /// An event's number; the last by default.
    at: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Parts {
    /// Leave out the workspace versions, which can be large and are shared by many conversations.
    #[serde(default)]
    records_only: bool,
}

/// With neither, the whole thread.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Earlier {
    /// The `earlier` of the page after.
    before: Option<u64>,
    /// Gives only the latest entries, at most 500, and leaves the state's `allowed_urls` empty.
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct ShownThread {
    #[serde(flatten)]
    thread: Thread,
    state: Snapshot,
    /// Each reply as it was sent, in HTML that is safe to put in a page, by its entry's `seq`.
    html: BTreeMap<u64, String>,
    /// The `before` that gives the page before this one, if there is one.
    earlier: Option<u64>,
    /// The text of each entry on an earlier page that one of these quotes, by its `seq`.
    quoted: BTreeMap<u64, String>,
    /// Of the conversation's tokens, if prices are set.
    cost: Option<f64>,
}

pub async fn list(call: Call, Query(filter): Query<Filter>) -> Result<Json<Page>> {
    let Filter { env, channel, handoff, unanswered, approvals, blocked, error, owner, since, until, after, .. } =
        filter;
    let channel =
        channel.map(|name| call.console.endpoints.named(&name).map(|endpoint| endpoint.channel)).transpose()?;
    let limit = page_size(filter.limit.unwrap_or(LIMIT_DEFAULT))?;
    let is_cursor = |after: &str| {
        after
            .split_once('-')
            .is_some_and(|(at, id)| at.parse::<Millis>().is_ok() && ConversationId::parse(id).is_some())
    };
    if !after.as_deref().is_none_or(is_cursor) {
        return Err(Error::bad_request("`after` is not a place in a list. Give the `next` of the page before"));
    }
    let (contact, text) = (searched_names(&call, filter.contact.as_deref())?, searched(filter.text)?);
    let list = List {
        env,
        channel,
        accounts: accounts::filtered(&call, filter.account.as_deref()).await?,
        rating: filter.rating,
        contact,
        handoff,
        unanswered,
        needs_person: filter.needs_person,
        approvals,
        blocked,
        error,
        owner,
        since,
        until,
        text,
        after,
        limit,
    };
    let mut page = call.ask(list).await?;
    page.conversations.iter_mut().for_each(|snapshot| accounts::name(&call, snapshot));
    Ok(Json(page))
}

pub(super) fn searched(text: Option<String>) -> Result<Option<String>> {
    if text.as_ref().is_some_and(|text| text.chars().nth(TEXT_CHARS_MAX).is_some()) {
        return Err(Error::bad_request(format!("`text` is over {TEXT_CHARS_MAX} characters. Search for a part of it")));
    }
    Ok(text.filter(|text| !text.trim().is_empty()))
}

pub async fn snapshot(call: Call, (): ()) -> Result<Json<Snapshot>> {
    state(&call, &call.conversation()?).await
}

pub(super) async fn state(call: &Call, id: &ConversationId) -> Result<Json<Snapshot>> {
    Ok(Json(read(call, id, None).await?.0.state))
}

pub async fn thread(call: Call, Query(Earlier { before, limit }): Query<Earlier>) -> Result<Json<ShownThread>> {
    let paging = Paging { before, limit: limit.map(page_size).transpose()? };
    let (view, workspace) = read(&call, &call.conversation()?, Some(paging)).await?;
    let cost = call.console.prices.as_ref().map(|prices| prices.of(view.state.tokens));
    let showing = tokio::task::spawn_blocking(move || shown_thread(view, &workspace, cost));
    Ok(Json(showing.await.map_err(Error::internal)?))
}

/// With the workspace in force, whose URLs it adds to the state.
async fn read(call: &Call, id: &ConversationId, thread: Option<Paging>) -> Result<(ConversationView, Arc<Workspace>)> {
    let view = call.ask(ReadConversation { conversation: id.clone(), thread }).await?;
    let mut view = view.ok_or_else(|| Error::no_conversation(id.as_str()))?;
    accounts::name(call, &mut view.state);
    let workspace = call.console.outline(view.version.clone()).await?;
    if thread.is_none_or(|paging| paging.limit.is_none()) {
        let declared = workspace.allowed_urls.iter();
        let declared = declared.map(|allowed| AllowedUrl { url: allowed.url.clone(), origin: allowed.origin.clone() });
        view.state.allowed_urls.splice(..0, declared);
    }
    Ok((view, workspace))
}

fn shown_thread(
    ConversationView { state, thread, markup, .. }: ConversationView,
    workspace: &Workspace,
    cost: Option<f64>,
) -> ShownThread {
    let ThreadPage { entries, earlier, quoted } = thread.unwrap_or_default();
    let html = entries.iter().filter_map(|entry| match &entry.item {
        Item::Reply { parts, .. } if markup != Markup::Markdown && !parts.is_empty() => {
            Some((entry.seq, prusik_checks::sent_to_html(parts)))
        }
        Item::Reply { text, .. } => Some((entry.seq, prusik_checks::to_html(text))),
        _ => None,
    });
    let (html, timezone) = (html.collect(), workspace.business.timezone.iana_name().unwrap_or("UTC").into());
    let thread = Thread { conversation: state.id.clone(), channel: state.channel, timezone, entries };
    ShownThread { thread, state, html, earlier, quoted, cost }
}

fn page_size(limit: usize) -> Result<usize> {
    if limit == 0 {
        return Err(Error::bad_request(format!("`limit` is 0. Give 1 to {LIMIT_MAX}")));
    }
    Ok(limit.min(LIMIT_MAX))
}

pub async fn recording(call: Call, Query(Parts { records_only }): Query<Parts>) -> Result<Json<Recording>> {
    let (id, console) = (call.conversation()?, &call.console);
    Ok(Json(match records_only {
        true => Recording::of_records_only(console.records(&id).await?),
        false => console.whole_recording(&id).await?,
    }))
}

pub async fn replay(call: Call, Query(At { at }): Query<At>) -> Result<Json<Report>> {
    call.console.replayed(&call.conversation()?, move |replay| replay.report(at)).await.map(Json)
}

pub async fn prompt(call: Call, Query(At { at }): Query<At>) -> Result<Json<Request>> {
    let recording = call.console.whole_recording(&call.conversation()?).await?;
    call.console.replayed_as(recording, move |replay| replay.request(at)).await.map(Json)
}

pub async fn export(call: Call, (): ()) -> Result<Response> {
    let id = call.conversation()?;
    let lines =
        call.console.replayed_as(call.console.whole_recording(&id).await?, |replay| Ok(replay.export())).await?;
    let download = format!("attachment; filename=\"{id}.jsonl\"");
    Ok(([(header::CONTENT_TYPE, "application/jsonl"), (header::CONTENT_DISPOSITION, &download)], lines).into_response())
}
