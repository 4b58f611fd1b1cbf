//! The files that the terminal left in a subject's output folder.

use prusik_conversation::{ConversationId, partition_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{File, Visitor, request};
use crate::Role;

/// Leads to a subject. No request names one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OutputOf {
    /// Only while their token is valid.
    Visitor(Visitor),
    /// For staff.
    Conversation(ConversationId),
}

impl OutputOf {
    fn partition(&self) -> u8 {
        match self {
            Self::Visitor(visitor) => partition_of(&visitor.alias),
            Self::Conversation(id) => id.partition(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Output {
    pub files: Vec<OutputFile>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutputFile {
    /// Within the output folder.
    pub path: String,
    pub bytes: u64,
}

/// Empty when nobody is signed in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListOutput(pub OutputOf);
request!(ListOutput => Output, "list-output", [Web, Console] -> |_| Role::Orchestrator; in |this| this.0.partition());

/// Gives only a file that `ListOutput` lists.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadOutput {
    pub of: OutputOf,
    pub path: String,
}
request!(ReadOutput => Option<File>, "read-output", [Web, Console] -> |_| Role::Orchestrator, 30 s; in |this| this.of.partition());
