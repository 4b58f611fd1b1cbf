//! Sessions, and the links that can become one. Only the hashes of their tokens are kept.

use prusik_bus::now;
use prusik_conversation::Millis;
use serde::{Deserialize, Serialize};

use super::values::{self, Stored};
use super::{Member, random_bytes};
use crate::Console;
use crate::access::hash;
use crate::error::Result;

pub(super) const GRANTS: &str = "grant/";
pub(super) const SESSIONS: &str = "grant/session/";
pub(super) const LINKS: &str = "grant/link/";

#[derive(Serialize, Deserialize)]
pub(super) struct Grant {
    pub member: Member,
    pub expires_at: Millis,
    /// A digest of the account's password hash, so that a sign-in which races a change of password ends too. A link
    /// and its session have none.
    pub stamp: Option<String>,
    /// Who made the link.
    #[serde(default)]
    pub by: Option<String>,
}

pub(super) async fn issue(console: &Console, kind: &str, grant: &Grant) -> Result<String> {
    remove_where(console, |grant| grant.value.expires_at <= now()).await?;
    let token = hex::encode(random_bytes()?);
    values::put(console, format!("{kind}{}", hash(&token)), None, grant).await?;
    Ok(token)
}

pub(super) async fn find(console: &Console, kind: &str, token: &str) -> Result<Option<Stored<Grant>>> {
    let grant = Stored::<Grant>::get(console, &format!("{kind}{}", hash(token))).await?;
    Ok(grant.filter(|grant| grant.value.expires_at > now()))
}

/// Says whether there was any.
pub(super) async fn remove_where(console: &Console, ends: impl Fn(&Stored<Grant>) -> bool) -> Result<bool> {
    let mut any = false;
    for grant in Stored::<Grant>::all(console, GRANTS).await? {
        any |= ends(&grant) && grant.remove(console).await?;
    }
    Ok(any)
}
