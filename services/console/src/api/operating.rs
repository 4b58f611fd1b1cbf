//! The tools' secrets and signing key, and webhook items that were skipped.

use axum::Json;
use prusik_messages::{
    ListSecrets, ListSkipped, ReadRotation, RotateSigningKey, Rotated, Rotation, SecretName, SetSecret, Skipped,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::flag;
use crate::error::{Error, Result};
use crate::intake::{Body, Query};
use crate::route::{Call, Done};

const NAME_BYTES_MAX: usize = 128;
const VALUE_BYTES_MAX: usize = 32 * 1024;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSecret {
    value: String,
    /// Sets the value for preview and evals.
    #[serde(default)]
    tests: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Which {
    /// Removes the value for preview and evals.
    #[serde(default, deserialize_with = "flag")]
    tests: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Stored {
    /// It had a value before.
    replaced: bool,
}

pub async fn skipped(call: Call) -> Result<Json<Vec<Skipped>>> {
    call.ask(ListSkipped).await.map(Json)
}

pub async fn secrets(call: Call) -> Result<Json<Vec<SecretName>>> {
    call.ask(ListSecrets).await.map(Json)
}

pub async fn set_secret(call: Call, Body(NewSecret { value, tests }): Body<NewSecret>) -> Result<Json<Stored>> {
    let name = name(&call)?;
    if !(1..=VALUE_BYTES_MAX).contains(&value.len()) {
        return Err(Error::bad_request(format!("the value cannot be stored. Give 1 to {VALUE_BYTES_MAX} bytes")));
    }
    let replaced = call.ask(SetSecret { name: name.clone(), value: Some(value), tests }).await?;
    tracing::info!(secret = name, tests, by = %call.actor()?, "a secret was set");
    Ok(Json(Stored { replaced }))
}

pub async fn remove_secret(call: Call, Query(Which { tests }): Query<Which>) -> Result<Json<Done>> {
    let name = name(&call)?;
    if !call.ask(SetSecret { name: name.clone(), value: None, tests }).await? {
        let kind = if tests { "value for tests" } else { "stored value" };
        return Err(Error::unknown(format!("{name} has no {kind}. See `prusik secrets list`")));
    }
    tracing::info!(secret = name, tests, by = %call.actor()?, "a secret was removed");
    Ok(Json(Done {}))
}

pub async fn rotate_signing_key(call: Call) -> Result<Json<Rotated>> {
    let rotated = call.ask(RotateSigningKey).await?;
    tracing::info!(kid = rotated.kid, by = %call.actor()?, "the signing key was rotated");
    Ok(Json(rotated))
}

/// What `$env.NAME` can name.
fn name(call: &Call) -> Result<String> {
    let name = call.parameter("name");
    let well_formed = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !well_formed || name.len() > NAME_BYTES_MAX || name.starts_with(|first: char| first.is_ascii_digit()) {
        let remedy = format!("Use up to {NAME_BYTES_MAX} letters, digits and underscores, as in SHOP_KEY");
        return Err(Error::bad_request(format!("that is not a secret's name. {remedy}")));
    }
    Ok(name.into())
}

pub async fn master_key(call: Call) -> Result<Json<Rotation>> {
    Ok(Json(call.ask(ReadRotation).await?))
}
