//! The tools in a form that every provider accepts. The core still checks each call against the real schema.
//!
//! There is one form for all, because a gateway does not say which provider is behind it.

mod inline;
mod names;
mod portable;

use std::borrow::Cow;

use prusik_conversation::prompt::{PastCall, RequestedCall, ToolSpec};
use serde_json::{Map, Value};

use names::Names;

/// Keywords whose schemas describe the same value as the schema that has them.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
const OF_PARTS: [&str; 7] = [
    "items",
    "prefixItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "unevaluatedItems",
    "propertyNames",
];
const BY_NAME: [&str; 4] = ["properties", "patternProperties", "dependentSchemas", "dependencies"];

pub(crate) struct Tools {
    pub specs: Vec<ToolSpec>,
    /// Only for the tools that have a property sent under another name.
    renamed: Vec<(String, Names)>,
}

impl Tools {
    /// Without `portable` they are as written.
    pub fn new(tools: &[ToolSpec], portable: bool) -> Self {
        let (mut specs, mut renamed) = (tools.to_vec(), Vec::new());
        for ToolSpec { name, parameters, .. } in specs.iter_mut().filter(|_| portable) {
            inline::references(parameters);
            renamed.extend(Names::replace_in(parameters).map(|names| (name.clone(), names)));
            portable::make(parameters);
        }
        Self { specs, renamed }
    }

    /// An earlier call's arguments, under the names that the model knows.
    pub fn arguments<'a>(&self, call: &'a PastCall) -> Cow<'a, Value> {
        let sent = self.names(&call.name).map(|names| names.to_sent(&call.arguments.to_string()));
        sent.and_then(|json| serde_json::from_str(&json).ok()).map_or(Cow::Borrowed(&call.arguments), Cow::Owned)
    }

    /// Gives a new call's arguments their real names.
    pub fn restore(&self, call: &mut RequestedCall) {
        if let Some(names) = self.names(&call.name) {
            call.arguments = names.to_real(&call.arguments);
        }
    }

    fn names(&self, tool: &str) -> Option<&Names> {
        self.renamed.iter().find(|(name, _)| name == tool).map(|(_, names)| names)
    }
}

/// The schemas directly inside one. A property that is named like a keyword is not taken for it.
fn children(schema: &mut Map<String, Value>) -> Vec<&mut Value> {
    let mut found = Vec::new();
    for (key, value) in schema {
        let applies = IN_PLACE.contains(&key.as_str()) || OF_PARTS.contains(&key.as_str());
        if BY_NAME.contains(&key.as_str()) {
            found.extend(value.as_object_mut().into_iter().flat_map(Map::values_mut));
        } else if applies {
            match value {
                Value::Array(list) => found.extend(list),
                one => found.push(one),
            }
        }
    }
    found
}

/// Visits every schema, inner ones first.
fn visit(schema: &mut Value, each: &mut impl FnMut(&mut Map<String, Value>)) {
    if let Value::Object(schema) = schema {
        children(schema).into_iter().for_each(|child| visit(child, each));
        each(schema);
    }
}

/// Tells the model in words what the schema no longer says.
fn describe(schema: &mut Map<String, Value>, sentence: &str) {
    let written = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let description = format!("{written}\n{sentence}").trim().to_owned();
    schema.insert("description".into(), description.into());
}
