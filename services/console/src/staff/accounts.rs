//! Making, listing and removing accounts.

use axum::Json;
use schemars::JsonSchema;
use serde::Deserialize;

use super::directory::{ACCOUNTS, Account, find, place};
use super::values::{self, Stored};
use super::{Member, NAME_CHARS_MAX, folded, sessions};
use crate::access::Role;
use crate::error::{Error, Result};
use crate::intake::{Body, check_line};
use crate::route::{Call, Done};

const PASSWORD_CHARS_MIN: usize = 10;
const PASSWORD_CHARS_MAX: usize = 256;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAccount {
    #[schemars(length(min = 1, max = NAME_CHARS_MAX))]
    name: String,
    role: Role,
    #[schemars(length(min = PASSWORD_CHARS_MIN, max = PASSWORD_CHARS_MAX))]
    password: String,
}

pub async fn list(call: Call) -> Result<Json<Vec<Member>>> {
    let accounts = Stored::<Account>::all(&call.console, ACCOUNTS).await?;
    let mut members: Vec<Member> = accounts.into_iter().map(|account| account.value.member).collect();
    members.sort_by_key(|member| folded(&member.name));
    Ok(Json(members))
}

pub async fn put(call: Call, Body(NewAccount { name, role, password }): Body<NewAccount>) -> Result<Json<Member>> {
    check_line("the name", &name, NAME_CHARS_MAX)?;
    // Such a name could not be written in the path that removes an account.
    if matches!(name.trim(), "links" | "." | "..") {
        return Err(Error::bad_request("that name is reserved. Choose another"));
    }
    if !(PASSWORD_CHARS_MIN..=PASSWORD_CHARS_MAX).contains(&password.chars().count()) {
        let remedy = format!("Use {PASSWORD_CHARS_MIN} to {PASSWORD_CHARS_MAX} characters");
        return Err(Error::bad_request(format!("the password is too short or too long. {remedy}")));
    }
    let (console, member) = (&call.console, Member { name: name.trim().into(), role });
    let account = Account { member: member.clone(), password_hash: console.gate.hash(password).await? };
    let before = find(console, &name).await?;
    let replaced = before.is_some();
    values::put(console, place(&name), before, &account).await?;
    if replaced {
        sessions::end_all(console, &name).await?;
    }
    super::tries::forgive(&call, &name).await?;
    tracing::info!(account = member.name, ?role, by = %call.actor()?, "a staff account was saved");
    Ok(Json(member))
}

/// Also ends what a link gave to someone with no account.
pub async fn remove(call: Call) -> Result<Json<Done>> {
    let (console, name) = (&call.console, call.parameter("name"));
    let account = find(console, name).await?;
    if let Some(account) = &account
        && !account.remove(console).await?
    {
        return Err(Error::refused("someone else changed this account at the same moment. Try again"));
    }
    if !sessions::end_all(console, name).await? && account.is_none() {
        return Err(Error::unknown(format!("there is no account named {name:.64}. Take the name from their list")));
    }
    tracing::info!(account = name, by = %call.actor()?, "a staff account was removed");
    Ok(Json(Done {}))
}
