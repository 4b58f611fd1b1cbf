//! The business's numbers and accounts. Adapters know their ids, and the manifest gives them names.

use axum::Json;
use prusik_conversation::{Channel, Snapshot};
use prusik_messages::{BusinessAccount, List, ListAccounts};
use prusik_workspace::Workspace;

use crate::error::{Error, Result};
use crate::route::Call;

const CONVERSATIONS_READ_MAX: usize = 50;

pub async fn list(call: Call) -> Result<Json<Vec<BusinessAccount>>> {
    Ok(Json(all(&call).await))
}

async fn all(call: &Call) -> Vec<BusinessAccount> {
    let channels = call.console.endpoints.iter().filter(|endpoint| endpoint.capabilities.push);
    futures::future::join_all(channels.map(|endpoint| on(call, endpoint.channel))).await.concat()
}

/// In the order of the adapter's setting. While no adapter answers, those that the manifest names.
pub(super) async fn on(call: &Call, channel: Channel) -> Vec<BusinessAccount> {
    let workspace = call.console.workspace();
    let ids = call.ask(ListAccounts(channel)).await.unwrap_or_else(|_| {
        let named = workspace.iter().flat_map(|workspace| &workspace.accounts);
        named.filter_map(|account| account.ids.get(channel.name()).cloned()).collect()
    });
    let account = |id: String| BusinessAccount { channel, name: name_of(workspace.as_deref(), channel, &id), id };
    ids.into_iter().map(account).collect()
}

fn name_of(workspace: Option<&Workspace>, channel: Channel, id: &str) -> String {
    workspace.map_or(id, |workspace| workspace.account_name(channel.name(), id)).into()
}

/// By today's manifest, so that a conversation from before an account was named shows the name too.
pub(super) fn name(call: &Call, snapshot: &mut Snapshot) {
    let workspace = call.console.workspace();
    snapshot.account = snapshot.account_id.as_ref().map(|id| name_of(workspace.as_deref(), snapshot.channel, id));
}

/// The ids that a filter stands for. An id that is no longer configured still finds its conversations.
pub(super) async fn filtered(call: &Call, wanted: Option<&str>) -> Result<Vec<String>> {
    let Some(wanted) = wanted.map(str::trim).filter(|wanted| !wanted.is_empty()) else { return Ok(Vec::new()) };
    let workspace = call.console.workspace();
    let mut named = workspace.iter().flat_map(|workspace| &workspace.accounts);
    match named.find(|account| account.name.eq_ignore_ascii_case(wanted)) {
        Some(account) => Ok(account.ids.values().cloned().collect()),
        None if is_id(wanted) => Ok(vec![wanted.into()]),
        None => pick(&all(call).await, wanted, "").map(|id| vec![id]),
    }
}

/// The id of the account on this channel that a name or an id stands for.
pub(super) async fn named(call: &Call, channel: Channel, wanted: &str) -> Result<String> {
    match &on(call, channel).await[..] {
        [] if is_id(wanted) => Ok(wanted.into()),
        accounts => pick(accounts, wanted.trim(), &format!(" on {channel}")),
    }
}

fn pick(accounts: &[BusinessAccount], wanted: &str, place: &str) -> Result<String> {
    let found = accounts.iter().find(|account| account.id == wanted || account.name.eq_ignore_ascii_case(wanted));
    found.map(|account| account.id.clone()).ok_or_else(|| {
        let names = Vec::from_iter(accounts.iter().map(|account| account.name.as_str())).join(", ");
        let remedy = if names.is_empty() { "Set the channel up first".into() } else { format!("Give one of {names}") };
        Error::bad_request(format!("there is no account {wanted:.40}{place}. {remedy}"))
    })
}

fn is_id(text: &str) -> bool {
    !text.is_empty() && text.len() <= 64 && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The account that this person last wrote to, or else that last wrote to them, or else the channel's first.
pub(super) async fn usual(call: &Call, channel: Channel, aliases: &[String]) -> Result<Option<String>> {
    let ids = Vec::from_iter(on(call, channel).await.into_iter().map(|account| account.id));
    if ids.len() < 2 {
        return Ok(ids.into_iter().next());
    }
    let (contact, accounts) = (aliases.to_vec(), ids.clone());
    let page = call
        .ask(List { channel: Some(channel), contact, accounts, limit: CONVERSATIONS_READ_MAX, ..List::default() })
        .await?;
    let latest =
        page.conversations.into_iter().min_by_key(|one| one.visitor_messages == 0).and_then(|one| one.account_id);
    Ok(latest.or(ids.into_iter().next()))
}
