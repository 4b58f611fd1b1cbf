//! Signing in and out.

use axum::Json;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header::SET_COOKIE};
use prusik_bus::now;
use prusik_conversation::{Channel, Millis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::grants::{self, Grant, LINKS, SESSIONS};
use super::language::{self, Language};
use super::values::Stored;
use super::{Member, directory, folded};
use crate::Console;
use crate::access::{Role, SESSION_COOKIE, csrf, hash, header, session_tokens};
use crate::error::{Error, Result};
use crate::intake::Body;
use crate::route::{Call, Done, WithHeaders};

/// Longer than a shift, and over by the next morning's.
const SESSION_MS: Millis = 14 * 3_600_000;

/// Either `name` and `password`, or `link`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Credentials {
    name: Option<String>,
    password: Option<String>,
    /// What follows `#link=` in a sign-in link.
    link: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Session {
    name: String,
    role: Role,
    /// For the `Prusik-Csrf` header. The admin token needs none.
    csrf: Option<String>,
    by_password: bool,
    /// The one that they chose for the inbox.
    language: Option<Language>,
    business: String,
    agent: String,
    timezone: String,
    /// Every channel that a conversation can be on.
    channels: Vec<Channel>,
    /// Of costs, if prices are set.
    currency: Option<String>,
}

pub async fn sign_in(call: Call, Body(credentials): Body<Credentials>) -> Result<WithHeaders<Session>> {
    check_origin(&call.headers)?;
    match credentials {
        Credentials { name: Some(name), password: Some(password), link: None } => {
            let wrong = || Error::new(StatusCode::UNAUTHORIZED, "the name or the password is wrong. Try again");
            let account = by_password(&call, &name, password).await?.ok_or_else(wrong)?;
            begin(&call, account.member, Some(hash(&account.password_hash)), None).await
        }
        Credentials { name: None, password: None, link: Some(link) } => {
            let Grant { member, by, .. } = by_link(&call.console, &link).await?;
            begin(&call, member, None, by).await
        }
        _ => Err(Error::bad_request("that is no way to sign in. Give `name` and `password`, or `link`")),
    }
}

/// It takes the place of the session that the browser had.
pub(super) async fn begin(
    call: &Call,
    member: Member,
    stamp: Option<String>,
    by: Option<String>,
) -> Result<WithHeaders<Session>> {
    let mut headers = end_own(call).await?;
    let grant = Grant { member: member.clone(), expires_at: now() + SESSION_MS, stamp, by };
    let token = grants::issue(&call.console, SESSIONS, &grant).await?;
    headers.append(SET_COOKIE, cookie(&call.headers, &token, SESSION_MS)?);
    tracing::info!(account = member.name, "signed in to the inbox");
    Ok((headers, describe(&call.console, member, Some(&token)).await?).into())
}

pub async fn current(call: Call) -> Result<Json<Session>> {
    let caller = call.caller()?;
    describe(&call.console, Member { name: caller.actor.name.clone(), role: caller.role }, caller.session.as_deref())
        .await
}

pub async fn sign_out(call: Call) -> Result<WithHeaders<Done>> {
    Ok((end_own(&call).await?, Json(Done {})).into())
}

/// Ends the browser's sessions with this inbox, and gives the headers that drop their cookies.
async fn end_own(call: &Call) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for token in session_tokens(&call.headers) {
        if let Some(session) = grants::find(&call.console, SESSIONS, &token).await? {
            session.remove(&call.console).await?;
            headers.append(SET_COOKIE, cookie(&call.headers, &token, 0)?);
        }
    }
    Ok(headers)
}

/// The first of these tokens that is a session here, and whose.
pub(crate) async fn find_among(console: &Console, tokens: Vec<String>) -> Result<Option<(String, Member)>> {
    for token in tokens {
        if let Some(member) = holder(console, &token).await? {
            return Ok(Some((token, member)));
        }
    }
    Ok(None)
}

/// Whose session this is, while it lasts.
pub(crate) async fn holder(console: &Console, token: &str) -> Result<Option<Member>> {
    let Some(Stored { value: Grant { member, stamp, .. }, .. }) = grants::find(console, SESSIONS, token).await? else {
        return Ok(None);
    };
    let holds = stamp.is_none()
        || stamp == directory::find(console, &member.name).await?.map(|account| hash(&account.value.password_hash));
    Ok(holds.then_some(member))
}

/// Ends someone's sessions and links, and says whether they had any.
pub(super) async fn end_all(console: &Console, name: &str) -> Result<bool> {
    grants::remove_where(console, |grant| folded(&grant.value.member.name) == folded(name)).await
}

pub(super) async fn by_password(call: &Call, name: &str, password: String) -> Result<Option<directory::Account>> {
    let gate = &call.console.gate;
    super::tries::count_try(call, name).await?;
    let account = directory::find(&call.console, name).await?.map(|account| account.value);
    let right = gate.verify(password, account.as_ref().map(|account| account.password_hash.clone())).await?;
    if right {
        super::tries::forgive(call, name).await?;
    }
    Ok(account.filter(|_| right))
}

async fn by_link(console: &Console, token: &str) -> Result<Grant> {
    match grants::find(console, LINKS, token).await? {
        Some(link) if link.remove(console).await? => Ok(link.value),
        _ => Err(Error::new(StatusCode::UNAUTHORIZED, "this link has been used or has expired. Ask for a new one")),
    }
}

async fn describe(console: &Console, Member { name, role }: Member, token: Option<&str>) -> Result<Json<Session>> {
    let names = console.workspace().map(|workspace| (workspace.business.name.clone(), workspace.agent.name.clone()));
    let (business, agent) = names.unwrap_or_default();
    let timezone = console.zone().iana_name().unwrap_or("UTC").into();
    let channels = console.endpoints.channels().collect();
    let (language, currency) =
        (language::of(console, &name).await?, console.prices.as_ref().map(|it| it.currency.clone()));
    let by_password = match token {
        Some(token) => grants::find(console, SESSIONS, token).await?.is_some_and(|grant| grant.value.stamp.is_some()),
        None => false,
    };
    Ok(Json(Session {
        name,
        role,
        csrf: token.map(csrf),
        by_password,
        language,
        business,
        agent,
        timezone,
        channels,
        currency,
    }))
}

/// Another site must not sign a browser in, and a browser would drop a secure cookie from plain HTTP without a word.
fn check_origin(headers: &HeaderMap) -> Result<()> {
    let Some(origin) = header(headers, "origin") else { return Ok(()) };
    // The browser's own word holds even where a proxy rewrites Host.
    let own = header(headers, "sec-fetch-site") == Some("same-origin")
        || origin.split_once("://").is_some_and(|(_, host)| Some(host) == header(headers, "host"));
    let remedy = if origin.starts_with("http://") && !is_local(headers) {
        "signing in needs HTTPS. Put the console behind a proxy with TLS, or reach it as localhost through a tunnel"
    } else if !own {
        "another site cannot sign you in. Open /inbox"
    } else {
        return Ok(());
    };
    Err(Error::new(StatusCode::FORBIDDEN, remedy))
}

/// Plain HTTP on the browser's own machine, where Safari would not keep a secure cookie.
fn is_local(headers: &HeaderMap) -> bool {
    let origin = header(headers, "origin").and_then(|origin| origin.parse::<Uri>().ok()).unwrap_or_default();
    origin.scheme_str() == Some("http") && matches!(origin.host(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

/// With no life, it drops the cookie.
fn cookie(request: &HeaderMap, token: &str, life_ms: Millis) -> Result<HeaderValue> {
    let (secure, seconds) = (if is_local(request) { "" } else { "; Secure" }, life_ms / 1000);
    let (suffix, value) = (hash(&format!("cookie {token}")), if life_ms > 0 { token } else { "" });
    let attributes = format!("Path=/api/v1; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}");
    HeaderValue::try_from(format!("{SESSION_COOKIE}_{suffix:.8}={value}; {attributes}")).map_err(Error::internal)
}
