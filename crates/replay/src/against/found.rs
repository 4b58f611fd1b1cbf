//! The kinds of change, and the two sides that are compared.

use prusik_conversation::{Conversation, Millis, Record};
use prusik_workspace::Workspace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub seq: u64,
    pub at: Millis,
    pub kind: ChangeKind,
    pub summary: String,
    pub recorded: Option<String>,
    /// Under the other workspace.
    pub now: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    LinkRefused,
    LinkAllowed,
    /// A draft fails or passes on another rule than the one for links.
    DraftRefused,
    DraftAllowed,
    WriteWaits,
    WriteRuns,
    /// Who approves, or when a request expires.
    Approval,
    CallRefused,
    CallAllowed,
    HandoffEarlier,
    HandoffLater,
    MessageBlocked,
    MessageAllowed,
    Reworded,
    /// The model is asked something else, and might have answered otherwise.
    Prompt,
    /// A tool, the knowledge, the guardrail's policy or `auth` changed, so a recorded answer might differ.
    Assumed,
    /// This release decides the recording otherwise even under its own workspace.
    Unverified,
    Other,
}

/// A change, before it has its place.
pub(super) struct Found {
    pub kind: ChangeKind,
    pub summary: String,
    pub recorded: Option<String>,
    pub now: Option<String>,
}

impl Found {
    pub fn new(kind: ChangeKind, summary: impl Into<String>) -> Self {
        Self { kind, summary: summary.into(), recorded: None, now: None }
    }

    pub fn between(self, recorded: impl Into<String>, now: impl Into<String>) -> Self {
        Self { recorded: Some(recorded.into()), now: Some(now.into()), ..self }
    }

    pub fn at(self, seq: u64, record: &Record) -> Change {
        let Self { kind, summary, recorded, now } = self;
        Change { seq, at: record.at, kind, summary, recorded, now }
    }
}

/// The conversation and its workspace, as recorded or under the other one.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub state: &'a Conversation,
    pub workspace: &'a Workspace,
}
