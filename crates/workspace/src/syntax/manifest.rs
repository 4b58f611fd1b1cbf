//! The manifest as it is written. Every field is optional, so that one mistake hides no other.
//! Doc comments become the descriptions in editors and in `docs/reference.md`.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Line, OnFailure, TerminalApprovals, lines::Language};

/// A Prusik workspace's manifest.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    /// A slug such as `my-shop`; also the audience of visitor tokens.
    #[schemars(required)]
    pub workspace: Option<String>,
    pub business: Option<Business>,
    /// The agent, with at least its `instructions`.
    #[schemars(required)]
    pub agent: Option<Agent>,
    /// Names for the business's numbers and Instagram accounts.
    pub accounts: Option<BTreeMap<String, Account>>,
    /// How visitor tokens are verified. Give one of `public_key`, `jwks_url` and `supabase`.
    pub auth: Option<Auth>,
    /// Defaults for every tool's request.
    pub backend: Option<Backend>,
    /// MCP servers by name.
    pub mcp: Option<BTreeMap<String, McpServer>>,
    pub guardrail: Option<Guardrail>,
    pub whatsapp: Option<Whatsapp>,
    pub widget: Option<Widget>,
    pub terminal: Option<Terminal>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Business {
    /// By default `agent.name`, or else the slug.
    pub name: Option<String>,
    /// What the business does, for the model.
    pub description: Option<String>,
    /// For fixed lines and dates: `en` (the default), `es` or `pt`, with or without a region.
    pub language: Option<String>,
    /// Such as `BR`, for phone numbers that are typed without a country code.
    pub country: Option<String>,
    /// An IANA name, such as `Europe/London`; `UTC` by default.
    pub timezone: Option<String>,
    /// When staff answer; always by default.
    pub hours: Option<BTreeMap<String, Texts>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Agent {
    /// `business.name` by default.
    pub name: Option<String>,
    /// The agent's tone.
    pub personality: Option<String>,
    /// What the agent does, and the rules that it follows.
    #[schemars(required)]
    pub instructions: Option<String>,
    /// Files in `tools/`, and the built-ins `knowledge_lookup`, `offer_choices` and `terminal`.
    pub tools: Option<Texts>,
    /// Folders in `kb/`.
    pub knowledge: Option<Texts>,
    /// Lists of words or phrases that a search treats as the same.
    pub synonyms: Option<Vec<Texts>>,
    /// URLs that the agent may send.
    pub links: Option<BTreeMap<String, TextOr<Link>>>,
    /// Declaring it, even empty, lets a conversation pass to a person.
    pub handoff: Option<Handoff>,
    /// `true` lets the agent keep facts about a person.
    pub memory: Option<bool>,
    /// Gives the agent one more turn when a visitor goes quiet.
    pub follow_up: Option<FollowUp>,
    /// `true` asks for a rating when a conversation ends.
    pub rating: Option<SwitchOr<Rating>>,
    /// Extra reply checks to turn on.
    pub checks: Option<Vec<Check>>,
    /// Default reply checks to turn off.
    pub checks_off: Option<Vec<DefaultCheck>>,
    /// Rewordings of the engine's fixed lines.
    #[serde(default)]
    #[schemars(schema_with = "messages_schema")]
    pub messages: Option<BTreeMap<Line, String>>,
    /// Remove it: a workspace has one agent.
    #[serde(rename = "key")]
    #[schemars(extend("deprecated" = true))]
    _key: Option<Value>,
    /// Put opening hours in `business.hours`.
    #[serde(rename = "hours")]
    #[schemars(extend("deprecated" = true))]
    _hours: Option<Value>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Link {
    /// The address; each `{name}` in it needs an entry in `values`.
    #[schemars(required)]
    pub url: Option<String>,
    /// When the agent should send it.
    pub when: Option<String>,
    /// What each `{name}` may be.
    pub values: Option<BTreeMap<String, Texts>>,
    /// Sends it as a button: `true`, or the button's label.
    pub button: Option<SwitchOr<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Handoff {
    /// Visitor messages before a person is called; no limit by default.
    pub after_turns: Option<u32>,
    /// Situations in which the agent calls a person.
    pub when: Option<Texts>,
    /// Staff silence after which the agent answers again; `12h` by default.
    pub return_after: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Account {
    /// The phone number id.
    pub whatsapp: Option<String>,
    /// The account id.
    pub instagram: Option<String>,
    /// Added to the agent's instructions for this account.
    pub instructions: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FollowUp {
    /// How long the visitor has been quiet, such as `2h`.
    #[schemars(required)]
    pub after: Option<String>,
    /// When the agent should write. Otherwise it stays silent.
    pub when: Option<String>,
    /// When it may be sent, such as `"09:00-20:00"`.
    pub hours: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rating {
    /// The silence that counts as the end; `1h` by default.
    pub after: Option<String>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Check {
    Amounts,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DefaultCheck {
    Details,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Auth {
    /// A PEM file in the workspace.
    pub public_key: Option<String>,
    /// Where your public keys are published.
    pub jwks_url: Option<String>,
    /// A Supabase project's URL, which implies the keys, algorithm, issuer and audience.
    pub supabase: Option<String>,
    /// `RS256` (the default), `RS384`, `RS512`, `PS256`, `PS384`, `PS512`, `ES256`, `ES384` or `EdDSA`.
    pub algorithm: Option<String>,
    /// The `iss` that tokens must have; any by default.
    pub issuer: Option<String>,
    /// The `aud` that tokens must have; the slug by default.
    pub audience: Option<String>,
    /// The page where a visitor signs in.
    pub sign_in_url: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Backend {
    /// The start of each tool's URL.
    pub base_url: Option<String>,
    /// Headers for every tool.
    pub headers: Option<BTreeMap<String, String>>,
    /// Fetches a bearer token for the tools that call `base_url`.
    pub oauth: Option<OAuth>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct McpServer {
    /// Its Streamable HTTP address, such as `https://shop.example/mcp`.
    #[schemars(required)]
    pub url: Option<String>,
    /// Headers for every call.
    pub headers: Option<BTreeMap<String, String>>,
    pub oauth: Option<OAuth>,
}

/// OAuth 2.0 client credentials.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct OAuth {
    /// The token endpoint, such as `https://shop.example/token`.
    #[schemars(required)]
    pub token_url: Option<String>,
    /// Such as `$env.SHOP_ID`.
    #[schemars(required)]
    pub client_id: Option<String>,
    /// Such as `$env.SHOP_SECRET`.
    #[schemars(required)]
    pub client_secret: Option<String>,
    /// The scopes to ask for.
    pub scope: Option<Texts>,
    /// The API that the token is for.
    pub audience: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Guardrail {
    /// What happens to a message when the checker fails; `allow` by default.
    pub on_failure: Option<OnFailure>,
    /// The checker's categories that block; all by default.
    pub categories: Option<Texts>,
    /// The rules for the `prompt` checker.
    pub policy: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Whatsapp {
    /// The approved template for replies outside the 24-hour window.
    pub reopen_template: Option<Template>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Template {
    /// The template's name in WhatsApp Manager.
    #[schemars(required)]
    pub name: Option<String>,
    /// The language code that it was approved in, such as `en_US`.
    #[schemars(required)]
    pub language: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Widget {
    /// The sites that may embed the widget, such as `https://shop.example`, or `"*"`.
    pub allowed_origins: Option<Texts>,
    /// A hex colour in quotes, such as `"#0a7"`.
    pub accent_color: Option<String>,
    /// Remove it: the widget shows no logo.
    #[serde(rename = "logo")]
    #[schemars(extend("deprecated" = true))]
    _logo: Option<Value>,
    /// Describe the business in `business.description`.
    #[serde(rename = "about")]
    #[schemars(extend("deprecated" = true))]
    _about: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Terminal {
    /// Which commands need approval; `risky` by default.
    pub approvals: Option<TerminalApprovals>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum TextOr<T> {
    Text(String),
    Full(T),
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum SwitchOr<T> {
    Switch(bool),
    Full(T),
}

/// One text, or a list of them.
pub(crate) type Texts = TextOr<Vec<String>>;

impl Texts {
    pub fn into_vec(self) -> Vec<String> {
        match self {
            Self::Text(text) => vec![text],
            Self::Full(texts) => texts,
        }
    }
}

fn messages_schema(_: &mut SchemaGenerator) -> Schema {
    let line =
        |line: &Line| (line.key().to_owned(), json!({"type": "string", "default": line.text(Language::English)}));
    let properties: Map<_, _> = Line::ALL.iter().map(line).collect();
    json_schema!({"type": ["object", "null"], "properties": properties, "additionalProperties": false})
}
