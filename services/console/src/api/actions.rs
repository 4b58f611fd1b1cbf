//! What staff do to a conversation. Each action answers with the state that it leaves.

use axum::Json;
use prusik_bus::messages::{Act, List};
use prusik_conversation::{ConversationId, Env, MESSAGE_CHARS_MAX, Outcome, PendingApproval, Snapshot, StaffAction};
use schemars::JsonSchema;
use serde::Deserialize;

use super::conversations::state;
use crate::error::{Error, Result};
use crate::intake::{Body, Query};
use crate::route::Call;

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
}

pub async fn takeover(call: Call, (): ()) -> Result<Json<Snapshot>> {
    act(&call, call.conversation()?, StaffAction::Takeover).await
}

pub async fn release(call: Call, (): ()) -> Result<Json<Snapshot>> {
    act(&call, call.conversation()?, StaffAction::Release).await
}

pub async fn close(call: Call, (): ()) -> Result<Json<Snapshot>> {
    act(&call, call.conversation()?, StaffAction::Close).await
}

pub async fn reply(call: Call, Body(Words { text }): Body<Words>) -> Result<Json<Snapshot>> {
    act(&call, call.conversation()?, StaffAction::Reply { text }).await
}

pub async fn note(call: Call, Body(Words { text }): Body<Words>) -> Result<Json<Snapshot>> {
    act(&call, call.conversation()?, StaffAction::Note { text }).await
}

pub async fn approve(call: Call, (): ()) -> Result<Json<Snapshot>> {
    settle(&call, |approval| StaffAction::Approve { approval }).await
}

pub async fn deny(call: Call, (): ()) -> Result<Json<Snapshot>> {
    settle(&call, |approval| StaffAction::Deny { approval }).await
}

/// The soonest to expire comes first.
pub async fn approvals(call: Call, Query(Awaiting { env }): Query<Awaiting>) -> Result<Json<Vec<PendingApproval>>> {
    let (mut pending, mut after) = (Vec::new(), None);
    loop {
        let page = call.ask(List { env, approvals: true, after, limit: usize::MAX, ..List::default() }).await?;
        pending.extend(page.conversations.into_iter().flat_map(|conversation| conversation.approvals));
        after = page.next;
        if after.is_none() {
            break;
        }
    }
    pending.sort_by_key(|approval| approval.expires_at);
    Ok(Json(pending))
}

async fn settle(call: &Call, action: fn(String) -> StaffAction) -> Result<Json<Snapshot>> {
    let approval = call.parameter("id");
    let unknown = || Error::unknown(format!("there is no approval {approval:.60}. See `prusik approvals`"));
    act(call, ConversationId::owning(approval).ok_or_else(unknown)?, action(approval.into())).await
}

async fn act(call: &Call, id: ConversationId, action: StaffAction) -> Result<Json<Snapshot>> {
    match call.ask(Act { conversation: id.clone(), by: call.actor()?, action }).await? {
        None => Err(Error::no_conversation(id.as_str())),
        Some(Outcome::Refused { reason }) => Err(Error::refused(reason)),
        Some(_) => state(call, &id).await,
    }
}
