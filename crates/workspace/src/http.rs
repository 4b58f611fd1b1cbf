//! How a tool calls the business's backend, and reads the answer.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use serde_json_path::JsonPath;

use crate::json::descendants;
use crate::placeholder::{self, Placeholder};

#[derive(Debug, Clone)]
pub struct Http {
    /// For an MCP tool, a POST to its server, whose `body` holds the arguments that the file fixes.
    pub request: Request,
    pub respond: Respond,
    pub mcp: Option<McpTool>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct McpTool {
    /// Its key under `mcp` in the manifest.
    pub server: String,
    /// The server's name for it.
    pub tool: String,
}

/// Client credentials. Each text may hold `$env.NAME`.
#[derive(Debug, Clone, PartialEq)]
pub struct OAuth {
    pub token_url: String,
    pub client_id: String,
    pub client_secret: String,
    pub scope: Option<String>,
    pub audience: Option<String>,
}

/// The `backend` defaults are merged in. Placeholders are validated and still in the strings.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    /// In capitals.
    pub method: String,
    pub base_url: String,
    /// Empty, or starts with `/`.
    pub path: String,
    pub query: Map<String, Value>,
    pub headers: BTreeMap<String, String>,
    pub oauth: Option<OAuth>,
    pub body: Option<Value>,
    /// Without a body, it does not send `{}` either.
    pub no_body: bool,
    /// By argument: what stands between the items of a list that is sent as one text.
    pub join: BTreeMap<String, String>,
    /// Placeholder names without the `$`, such as `contact.phone_number`.
    pub requires: Vec<String>,
    pub timeout_ms: u64,
}

impl Request {
    pub(crate) fn placeholders(&self) -> impl Iterator<Item = Placeholder<'_>> {
        let mut texts = vec![self.base_url.as_str(), self.path.as_str()];
        texts.extend(self.headers.values().map(String::as_str));
        if let Some(OAuth { token_url, client_id, client_secret, scope, audience }) = &self.oauth {
            let required = [token_url, client_id, client_secret].into_iter();
            texts.extend(required.chain(scope).chain(audience).map(String::as_str));
        }
        texts.extend(descendants(self.query.values().chain(&self.body)).filter_map(Value::as_str));
        texts.into_iter().flat_map(placeholder::scan).map(|(_, found)| found)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Respond {
    pub data: Vec<(String, Selection)>,
    /// By field of `data`: the names that its objects keep, with dots between levels.
    pub only: BTreeMap<String, Vec<String>>,
    /// A field whose name looks like a credential is masked, at any depth.
    pub mask_credentials: bool,
    pub message: Option<String>,
    pub when_empty: Option<String>,
    /// Where the reason is in the body of a failure.
    pub error: Option<JsonPath>,
    /// The fields of `data` whose URLs become allowed; `None` means all.
    pub links: Option<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Selection {
    pub path: JsonPath,
    /// It names one value. `$.items[*]` is a list even when it finds one item.
    pub singular: bool,
}

impl From<JsonPath> for Selection {
    fn from(path: JsonPath) -> Self {
        // The library keeps this test private, but RFC 9535 allows only singular paths in a comparison.
        Self { singular: JsonPath::parse(&format!("$[?{path}==0]")).is_ok(), path }
    }
}
