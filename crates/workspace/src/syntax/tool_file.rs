//! A tool file as it is written. Doc comments become the descriptions that editors show.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use prusik_rules::Otherwise;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::manifest::{OAuth, SwitchOr, TextOr, Texts};
use crate::{Access, Approver, Effect, Limit};

/// A Prusik tool: an HTTP request that the agent may make, or a tool of an MCP server.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolFile {
    /// What the tool does, for the model.
    #[schemars(required)]
    pub description: Option<String>,
    pub when_to_use: Option<String>,
    pub access: Option<Access>,
    /// A JSON Schema of the arguments, with `type: object`.
    pub parameters: Option<Map<String, Value>>,
    pub effect: Option<Effect>,
    /// Whether the backend honours `Idempotency-Key`, so that a write may be repeated.
    pub idempotent: Option<bool>,
    /// Who approves a write, or `none` to run it at once.
    pub approval: Option<ApprovalOrNone>,
    /// Reads that the engine makes, in this order, before it judges a call. Rules use each by its name.
    #[schemars(with = "Option<BTreeMap<String, Given>>")]
    pub given: Option<IndexMap<String, Given>>,
    /// What must hold for a call, whoever approves it.
    #[schemars(with = "Option<BTreeMap<String, Rule>>")]
    pub rules: Option<IndexMap<String, Rule>>,
    /// The HTTP request, such as `{method: GET, path: /orders}`.
    pub request: Option<Request>,
    /// In place of `request`: a tool of a server that the manifest names under `mcp`.
    pub mcp: Option<Mcp>,
    /// The backend may answer 202, and post the result later to the URL in `Prusik-Callback`.
    #[serde(rename = "async")]
    pub slow: Option<SwitchOr<Slow>>,
    /// What the model sees of the answer.
    pub respond: Option<Respond>,
    /// Remove it: a tool is named after its file.
    #[serde(rename = "name")]
    #[schemars(extend("deprecated" = true))]
    _name: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mcp {
    /// A name under `mcp` in the manifest.
    #[schemars(required)]
    pub server: Option<String>,
    /// The server's name for the tool.
    #[schemars(required)]
    pub tool: Option<String>,
    /// Arguments that the model does not choose, such as `customer_id: $auth.subject`.
    pub with: Option<Map<String, Value>>,
    /// In seconds, 30 at most.
    pub timeout: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Slow {
    /// How long the result is awaited; `10m` by default.
    pub expires_in: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum ApprovalOrNone {
    Waived(Waived),
    Needed(Approval),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Waived {
    None,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Approval {
    pub by: Option<Approver>,
    /// The card's first line; `{name}` stands for an argument.
    pub summary: Option<String>,
    /// Such as `15m` or `24h`.
    pub expires_in: Option<String>,
    /// By parameter. A request beyond a limit is refused.
    pub limits: Option<BTreeMap<String, Limit>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Given {
    /// The name of a read in `tools/`. It need not be in `agent.tools`.
    #[schemars(required)]
    pub tool: Option<String>,
    /// An expression for each of its arguments, such as `order: args.order`.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    pub with: Option<IndexMap<String, String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    /// A CEL expression that must hold, such as `args.amount <= 100`.
    #[schemars(required)]
    pub require: Option<String>,
    /// What the model is told when it does not.
    pub message: Option<String>,
    /// `refuse` by default.
    pub otherwise: Option<Otherwise>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    /// `GET` (the default), `POST`, `PUT`, `PATCH` or `DELETE`.
    pub method: Option<String>,
    /// `backend.base_url` by default.
    pub base_url: Option<String>,
    /// `{name}` takes an argument.
    pub path: Option<String>,
    /// `null` takes the argument of that name.
    pub query: Option<Map<String, Value>>,
    pub headers: Option<BTreeMap<String, String>>,
    /// `false` sends neither `backend.headers` nor the token of `backend.oauth`.
    pub inherit: Option<bool>,
    /// In place of `backend.oauth`.
    pub oauth: Option<OAuth>,
    /// Sent as JSON; `null` takes the argument of that name.
    pub body: Option<Value>,
    /// `true` sends nothing where a POST, PUT or PATCH without `body` would send `{}`.
    pub no_body: Option<bool>,
    /// Sends a list argument as one text, with this between its items: `{ids: ","}`.
    pub join: Option<BTreeMap<String, String>>,
    /// Such as `contact.phone_number`; without it the call is refused.
    pub requires: Option<Texts>,
    /// In seconds, 30 at most.
    pub timeout: Option<f64>,
    /// Remove it: every call reaches the backend.
    #[serde(rename = "cache")]
    #[schemars(extend("deprecated" = true))]
    pub _cache: Option<Value>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Respond {
    /// A JSONPath for each field that the model sees; `$` is the whole body.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    pub data: Option<Map<String, Value>>,
    /// For a field of `data`, the names that the model sees in its objects: `{items: [id, owner.name]}`.
    pub only: Option<BTreeMap<String, Texts>>,
    /// Masks each field within `data` whose name looks like a credential, such as `api_key`.
    pub mask_credentials: Option<bool>,
    pub message: Option<TextOr<Message>>,
    /// The fields of `data` whose URLs the agent may send; all by default.
    pub links: Option<Texts>,
    /// A JSONPath to the reason in the body of a failure, such as `$.fault.reason`.
    pub error: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Message {
    /// Used when the first mapped array is empty.
    pub when_empty: Option<String>,
    /// `{{count}}` is the length of the first mapped array.
    pub default: Option<String>,
}
