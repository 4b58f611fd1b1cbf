//! What rules can see of a tool, and whether a path in an expression leads anywhere.

use std::collections::BTreeMap;

use prusik_rules::Step;
use serde_json::{Map, Value, json};

use crate::meaning::{schema, tool};
use crate::syntax::manifest::SwitchOr;
use crate::syntax::tool_file::ToolFile;
use crate::{Access, Effect};

/// By the tool's name.
pub(super) type Shapes = BTreeMap<String, Option<Shape>>;

/// Its values are described as JSON Schemas.
pub(super) struct Shape {
    pub access: Access,
    pub effect: Effect,
    pub is_listed: bool,
    pub is_slow: bool,
    pub arguments: Value,
    pub data: Value,
}

impl Shape {
    pub fn of(file: &ToolFile, is_listed: bool) -> Self {
        let method = tool::method_of(file);
        let mapped = file.respond.iter().flat_map(|respond| respond.data.iter().flat_map(Map::keys));
        let maps_nothing = file.respond.as_ref().is_none_or(|respond| respond.data.is_none());
        let whole = (file.mcp.is_some() && maps_nothing).then_some(tool::WHOLE_RESULT);
        Self {
            is_slow: !matches!(file.slow, None | Some(SwitchOr::Switch(false))),
            access: file.access.unwrap_or_default(),
            effect: tool::effect(file.effect, &method),
            is_listed,
            arguments: schema::of_object(file.parameters.clone()),
            data: object(mapped.map(String::as_str).chain(whole).map(|name| (name, json!({})))),
        }
    }

    /// Of `calls.TOOL`.
    pub fn calls(&self) -> Value {
        let call = [("args", self.arguments.clone()), ("data", self.data.clone()), ("at", json!({"type": "string"}))];
        json!({"type": "array", "items": object(call)})
    }
}

pub(super) fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    json!({"type": "object", "properties": Map::from_iter(fields.into_iter().map(|(name, field)| (name.into(), field)))})
}

/// The index of the first step that the schema rules out, with the fields that it has there.
pub(super) fn dead_end<'s>(mut schema: &'s Value, steps: &[Step]) -> Option<(usize, Vec<&'s str>)> {
    for (index, step) in steps.iter().enumerate() {
        let is_open = ["additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"]
            .iter()
            .any(|keyword| schema.get(keyword).is_some_and(|value| *value != false));
        schema = match (step, schema["properties"].as_object(), schema["type"].as_str()) {
            (Step::Any, ..) => &schema["items"],
            (Step::Field(name), Some(fields), _) => match fields.get(name) {
                Some(field) => field,
                None => return (!is_open).then(|| (index, fields.keys().map(String::as_str).collect())),
            },
            (Step::Field(_), None, kind) => return kind.filter(|kind| *kind != "object").map(|_| (index, Vec::new())),
        };
    }
    None
}
