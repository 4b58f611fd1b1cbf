//! Tool calls and their results.

pub use prusik_workspace::{HANDOFF, KNOWLEDGE_LOOKUP, TERMINAL};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Millis;

/// The error key of a command that would destroy a protected place.
pub const COMMAND_BLOCKED: &str = "command_blocked";
/// The error key of a command that cannot be judged.
pub const COMMAND_REFUSED: &str = "command_refused";

/// A call that has passed validation and, if it needed one, has its approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    pub number: u32,
    pub tool: String,
    pub arguments: Value,
    /// The workspace version whose tool runs.
    pub version: String,
    /// From a verified token, never from the model.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub subject: Option<String>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub write: bool,
    /// Safe to issue again when its outcome is unknown: a read, or an idempotent write.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub repeatable: bool,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub approval: Option<String>,
    /// The fields of the result whose URLs become allowed, when not all do.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub link_fields: Option<Vec<String>>,
    /// The file names in a terminal command, which replies may then repeat.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub file_names: Vec<String>,
}

impl Call {
    /// What a call of the terminal runs.
    pub fn command(&self) -> Option<&str> {
        self.arguments["command"].as_str().filter(|_| self.tool == TERMINAL)
    }
}

/// A terminal command as its visitor is shown it: plain text with no links.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ShownCommand {
    pub command: String,
    /// Why it was blocked.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub reason: Option<String>,
}

/// Exactly what the model is given.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolResult {
    pub result: ResultKind,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub message: Option<String>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub data: Option<Value>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub error_key: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResultKind {
    Ok,
    Error,
    /// The write awaits approval and has not run.
    Pending,
}

impl ToolResult {
    pub fn ok(message: Option<String>, data: Option<Value>) -> Self {
        Self { result: ResultKind::Ok, message, data, error_key: None }
    }

    pub fn error(key: &str, message: impl Into<String>) -> Self {
        Self { result: ResultKind::Error, message: Some(message.into()), data: None, error_key: Some(key.into()) }
    }

    /// The command block's reason, if this refusal is its doing.
    pub fn command_block(&self) -> Option<&str> {
        self.message.as_deref().filter(|_| matches!(self.error_key.as_deref(), Some(COMMAND_BLOCKED | COMMAND_REFUSED)))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// How one attempt at a call ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolAnswer {
    pub result: ToolResult,
    /// The backend's HTTP status, if it gave one.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub status: Option<u16>,
    /// The request may have been acted on, as after a time-out or a gateway's error.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub unknown: bool,
    /// For the engineer on call: the cause and the remedy. The model does not see it.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub elapsed_ms: Millis,
}
