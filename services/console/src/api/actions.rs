//! What staff do to a conversation. Each action answers with the state that it leaves, and one that is sent again with
//! the same `Idempotency-Key` header is done once.

use axum::Json;
use prusik_conversation::{
    ConversationId, Env, MESSAGE_CHARS_MAX, Outcome, PendingApproval, Snapshot, StaffAction, UnknownWrite,
};
use prusik_messages::{Act, List};
use schemars::JsonSchema;
use serde::Deserialize;

use super::conversations::state;
use super::idempotency_key;
use crate::error::{Error, Result};
use crate::intake::{Body, Query};
use crate::route::Call;
use crate::staff::accounts::colleague;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Awaiting {
    #[serde(default)]
    env: Env,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Words {
    /// Markdown.
    #[schemars(length(max = MESSAGE_CHARS_MAX))]
    text: String,
    /// The `Idempotency-Key` header does the same.
    idempotency_key: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settling {
    /// Whether the backend carried the write out.
    ran: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Colleague {
    /// An account's name.
    to: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retrying {
    /// One of the state's `retryable`.
    message: u32,
}

pub async fn assign(call: Call, Body(Colleague { to }): Body<Colleague>) -> Result<Json<Snapshot>> {
    let (id, to) = (call.conversation()?, colleague(&call.console, &to).await?);
    act(&call, id, StaffAction::Assign { to }).await
}

pub async fn retry(call: Call, Body(Retrying { message }): Body<Retrying>) -> Result<Json<Snapshot>> {
    act(&call, call.conversation()?, StaffAction::Retry { message }).await
}

pub async fn takeover(call: Call) -> Result<Json<Snapshot>> {
    act(&call, call.conversation()?, StaffAction::Takeover).await
}

pub async fn release(call: Call) -> Result<Json<Snapshot>> {
    act(&call, call.conversation()?, StaffAction::Release).await
}

pub async fn close(call: Call) -> Result<Json<Snapshot>> {
    act(&call, call.conversation()?, StaffAction::Close).await
}

pub async fn dismiss(call: Call) -> Result<Json<Snapshot>> {
    act(&call, call.conversation()?, StaffAction::Dismiss).await
}

pub async fn reply(call: Call, Body(Words { text, idempotency_key }): Body<Words>) -> Result<Json<Snapshot>> {
    act_once(&call, call.conversation()?, StaffAction::Reply { text }, idempotency_key).await
}

pub async fn note(call: Call, Body(Words { text, idempotency_key }): Body<Words>) -> Result<Json<Snapshot>> {
    act_once(&call, call.conversation()?, StaffAction::Note { text }, idempotency_key).await
}

pub async fn approve(call: Call) -> Result<Json<Snapshot>> {
    settle(&call, |approval| StaffAction::Approve { approval }).await
}

pub async fn deny(call: Call) -> Result<Json<Snapshot>> {
    settle(&call, |approval| StaffAction::Deny { approval }).await
}

/// The soonest to expire comes first.
pub async fn approvals(call: Call, Query(Awaiting { env }): Query<Awaiting>) -> Result<Json<Vec<PendingApproval>>> {
    let holding = call.list_all(List { env, approvals: true, ..List::default() }).await?;
    let mut pending: Vec<_> = holding.into_iter().flat_map(|conversation| conversation.approvals).collect();
    pending.sort_by_key(|approval| approval.expires_at);
    Ok(Json(pending))
}

/// The oldest comes first.
pub async fn writes(call: Call, Query(Awaiting { env }): Query<Awaiting>) -> Result<Json<Vec<UnknownWrite>>> {
    let holding = call.list_all(List { env, needs_person: true, error: true, ..List::default() }).await?;
    let mut writes: Vec<_> = holding.into_iter().flat_map(|conversation| conversation.unknown_writes).collect();
    writes.sort_by_key(|write| write.at);
    Ok(Json(writes))
}

pub async fn settle_write(call: Call, Body(Settling { ran }): Body<Settling>) -> Result<Json<Snapshot>> {
    let write = call.parameter("id");
    let unknown = || Error::unknown(format!("there is no write {write:.60}. See `prusik writes`"));
    act(&call, ConversationId::owning(write).ok_or_else(unknown)?, StaffAction::Settle { write: write.into(), ran })
        .await
}

async fn settle(call: &Call, action: fn(String) -> StaffAction) -> Result<Json<Snapshot>> {
    let approval = call.parameter("id");
    let unknown = || Error::unknown(format!("there is no approval {approval:.60}. See `prusik approvals`"));
    act(call, ConversationId::owning(approval).ok_or_else(unknown)?, action(approval.into())).await
}

async fn act(call: &Call, id: ConversationId, action: StaffAction) -> Result<Json<Snapshot>> {
    act_once(call, id, action, None).await
}

async fn act_once(call: &Call, id: ConversationId, action: StaffAction, key: Option<String>) -> Result<Json<Snapshot>> {
    let key = idempotency_key(call, key)?;
    perform(call, Act { conversation: id, by: call.actor()?, action, key, file: None }).await
}

pub(super) async fn perform(call: &Call, act: Act) -> Result<Json<Snapshot>> {
    let id = act.conversation.clone();
    match call.ask(act).await? {
        None => Err(Error::no_conversation(id.as_str())),
        Some(Outcome::Refused { reason }) => Err(Error::refused(reason)),
        Some(_) => state(call, &id).await,
    }
}
