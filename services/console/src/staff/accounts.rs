//! Making, listing, changing and removing accounts.

use axum::Json;
use axum::http::StatusCode;
use prusik_conversation::{Env, StaffAction};
use prusik_messages::{Act, List};
use schemars::JsonSchema;
use serde::Deserialize;

use super::directory::{ACCOUNTS, Account, find, place};
use super::grants::{self, SESSIONS};
use super::sessions::Session;
use super::values::{self, Stored};
use super::{Member, NAME_CHARS_MAX, folded, sessions};
use crate::Console;
use crate::access::{Role, hash, not_signed_in};
use crate::error::{Error, Result};
use crate::intake::{Body, check_line};
use crate::route::{Call, Done, WithHeaders};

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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPassword {
    /// Someone who signed in by a link needs none.
    current: Option<String>,
    #[schemars(length(min = PASSWORD_CHARS_MIN, max = PASSWORD_CHARS_MAX))]
    password: String,
}

pub async fn list(call: Call) -> Result<Json<Vec<Member>>> {
    members(&call.console).await.map(Json)
}

/// The name as its account spells it.
pub(crate) async fn colleague(console: &Console, name: &str) -> Result<String> {
    let unknown = || Error::unknown(format!("there is no account named {name:.64}. Take the name from their list"));
    Ok(find(console, name).await?.ok_or_else(unknown)?.value.member.name)
}

async fn members(console: &Console) -> Result<Vec<Member>> {
    let accounts = Stored::<Account>::all(console, ACCOUNTS).await?;
    let mut members: Vec<Member> = accounts.into_iter().map(|account| account.value.member).collect();
    members.sort_by_key(|member| folded(&member.name));
    Ok(members)
}

pub async fn put(call: Call, Body(NewAccount { name, role, password }): Body<NewAccount>) -> Result<Json<Member>> {
    check_line("the name", &name, NAME_CHARS_MAX)?;
    // Such a name could not be written in the path that removes an account.
    if matches!(name.trim(), "links" | "." | "..") {
        return Err(Error::bad_request("that name is reserved. Choose another"));
    }
    check_password(&password)?;
    let (console, member) = (&call.console, Member { name: name.trim().into(), role });
    let account = Account { member: member.clone(), password_hash: console.gate.hash(password).await? };
    let before = find(console, &name).await?;
    let former = before.as_ref().map(|before| before.value.clone());
    values::put(console, place(&name), before, &account).await?;
    if let Some(former) = former {
        keep_a_developer(console, &former).await?;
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
    if let Some(account) = &account {
        keep_a_developer(console, &account.value).await?;
    }
    let had_sessions = sessions::end_all(console, name).await?;
    let held_some = vacate(&call, account.as_ref().map_or(name, |account| &account.value.member.name)).await?;
    if !had_sessions && !held_some && account.is_none() {
        return Err(Error::unknown(format!("there is no account named {name:.64}. Take the name from their list")));
    }
    tracing::info!(account = name, by = %call.actor()?, "a staff account was removed");
    Ok(Json(Done {}))
}

/// Every other session of theirs ends.
pub async fn change_password(
    call: Call,
    Body(NewPassword { current, password }): Body<NewPassword>,
) -> Result<WithHeaders<Session>> {
    check_password(&password)?;
    let (console, caller) = (&call.console, call.caller()?);
    let (name, none) =
        (&caller.actor.name, || Error::refused("you have no account, so no password. Ask a developer for one"));
    let session = grants::find(console, SESSIONS, caller.session.as_deref().ok_or_else(none)?).await?;
    let before = find(console, name).await?.ok_or_else(none)?;
    if session.ok_or_else(not_signed_in)?.value.stamp.is_some() {
        // Not 401, which would say that the session has ended.
        let wrong = || Error::new(StatusCode::FORBIDDEN, "your current password is wrong. Try again");
        sessions::by_password(&call, name, current.unwrap_or_default()).await?.ok_or_else(wrong)?;
    }
    let account = Account { member: before.value.member.clone(), password_hash: console.gate.hash(password).await? };
    values::put(console, place(name), Some(before), &account).await?;
    let answer = sessions::begin(&call, account.member, Some(hash(&account.password_hash)), None).await?;
    let stamp = Some(hash(&account.password_hash));
    grants::remove_where(console, |grant| {
        folded(&grant.value.member.name) == folded(name) && grant.value.stamp != stamp
    })
    .await?;
    tracing::info!(account = name, "a password was changed");
    Ok(answer)
}

fn check_password(password: &str) -> Result<()> {
    if !(PASSWORD_CHARS_MIN..=PASSWORD_CHARS_MAX).contains(&password.chars().count()) {
        let remedy = format!("Use {PASSWORD_CHARS_MIN} to {PASSWORD_CHARS_MAX} characters");
        return Err(Error::bad_request(format!("the password is too short or too long. {remedy}")));
    }
    Ok(())
}

/// Undoes a change that left no developer. It looks afterwards, so that two who remove each other at once are both seen.
async fn keep_a_developer(console: &Console, former: &Account) -> Result<()> {
    let name = &former.member.name;
    if former.member.role < Role::Developer || members(console).await?.iter().any(|it| it.role == Role::Developer) {
        return Ok(());
    }
    values::put(console, place(name), find(console, name).await?, former).await?;
    Err(Error::refused(format!("{name} is the last developer. Make another account a developer first")))
}

/// Returns someone's conversations to Waiting, and says whether they had any.
async fn vacate(call: &Call, owner: &str) -> Result<bool> {
    let mut any = false;
    for env in [Env::Live, Env::Preview] {
        for held in call.list_all(List { env, owner: Some(owner.into()), ..List::default() }).await? {
            let action = StaffAction::Vacate { owner: held.owner.unwrap_or_default() };
            call.ask(Act { conversation: held.id, by: call.actor()?, action, key: None, file: None }).await?;
            any = true;
        }
    }
    Ok(any)
}
