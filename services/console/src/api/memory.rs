//! What the agent keeps about a person.

use axum::Json;
use prusik_conversation::Fact;
use prusik_messages::{ChangeFact, KeptFact, ReadMemory};
use prusik_workspace::limits::FACT_CHARS_MAX;
use schemars::JsonSchema;
use serde::Deserialize;

use super::data::{contact, no_contact};
use crate::error::{Error, Result};
use crate::intake::Body;
use crate::route::Call;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Correction {
    text: String,
}

pub async fn read(call: Call) -> Result<Json<Vec<KeptFact>>> {
    call.ask(ReadMemory(contact(&call).await?.ok_or_else(no_contact)?)).await.map(Json)
}

pub async fn correct(call: Call, Body(Correction { text }): Body<Correction>) -> Result<Json<Vec<KeptFact>>> {
    let text = Fact::tidy(&text);
    if text.is_empty() || text.chars().nth(FACT_CHARS_MAX).is_some() {
        return Err(Error::bad_request(format!("the fact cannot be kept. Write 1 to {FACT_CHARS_MAX} characters")));
    }
    change(&call, Some(text)).await
}

pub async fn delete(call: Call) -> Result<Json<Vec<KeptFact>>> {
    change(&call, None).await
}

async fn change(call: &Call, text: Option<String>) -> Result<Json<Vec<KeptFact>>> {
    let (contact, id) = (contact(call).await?.ok_or_else(no_contact)?, call.parameter("id").into());
    let kept = call.ask(ChangeFact { contact, id, text, by: call.actor()? }).await?;
    let gone = || Error::unknown("there is no such fact. It may have been corrected or deleted, so read them again");
    kept.map(Json).ok_or_else(gone)
}
