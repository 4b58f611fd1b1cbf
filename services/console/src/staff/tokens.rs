//! API tokens for a business's backends. Only a token's hash is stored.

use axum::Json;
use prusik_conversation::Millis;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{self, Stored};
use super::{NAME_CHARS_MAX, folded, random_bytes};
use crate::Console;
use crate::access::{Scope, hash};
use crate::error::{Error, Result};
use crate::intake::{Body, check_line};
use crate::route::{Call, Done};

const TOKENS: &str = "api-token/";
const TOKENS_MAX: usize = 100;
/// Tells a token from the admin token, and lets a scanner for leaked secrets find one.
pub(crate) const PREFIX: &str = "prusik_token_";

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ApiToken {
    pub name: String,
    pub scope: Scope,
    pub created_at: Millis,
    pub created_by: String,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    #[serde(flatten)]
    about: ApiToken,
    hash: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewApiToken {
    /// Recorded with each thing that the token does.
    #[schemars(length(min = 1, max = NAME_CHARS_MAX))]
    name: String,
    scope: Scope,
}

#[derive(Serialize, JsonSchema)]
pub struct MadeApiToken {
    #[serde(flatten)]
    about: ApiToken,
    /// It is shown only this once.
    token: String,
}

/// A token starts with this, so that finding it reads one value.
fn id(name: &str) -> String {
    format!("{:.16}", hash(&folded(name)))
}

pub async fn list(call: Call) -> Result<Json<Vec<ApiToken>>> {
    let stored = Stored::<Kept>::all(&call.console, TOKENS).await?;
    let mut tokens = Vec::from_iter(stored.into_iter().map(|kept| kept.value.about));
    tokens.sort_by_key(|token| folded(&token.name));
    Ok(Json(tokens))
}

pub async fn add(call: Call, Body(NewApiToken { name, scope }): Body<NewApiToken>) -> Result<Json<MadeApiToken>> {
    check_line("the name", &name, NAME_CHARS_MAX)?;
    let all = Stored::<Kept>::all(&call.console, TOKENS).await?;
    if all.iter().any(|kept| folded(&kept.value.about.name) == folded(&name)) {
        return Err(Error::refused("a token has that name already. Choose another, or remove that one first"));
    }
    if all.len() >= TOKENS_MAX {
        return Err(Error::bad_request(format!("there are {TOKENS_MAX} tokens. Remove one")));
    }
    let token = format!("{PREFIX}{}_{}", id(&name), hex::encode(random_bytes()?));
    let about =
        ApiToken { name: name.trim().into(), scope, created_at: prusik_bus::now(), created_by: call.actor()?.name };
    let kept = Kept { about: about.clone(), hash: hash(&token) };
    values::put(&call.console, format!("{TOKENS}{}", id(&name)), None, &kept).await?;
    Ok(Json(MadeApiToken { about, token }))
}

pub async fn remove(call: Call) -> Result<Json<Done>> {
    match Stored::<Kept>::get(&call.console, &format!("{TOKENS}{}", id(call.parameter("name")))).await? {
        Some(kept) if kept.remove(&call.console).await? => Ok(Json(Done {})),
        _ => Err(Error::unknown("there is no token of that name. See `prusik tokens list`")),
    }
}

/// It is read anew for each request, so one that is removed stops at once, on every console.
pub(crate) async fn find(console: &Console, token: &str) -> Result<Option<ApiToken>> {
    let Some(id) = token.strip_prefix(PREFIX).and_then(|rest| rest.get(..16)) else { return Ok(None) };
    let kept = Stored::<Kept>::get(console, &format!("{TOKENS}{id}")).await?.map(|stored| stored.value);
    Ok(kept.filter(|kept| kept.hash == hash(token)).map(|kept| kept.about))
}
