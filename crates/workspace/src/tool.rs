//! A loaded tool, and the checks on the arguments that a model gives it.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_json_path::JsonPath;

use crate::numbers;
use crate::placeholder::{self, Placeholder};

// The built-in tools, whose names no tool file may take.
pub const KNOWLEDGE_LOOKUP: &str = "knowledge_lookup";
pub const HANDOFF: &str = "handoff";
pub const TERMINAL: &str = "terminal";

const IDENTITIES: [&str; 6] = ["userid", "customerid", "accountid", "memberid", "patientid", "subject"];
const ARGUMENT_ERRORS_MAX: usize = 3;
const ARGUMENT_ERROR_CHARS_MAX: usize = 200;

#[derive(Debug, Clone)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub when_to_use: Option<String>,
    pub access: Access,
    /// Always an object schema with `properties`, in the order written.
    pub parameters: Value,
    pub effect: Effect,
    pub idempotent: bool,
    /// `None` runs at once.
    pub approval: Option<Approval>,
    pub request: Request,
    pub respond: Respond,
    /// False if its stored file holds something that this release cannot apply, such as a newer release's key.
    /// That might be a safeguard, so the tool must not be called.
    pub understood: bool,
    /// Absent only in a tool that is not understood.
    pub(crate) validator: Option<Arc<jsonschema::Validator>>,
}

impl Tool {
    /// The error is short, and written for the model.
    pub fn check_arguments(&self, arguments: &Value) -> Result<(), String> {
        if !arguments.is_object() {
            return Err("the arguments must be a JSON object".to_owned());
        }
        // A free-form object could carry a name that the schema may not declare.
        let mut names = descendants([arguments]).filter_map(Value::as_object).flat_map(Map::keys);
        if self.access == Access::Private && names.any(|name| names_an_identity(name)) {
            return Err("the arguments cannot say who the visitor is; leave out any user or account id".to_owned());
        }
        let [below, above] = self.bounding_arguments(arguments);
        self.check_schema(&below)?;
        if above == below { Ok(()) } else { self.check_schema(&above) }
    }

    fn check_schema(&self, arguments: &Value) -> Result<(), String> {
        let problems: Vec<String> = self
            .validator
            .iter()
            .flat_map(|validator| validator.iter_errors(arguments))
            .take(ARGUMENT_ERRORS_MAX)
            .map(|error| {
                let problem = match error.instance_path.as_str().strip_prefix('/') {
                    Some(path) => format!("{path}: {}", error.masked_with("the value")),
                    None => error.masked_with("the input").to_string(),
                };
                problem.chars().take(ARGUMENT_ERROR_CHARS_MAX).collect()
            })
            .collect();
        if problems.is_empty() { Ok(()) } else { Err(problems.join("; ")) }
    }

    /// Why the request must be refused, if an argument is outside `approval.limits`.
    pub fn exceeded_limit(&self, arguments: &Value) -> Option<String> {
        self.approval.as_ref()?.limits.iter().find_map(|(name, limit)| {
            let value = arguments.get(name)?;
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            let number = number.filter(|number| number.is_finite());
            let bounds = value.as_str().and_then(|text| numbers::bounds(text.trim()));
            match (bounds.or(number.map(|number| [number; 2])), limit.min, limit.max) {
                (None, _, _) => Some(format!("{name} must be a plain number, such as 12.5")),
                (Some([low, _]), Some(min), _) if low < min => Some(format!("{name} must be at least {min}")),
                (Some([_, high]), _, Some(max)) if high > max => Some(format!("{name} must be at most {max}")),
                _ => None,
            }
        })
    }

    /// Whether the request carries `$auth.token`.
    pub fn uses_token(&self) -> bool {
        self.request.placeholders().any(|found| found == Placeholder::Token)
    }

    pub fn secret_names(&self) -> impl Iterator<Item = String> {
        self.request.placeholders().filter_map(|found| match found {
            Placeholder::Env(name) => Some(name.to_owned()),
            _ => None,
        })
    }
}

/// A private tool runs only for a signed-in visitor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    #[default]
    Public,
    Private,
}

/// A read runs at once and may be retried; a write changes something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Read,
    Write,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Approval {
    pub by: Approver,
    /// `{name}` stands for an argument.
    pub summary: Option<String>,
    pub expires_in_ms: i64,
    pub limits: BTreeMap<String, Limit>,
}

/// Who approves a write.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    #[default]
    Visitor,
    Staff,
}

/// The range that a numeric argument must be in, ends included.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    pub min: Option<f64>,
    pub max: Option<f64>,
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
    fn placeholders(&self) -> impl Iterator<Item = Placeholder<'_>> {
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

/// Whether a model could choose whose data it reads by filling a field of this name.
pub(crate) fn names_an_identity(name: &str) -> bool {
    let letters: String = name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    IDENTITIES.contains(&letters.as_str())
}

/// The values, and everything inside them.
pub(crate) fn descendants<'a>(values: impl IntoIterator<Item = &'a Value>) -> impl Iterator<Item = &'a Value> {
    let mut pending: Vec<&Value> = values.into_iter().collect();
    std::iter::from_fn(move || {
        let value = pending.pop()?;
        pending.extend(value.as_array().into_iter().flatten());
        pending.extend(value.as_object().into_iter().flat_map(Map::values));
        Some(value)
    })
}
