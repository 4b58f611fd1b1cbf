//! Tool calls and their results.

pub use prusik_workspace::{FORGET, HANDOFF, KNOWLEDGE_LOOKUP, OFFER_CHOICES, REMEMBER, TERMINAL};
use schemars::JsonSchema;
use serde::de::value::{self, StrDeserializer};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Millis;

/// The error keys that the engine acts on. A result may have any other, such as a backend's `not_found`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKey {
    /// The answer that asked for it was cut off.
    CutOff,
    TooManyCalls,
    UnknownTool,
    InvalidArguments,
    NotSignedIn,
    /// A write may have run.
    OutcomeUnknown,
    /// The command would destroy a protected place.
    CommandBlocked,
    /// The command cannot be judged.
    CommandRefused,
    OverLimit,
    /// It breaks a rule of its tool, or a rule could not be evaluated.
    RuleRefused,
    TooManyPending,
    /// Its card would show a link that is not allowed.
    BadLink,
    Cancelled,
    /// The person has as many facts as can be kept.
    MemoryFull,
    /// An MCP tool's own error. MCP does not say whether it is a refusal, or an exception that followed a change.
    ToolError,
    /// The same, as an error of the protocol.
    McpError,
}

impl From<ErrorKey> for String {
    fn from(key: ErrorKey) -> Self {
        serde_json::json!(key).as_str().unwrap_or_default().into()
    }
}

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
    /// The backend may answer 202, and then has this long to post the result.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub wait_ms: Option<Millis>,
    /// As its tool's policy said: the model wrote what it does.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub scripted: bool,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub approval: Option<String>,
    /// The fields of the result whose URLs become allowed, when not all do.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub link_fields: Option<Vec<String>>,
    /// The file names in a terminal command, which replies may then repeat.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub file_names: Vec<String>,
    /// Its tool had rules when it was asked for.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub ruled: bool,
    /// The broken rules that count as met once staff approve it.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub waived: Vec<String>,
    /// Present on a read that the engine makes itself. The model never learns of it.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub given: Option<GivenFor>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GivenFor {
    /// The call whose rules need the read.
    pub call: u32,
    pub name: String,
}

impl Call {
    /// What a scripted call runs.
    pub fn command(&self) -> Option<&str> {
        self.arguments["command"].as_str().filter(|_| self.scripted)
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
    /// It awaits its approval or its result.
    Pending,
}

impl ToolResult {
    /// For staff, of a write that is doubted.
    pub const ASKED_AGAIN: &str =
        "it ended in an error, perhaps after it ran, and was asked for again; look the call up in the server's log";
    // These instruct a model. They have names so that the built-in responder can tell them from a business's words.
    pub const RUNNING: &str = "It is running now, and has no result yet. Say so, and do not call the tool again.";
    pub const UNDER_WAY: &str = "It is under way, and has no result yet. Say so, unless the visitor was told. You will \
        be told the result. Do not call the tool again, and do not say that it is done.";
    pub const DONE_UNREAD: &str = "This was done, but its details could not be read. Do not repeat it.";
    /// The cause stays out, since it can hold what a `given` read returned.
    pub const UNJUDGED: &str = "This could not be checked against the business's rules, so nothing ran. An id or a \
        number in it may be wrong, so check those with the visitor. If they are right, say that you cannot do it now.";

    pub fn ok(message: Option<String>, data: Option<Value>) -> Self {
        Self { result: ResultKind::Ok, message, data, error_key: None }
    }

    pub fn error(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self { result: ResultKind::Error, message: Some(message.into()), data: None, error_key: Some(key.into()) }
    }

    pub fn pending(message: impl Into<String>) -> Self {
        Self { result: ResultKind::Pending, message: Some(message.into()), data: None, error_key: None }
    }

    pub fn key(&self) -> Option<ErrorKey> {
        ErrorKey::deserialize(StrDeserializer::<value::Error>::new(self.error_key.as_deref()?)).ok()
    }

    pub(crate) fn may_follow_a_change(&self) -> bool {
        matches!(self.key(), Some(ErrorKey::ToolError | ErrorKey::McpError))
    }

    /// The command block's reason, if this refusal is its doing.
    pub fn command_block(&self) -> Option<&str> {
        self.message
            .as_deref()
            .filter(|_| matches!(self.key(), Some(ErrorKey::CommandBlocked | ErrorKey::CommandRefused)))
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
    /// The method and URL of a call that failed, with no secret in them.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub request: Option<String>,
}

impl From<ToolResult> for ToolAnswer {
    fn from(result: ToolResult) -> Self {
        Self { result, status: None, unknown: false, detail: None, elapsed_ms: 0, request: None }
    }
}
