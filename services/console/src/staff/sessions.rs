//! Signing in and out. Only the hashes of sessions' and links' tokens are kept.

use axum::Json;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header::SET_COOKIE};
use prusik_bus::now;
use prusik_conversation::{Channel, Millis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{self, Stored};
use super::{Member, NAME_CHARS_MAX, directory, folded, random_bytes};
use crate::Console;
use crate::access::{Role, SESSION_COOKIE, csrf, hash, header};
use crate::error::{Error, Result};
use crate::intake::{Body, check_line};
use crate::route::{Call, Done, WithHeaders};

const GRANTS: &str = "grant/";
const SESSIONS: &str = "grant/session/";
const LINKS: &str = "grant/link/";
/// Longer than a shift, and over by the next morning's.
const SESSION_MS: Millis = 14 * 3_600_000;
const LINK_MS: Millis = 30 * 60_000;

/// A session, or a link that can become one.
#[derive(Serialize, Deserialize)]
struct Grant {
    member: Member,
    expires_at: Millis,
    /// A digest of the account's password hash, so that a sign-in which races a change of password ends too.
    stamp: Option<String>,
}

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
    business: String,
    agent: String,
    timezone: String,
    /// Every channel that a conversation can be on.
    channels: Vec<Channel>,
}

#[derive(Serialize, JsonSchema)]
pub struct Link {
    /// To be opened on the console's origin.
    path: String,
    expires_at: Millis,
}

pub async fn sign_in(call: Call, Body(credentials): Body<Credentials>) -> Result<WithHeaders<Session>> {
    check_origin(&call.headers)?;
    let (member, stamp) = match credentials {
        Credentials { name: Some(name), password: Some(password), link: None } => {
            by_password(&call, &name, password).await?
        }
        Credentials { name: None, password: None, link: Some(link) } => (by_link(&call.console, &link).await?, None),
        _ => return Err(Error::bad_request("that is no way to sign in. Give `name` and `password`, or `link`")),
    };
    let grant = Grant { member: member.clone(), expires_at: now() + SESSION_MS, stamp };
    let token = issue(&call.console, SESSIONS, &grant).await?;
    tracing::info!(account = member.name, "signed in to the inbox");
    Ok((cookie(&call.headers, &token, SESSION_MS)?, describe(&call.console, member, Some(&token))).into())
}

pub async fn current(call: Call) -> Result<Json<Session>> {
    let caller = call.caller()?;
    Ok(describe(
        &call.console,
        Member { name: caller.actor.name.clone(), role: caller.role },
        caller.session.as_deref(),
    ))
}

pub async fn sign_out(call: Call) -> Result<WithHeaders<Done>> {
    if let Some(token) = &call.caller()?.session
        && let Some(session) = find(&call.console, SESSIONS, token).await?
    {
        session.remove(&call.console).await?;
    }
    Ok((cookie(&call.headers, "", 0)?, Json(Done {})).into())
}

/// The token follows a `#`, so that it reaches no proxy's log and no link preview spends it.
pub async fn link(call: Call, Body(Member { name, role }): Body<Member>) -> Result<Json<Link>> {
    check_line("the name", &name, NAME_CHARS_MAX)?;
    let grant = Grant { member: Member { name: name.trim().into(), role }, expires_at: now() + LINK_MS, stamp: None };
    let token = issue(&call.console, LINKS, &grant).await?;
    tracing::info!(account = grant.member.name, ?role, by = %call.actor()?, "a sign-in link was made");
    Ok(Json(Link { path: format!("/inbox#link={token}"), expires_at: grant.expires_at }))
}

/// Whose session this is, while it lasts.
pub(crate) async fn holder(console: &Console, token: &str) -> Result<Option<Member>> {
    let Some(Stored { value: Grant { member, stamp, .. }, .. }) = find(console, SESSIONS, token).await? else {
        return Ok(None);
    };
    let holds = stamp.is_none()
        || stamp == directory::find(console, &member.name).await?.map(|account| hash(&account.value.password_hash));
    Ok(holds.then_some(member))
}

/// Ends someone's sessions and links, and says whether they had any.
pub(super) async fn end_all(console: &Console, name: &str) -> Result<bool> {
    remove_where(console, |grant| folded(&grant.member.name) == folded(name)).await
}

async fn by_password(call: &Call, name: &str, password: String) -> Result<(Member, Option<String>)> {
    let gate = &call.console.gate;
    super::tries::count_try(call, name).await?;
    let account = directory::find(&call.console, name).await?.map(|account| account.value);
    let right = gate.verify(password, account.as_ref().map(|account| account.password_hash.clone())).await?;
    let wrong = || Error::new(StatusCode::UNAUTHORIZED, "the name or the password is wrong. Try again");
    let account = account.filter(|_| right).ok_or_else(wrong)?;
    super::tries::forgive(call, name).await?;
    Ok((account.member, Some(hash(&account.password_hash))))
}

async fn by_link(console: &Console, token: &str) -> Result<Member> {
    match find(console, LINKS, token).await? {
        Some(link) if link.remove(console).await? => Ok(link.value.member),
        _ => Err(Error::new(StatusCode::UNAUTHORIZED, "this link has been used or has expired. Ask for a new one")),
    }
}

async fn issue(console: &Console, kind: &str, grant: &Grant) -> Result<String> {
    remove_where(console, |grant| grant.expires_at <= now()).await?;
    let token = hex::encode(random_bytes()?);
    values::put(console, format!("{kind}{}", hash(&token)), None, grant).await?;
    Ok(token)
}

async fn find(console: &Console, kind: &str, token: &str) -> Result<Option<Stored<Grant>>> {
    let grant = Stored::<Grant>::get(console, &format!("{kind}{}", hash(token))).await?;
    Ok(grant.filter(|grant| grant.value.expires_at > now()))
}

async fn remove_where(console: &Console, ends: impl Fn(&Grant) -> bool) -> Result<bool> {
    let mut any = false;
    for grant in Stored::<Grant>::all(console, GRANTS).await? {
        any |= ends(&grant.value) && grant.remove(console).await?;
    }
    Ok(any)
}

fn describe(console: &Console, Member { name, role }: Member, token: Option<&str>) -> Json<Session> {
    let names = console.workspace().map(|workspace| (workspace.business.name.clone(), workspace.agent.name.clone()));
    let (business, agent) = names.unwrap_or_default();
    let timezone = console.zone().iana_name().unwrap_or("UTC").into();
    let channels = console.endpoints.channels().collect();
    Json(Session { name, role, csrf: token.map(csrf), business, agent, timezone, channels })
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

fn cookie(request: &HeaderMap, token: &str, life_ms: Millis) -> Result<HeaderMap> {
    let (secure, seconds) = (if is_local(request) { "" } else { "; Secure" }, life_ms / 1000);
    let cookie =
        format!("{SESSION_COOKIE}={token}; Path=/api/v1; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}");
    Ok(HeaderMap::from_iter([(SET_COOKIE, HeaderValue::try_from(cookie).map_err(Error::internal)?)]))
}
