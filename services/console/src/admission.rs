//! Who is calling: the holder of the admin token or of an API token, or someone with a session.

use axum::http::{HeaderMap, Method, StatusCode};
use percent_encoding::percent_decode_str;
use prusik_conversation::Actor;

use crate::Console;
use crate::access::{Caller, Rights, Role, Scope, csrf, hash, header, not_signed_in, session_tokens};
use crate::error::{Error, Result};
use crate::intake::check_line;
use crate::staff::{NAME_CHARS_MAX, sessions, tokens};

pub(crate) async fn admit(console: &Console, method: &Method, headers: &HeaderMap, rights: Rights) -> Result<Caller> {
    // A proxy's own Basic authentication may stand in front of the inbox.
    let bearer = header(headers, "authorization").and_then(|value| value.split_once(' '));
    let caller = match bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
        Some((_, token)) if token.trim().starts_with(tokens::PREFIX) => backend(console, token.trim(), rights).await?,
        Some((_, token)) => administrator(console, token, headers)?,
        None => signed_in(console, method, headers).await?,
    };
    if caller.role < rights.least {
        return Err(rights.least.refusal());
    }
    Ok(caller)
}

async fn backend(console: &Console, token: &str, rights: Rights) -> Result<Caller> {
    let remedy = "the token is wrong, or has been removed. Make another with `prusik tokens add`";
    let token = tokens::find(console, token).await?.ok_or_else(|| Error::new(StatusCode::UNAUTHORIZED, remedy))?;
    if rights.scope != Some(token.scope) {
        let may = match token.scope {
            Scope::Send => "a `send` token can only POST /api/v1/messages",
            Scope::Read => "a `read` token can only GET conversations and reports",
        };
        return Err(Error::new(StatusCode::FORBIDDEN, format!("{may}. Use another token for this")));
    }
    Ok(Caller { actor: Actor { name: token.name, via: "token".into() }, role: Role::Supervisor, session: None })
}

fn administrator(console: &Console, token: &str, headers: &HeaderMap) -> Result<Caller> {
    // The time that comparing hashes takes says nothing about the token.
    if hash(token.trim()) != console.admin_token_hash {
        let remedy = "the admin token is wrong. Set PRUSIK_ADMIN_TOKEN to the one that the console runs with";
        return Err(Error::new(StatusCode::UNAUTHORIZED, remedy));
    }
    let named = |name: &str, default: &str| {
        let text = percent_decode_str(header(headers, name).unwrap_or(default)).decode_utf8_lossy();
        check_line(&format!("the {name} header"), &text, NAME_CHARS_MAX).map(|()| text.trim().to_owned())
    };
    let actor = Actor { name: named("Prusik-Actor", "admin")?, via: named("Prusik-Via", "api")? };
    Ok(Caller { actor, role: Role::Developer, session: None })
}

async fn signed_in(console: &Console, method: &Method, headers: &HeaderMap) -> Result<Caller> {
    let (token, member) = sessions::find_among(console, session_tokens(headers)).await?.ok_or_else(not_signed_in)?;
    if !method.is_safe() && header(headers, "prusik-csrf").map(hash) != Some(hash(&csrf(&token))) {
        let remedy = "the request did not come from this session's inbox. Reload the page, and try again";
        return Err(Error::new(StatusCode::FORBIDDEN, remedy));
    }
    Ok(Caller { actor: Actor { name: member.name, via: "inbox".into() }, role: member.role, session: Some(token) })
}
