//! The language in which each person reads the inbox.

use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::folded;
use super::values::{self, Stored};
use crate::Console;
use crate::access::hash;
use crate::error::Result;
use crate::intake::Body;
use crate::route::{Call, Done};

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Language {
    En,
    Es,
    Pt,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLanguage {
    language: Language,
}

pub async fn choose(call: Call, Body(NewLanguage { language }): Body<NewLanguage>) -> Result<Json<Done>> {
    let name = place(&call.actor()?.name);
    let before = Stored::get(&call.console, &name).await?;
    values::put(&call.console, name, before, &language).await.map(|()| Json(Done {}))
}

pub(super) async fn of(console: &Console, name: &str) -> Result<Option<Language>> {
    Ok(Stored::get(console, &place(name)).await?.map(|stored| stored.value))
}

/// Apart from the account, which someone who came by a link may lack.
fn place(name: &str) -> String {
    format!("language/{}", hash(&folded(name)))
}
