//! Who is calling: the holder of the admin token, or someone with a session.

use axum::http::{HeaderMap, Method, StatusCode};
use percent_encoding::percent_decode_str;
use prusik_conversation::Actor;

use crate::Console;
use crate::access::{Caller, Role, SESSION_COOKIE, csrf, hash, header, not_signed_in};
use crate::error::{Error, Result};
use crate::intake::check_line;
use crate::staff::{NAME_CHARS_MAX, sessions};

pub(crate) async fn admit(console: &Console, method: &Method, headers: &HeaderMap, least: Role) -> Result<Caller> {
    // A proxy's own Basic authentication may stand in front of the inbox.
    let bearer = header(headers, "authorization").and_then(|value| value.split_once(' '));
    let caller = match bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
        Some((_, token)) => administrator(console, token, headers)?,
        None => signed_in(console, method, headers).await?,
    };
    if caller.role < least {
        return Err(Error::new(StatusCode::FORBIDDEN, "this needs the developer role. Ask a developer"));
    }
    Ok(caller)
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
    let lines = headers.get_all("cookie").iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let cookies = lines.collect::<Vec<_>>().join(";");
    let token = cookies.split(';').find_map(|cookie| cookie.trim().strip_prefix(SESSION_COOKIE)?.strip_prefix('='));
    let token = token.ok_or_else(not_signed_in)?;
    let member = sessions::holder(console, token).await?.ok_or_else(not_signed_in)?;
    if !method.is_safe() && header(headers, "prusik-csrf").map(hash) != Some(hash(&csrf(token))) {
        let remedy = "the request did not come from this session's inbox. Reload the page, and try again";
        return Err(Error::new(StatusCode::FORBIDDEN, remedy));
    }
    Ok(Caller {
        actor: Actor { name: member.name, via: "inbox".into() },
        role: member.role,
        session: Some(token.into()),
    })
}
