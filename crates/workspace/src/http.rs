//! How a tool calls the business's backend, and reads the answer.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use serde_json_path::JsonPath;

use crate::json::descendants;
use crate::placeholder::{self, Placeholder};

#[derive(Debug, Clone)]
pub struct Http {
    pub request: Request,
    pub respond: Respond,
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
    pub body: Option<Value>,
    /// Placeholder names without the `$`, such as `contact.phone_number`.
    pub requires: Vec<String>,
    pub timeout_ms: u64,
}

impl Request {
    pub(crate) fn placeholders(&self) -> impl Iterator<Item = Placeholder<'_>> {
        let mut texts = vec![self.base_url.as_str(), self.path.as_str()];
        texts.extend(self.headers.values().map(String::as_str));
        texts.extend(descendants(self.query.values().chain(&self.body)).filter_map(Value::as_str));
        texts.into_iter().flat_map(placeholder::scan).map(|(_, found)| found)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Respond {
    pub data: Vec<(String, Selection)>,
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
