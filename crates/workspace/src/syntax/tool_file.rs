//! A tool file as it is written. Doc comments become the descriptions in editors and in `docs/reference.md`.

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
    /// When the model should call it.
    pub when_to_use: Option<String>,
    /// A private tool runs only for a signed-in visitor; `public` by default.
    pub access: Option<Access>,
    /// A JSON Schema of the arguments, with `type: object`.
    pub parameters: Option<Map<String, Value>>,
    /// A read runs at once and may be retried. By default only a GET is a read.
    pub effect: Option<Effect>,
    /// `true` if the backend honours `Idempotency-Key`, so that a write may be repeated.
    pub idempotent: Option<bool>,
    /// How a write is approved, or `none` to run it at once.
    pub approval: Option<ApprovalOrNone>,
    /// Reads that the engine makes, in order, for the rules to use.
    #[schemars(with = "Option<BTreeMap<String, Given>>")]
    pub given: Option<IndexMap<String, Given>>,
    /// What must hold for a call, whoever approves it.
    #[schemars(with = "Option<BTreeMap<String, Rule>>")]
    pub rules: Option<IndexMap<String, Rule>>,
    /// The HTTP request, such as `{method: GET, path: /orders}`.
    pub request: Option<Request>,
    /// An MCP server's tool, in place of `request`.
    pub mcp: Option<Mcp>,
    /// `true` lets the backend answer 202 and post the result later.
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
    /// In seconds; 10 by default.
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
    /// `visitor` by default.
    pub by: Option<Approver>,
    /// The card's first line, where `{name}` takes an argument; `description` by default.
    pub summary: Option<String>,
    /// `15m` by default, or `24h` for staff.
    pub expires_in: Option<String>,
    /// A `min` and `max` for each argument, ends included. Other values are refused.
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
    /// Added to `base_url`; `{name}` takes an argument.
    pub path: Option<String>,
    /// A `null` field takes the argument of that name.
    pub query: Option<Map<String, Value>>,
    /// Added to `backend.headers`, replacing any of the same name.
    pub headers: Option<BTreeMap<String, String>>,
    /// `false` sends neither `backend.headers` nor the token of `backend.oauth`.
    pub inherit: Option<bool>,
    /// In place of `backend.oauth`.
    pub oauth: Option<OAuth>,
    /// Sent as JSON; `null` works as in `query`.
    pub body: Option<Value>,
    /// `true` sends nothing in place of an empty `{}`.
    pub no_body: Option<bool>,
    /// Sends a list argument as one text: `{ids: ","}`.
    pub join: Option<BTreeMap<String, String>>,
    /// Refuses a call that lacks these: `contact.phone_number`, `auth.subject` or `auth.token`.
    pub requires: Option<Texts>,
    /// In seconds; 10 by default.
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
    /// Narrows a field of `data` to these names: `{items: [id, owner.name]}`.
    pub only: Option<BTreeMap<String, Texts>>,
    /// `true` masks fields that are named like a credential, such as `api_key`.
    pub mask_credentials: Option<bool>,
    /// Text for the model.
    pub message: Option<TextOr<Message>>,
    /// The fields of `data` whose URLs the agent may send; all by default.
    pub links: Option<Texts>,
    /// A JSONPath to the reason in the body of a failure.
    pub error: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Message {
    /// Used when the first mapped array is empty.
    pub when_empty: Option<String>,
    /// Used otherwise; `{{count}}` is that array's length.
    pub default: Option<String>,
}
