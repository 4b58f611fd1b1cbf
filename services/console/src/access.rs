//! Roles, callers, and the digests that prove who they are.

use axum::http::{HeaderMap, StatusCode};
use prusik_conversation::Actor;
use ring::digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Error;

/// Each session's cookie adds a suffix of its own, since browsers share cookies between the ports of a host.
pub(crate) const SESSION_COOKIE: &str = "prusik_session";

/// Each role may do all that the one before it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    /// Answers visitors, and decides nothing else.
    Agent,
    Supervisor,
    Developer,
}

/// What an API token may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scope {
    /// Write to a visitor, and read nothing.
    Send,
    /// Read what a supervisor can, and change nothing.
    Read,
}

/// Who may call a route.
#[derive(Clone, Copy)]
pub(crate) struct Rights {
    pub least: Role,
    /// Tokens of this scope too.
    pub scope: Option<Scope>,
}

impl Rights {
    pub fn of(method: &str, path: &str, least: Role) -> Self {
        // These belong to a person, or to a session that ends.
        let is_personal =
            ["/api/v1/session", "/api/v1/preview/", "/api/v1/events"].iter().any(|it| path.starts_with(it));
        let scope = match (method, path) {
            ("POST", "/api/v1/messages") => Some(Scope::Send),
            ("GET", _) if least <= Role::Supervisor && !is_personal => Some(Scope::Read),
            _ => None,
        };
        Self { least, scope }
    }
}

#[derive(Clone)]
pub(crate) struct Caller {
    pub actor: Actor,
    pub role: Role,
    /// The cookie's token, unless they used a bearer token.
    pub session: Option<String>,
}

pub(crate) fn not_signed_in() -> Error {
    let remedy = "you are not signed in. Sign in at /inbox, or send `Authorization: Bearer` with the admin token";
    Error::new(StatusCode::UNAUTHORIZED, remedy)
}

/// Proves that a request comes from a page that could read the session, which another site cannot.
pub(crate) fn csrf(session: &str) -> String {
    hash(&format!("csrf {session}"))
}

pub(crate) fn hash(text: &str) -> String {
    hex::encode(digest::digest(&digest::SHA256, text.as_bytes()))
}

pub(crate) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    str::from_utf8(headers.get(name)?.as_bytes()).ok()
}

/// The tokens in a request's session cookies, the newest first. Some can be another inbox's.
pub(crate) fn session_tokens(headers: &HeaderMap) -> Vec<String> {
    const TRIED_MAX: usize = 8;
    let lines = Vec::from_iter(headers.get_all("cookie").iter().map(|line| String::from_utf8_lossy(line.as_bytes())));
    let token = |cookie: &str| Some(cookie.trim().strip_prefix(SESSION_COOKIE)?.split_once('=')?.1.to_owned());
    lines.join(";").rsplit(';').filter_map(token).take(TRIED_MAX).collect()
}

impl Role {
    pub fn refusal(self) -> Error {
        let name = if self == Self::Developer { "developer" } else { "supervisor" };
        Error::new(StatusCode::FORBIDDEN, format!("this needs the {name} role. Ask a {name}"))
    }
}
