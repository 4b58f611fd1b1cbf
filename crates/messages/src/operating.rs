//! What the console asks on behalf of developers and operators.

use prusik_conversation::{Channel, Millis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::request;
use crate::Role;

/// Sets a secret or, with no value, removes it. Gives whether it was set before. Nothing reads a value back.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SetSecret {
    pub name: String,
    pub value: Option<String>,
    /// The value for preview and evals.
    pub tests: bool,
}
request!(SetSecret => bool, "set-secret", [Console] -> |_| Role::Orchestrator);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RotateSigningKey;
request!(RotateSigningKey => Rotated, "rotate-signing-key", [Console] -> |_| Role::Orchestrator);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rotated {
    /// The new key's id, as in each signature's header.
    pub kid: String,
    /// When the key that it replaced leaves `/.well-known/jwks.json`.
    pub old_published_until: Option<Millis>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListSecrets;
request!(ListSecrets => Vec<SecretName>, "secrets", [Console] -> |_| Role::Orchestrator; repeatable: true);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretName {
    pub name: String,
    pub source: SecretSource,
    /// It has a value of its own for preview and evals.
    pub tests: bool,
    /// A tool of the live workspace needs it.
    pub used: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SecretSource {
    Stored,
    Environment,
    Missing,
}

/// The latest webhook items that belong to no conversation, newest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListSkipped;
request!(ListSkipped => Vec<Skipped>, "skipped", [Console] -> |_| Role::Orchestrator; repeatable: true);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub at: Millis,
    pub channel: Channel,
    pub reason: String,
}

/// The console's own values, such as staff accounts, whose names start with `prefix`. They are stored sealed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadValues {
    pub prefix: String,
}
request!(ReadValues => Vec<(String, Value)>, "read-kept", [Console] -> |_| Role::Orchestrator; repeatable: true);

/// Replaces or removes one of those values if it still equals `expected`, and says whether it did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CompareAndSwap {
    /// Stored unsealed.
    pub name: String,
    pub expected: Option<Value>,
    pub value: Option<Value>,
}
request!(CompareAndSwap => bool, "swap-kept", [Console] -> |_| Role::Orchestrator);

/// Counts a try at signing in against each limit in turn. Gives how long to wait, if one of them is spent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CountTry(pub Vec<TryLimit>);
request!(CountTry => Option<Millis>, "count-try", [Console] -> |_| Role::Orchestrator);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TryLimit {
    pub key: String,
    pub tries_max: u32,
    /// The time in which tries count.
    pub span_ms: Millis,
}

/// Forgets the tries under a key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ForgiveTries(pub String);
request!(ForgiveTries => (), "forgive-tries", [Console] -> |_| Role::Orchestrator);

/// How far a rotation of the master key has got.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ReadRotation;
request!(ReadRotation => Rotation, "read-rotation", [Console] -> |_| Role::Orchestrator);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "rotation", rename_all = "snake_case")]
pub enum Rotation {
    /// The engine has one key.
    NotBegun,
    /// Something in NATS still needs a former key.
    Resealing,
    /// The first key opens everything.
    Resealed,
}
