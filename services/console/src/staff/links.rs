//! Access by link: making it, listing it and ending it.

use axum::Json;
use prusik_bus::now;
use prusik_conversation::Millis;
use schemars::JsonSchema;
use serde::Serialize;

use super::grants::{self, GRANTS, Grant, LINKS};
use super::values::Stored;
use super::{Member, NAME_CHARS_MAX};
use crate::access::{Role, hash};
use crate::error::{Error, Result};
use crate::intake::{Body, check_line};
use crate::route::{Call, Done};

const LINK_MS: Millis = 30 * 60_000;
const ID_CHARS: usize = 16;

#[derive(Serialize, JsonSchema)]
pub struct Link {
    /// To be opened on the console's origin.
    path: String,
    expires_at: Millis,
}

#[derive(Serialize, JsonSchema)]
pub struct LinkAccess {
    id: String,
    name: String,
    role: Role,
    /// Someone is signed in by it.
    used: bool,
    made_by: Option<String>,
    expires_at: Millis,
}

/// The token follows a `#`, so that it reaches no proxy's log and no link preview spends it.
pub async fn make(call: Call, Body(Member { name, role }): Body<Member>) -> Result<Json<Link>> {
    check_line("the name", &name, NAME_CHARS_MAX)?;
    let (member, by) = (Member { name: name.trim().into(), role }, call.actor()?);
    tracing::info!(account = member.name, ?role, %by, "a sign-in link was made");
    let grant = Grant { member, expires_at: now() + LINK_MS, stamp: None, by: Some(by.name) };
    let token = grants::issue(&call.console, LINKS, &grant).await?;
    Ok(Json(Link { path: format!("/inbox#link={token}"), expires_at: grant.expires_at }))
}

pub async fn list(call: Call) -> Result<Json<Vec<LinkAccess>>> {
    let all = Stored::<Grant>::all(&call.console, GRANTS).await?;
    let open = all.into_iter().filter(|grant| grant.value.stamp.is_none() && grant.value.expires_at > now());
    let mut listed = Vec::from_iter(open.map(|grant| {
        let (id, used, Grant { member, expires_at, by, .. }) =
            (id_of(&grant), !grant.name.starts_with(LINKS), grant.value);
        LinkAccess { id, name: member.name, role: member.role, used, made_by: by, expires_at }
    }));
    listed.sort_by_key(|access| access.expires_at);
    Ok(Json(listed))
}

pub async fn end(call: Call) -> Result<Json<Done>> {
    let id = call.parameter("id");
    if !grants::remove_where(&call.console, |grant| grant.value.stamp.is_none() && id_of(grant) == id).await? {
        return Err(Error::unknown("that link has ended, or has been used since. Look at their list again"));
    }
    tracing::info!(by = %call.actor()?, "access by a link was ended");
    Ok(Json(Done {}))
}

fn id_of(grant: &Stored<Grant>) -> String {
    format!("{:.ID_CHARS$}", hash(&grant.name))
}
