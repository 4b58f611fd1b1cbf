//! What the responder does next.

use prusik_conversation::prompt::ToolSpec;
use serde_json::Value;

pub(super) enum Step {
    Say(String),
    Call(String, Value),
    StaySilent,
}

pub(super) fn has_tool(tools: &[ToolSpec], name: &str) -> bool {
    tools.iter().any(|tool| tool.name == name)
}
