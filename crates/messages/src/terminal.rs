//! The files that the terminal left in a subject's output folder.

use prusik_conversation::ConversationId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{File, request};
use crate::Role;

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

/// For staff. Empty when nobody has signed in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListOutput(pub ConversationId);
request!(ListOutput => Output, "list-output", [Console] -> |_| Role::Orchestrator; in |this| this.0.partition(); repeatable: true);

/// Gives only a file that `ListOutput` lists.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadOutput {
    pub conversation: ConversationId,
    pub path: String,
}
request!(ReadOutput => Option<File>, "read-output", [Console] -> |_| Role::Orchestrator, 30 s; in |this| this.conversation.partition(); repeatable: true);
