//! Staff accounts, their sessions and saved replies, and API tokens, which the orchestrator keeps sealed.

pub mod accounts;
mod directory;
mod gate;
mod grants;
pub mod language;
pub mod links;
pub mod replies;
pub mod sessions;
pub mod tokens;
mod tries;
mod values;

use ring::rand::{SecureRandom, SystemRandom};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::gate::Gate;
use crate::access::Role;
use crate::error::{Error, Result};

pub(crate) const NAME_CHARS_MAX: usize = 64;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Member {
    pub name: String,
    pub role: Role,
}

/// Names that differ only in case or surrounding space are one person.
fn folded(name: &str) -> String {
    name.trim().to_lowercase()
}

fn random_bytes() -> Result<[u8; 32]> {
    let mut bytes = [0; 32];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Error::internal("the system gives no random bytes"))?;
    Ok(bytes)
}
