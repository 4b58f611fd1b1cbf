//! What concerns a business's backends: their callbacks, and reaching them without calling a tool.

use std::collections::BTreeMap;

use prusik_conversation::ConversationId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::request;
use crate::{OrRefusal, Role};

/// A callback URL is this, then the call's id, a dash and a secret.
pub const CALLBACK_PATH: &str = "/api/v1/callbacks/";

/// A backend posted to a callback URL.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallBack {
    pub conversation: ConversationId,
    /// The end of the URL.
    pub token: String,
    pub body: String,
}
request!(CallBack => OrRefusal<()>, "call-back", [Console] -> |_| Role::Orchestrator; in |this| this.conversation.partition());

/// Reaches each backend and token endpoint that these workspace files name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReachBackends {
    /// The manifest and the tool files, by path.
    pub files: BTreeMap<String, String>,
}
request!(ReachBackends => OrRefusal<Vec<Reached>>, "reach-backends", [Console] -> |_| Role::Orchestrator, 60 s);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reached {
    /// `backend` or `token endpoint`.
    pub what: String,
    /// A secret in it is shown by its name.
    pub address: String,
    pub ok: bool,
    pub detail: String,
}

/// Gives an MCP server's tools, as it describes them now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListMcpTools {
    /// The manifest, by its path.
    pub files: BTreeMap<String, String>,
    /// A name under `mcp` there.
    pub server: String,
}
request!(ListMcpTools => OrRefusal<Vec<Value>>, "mcp-tools", [Console] -> |_| Role::Orchestrator, 60 s);
