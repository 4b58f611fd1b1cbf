//! A tool's `parameters` as a JSON Schema that refuses whatever it does not declare.

use std::collections::BTreeMap;

use jsonschema::{Draft, ValidationError, Validator};
use serde_json::{Map, Value, json};

/// Keywords whose value is a schema or a list of them.
pub(crate) const APPLICATORS: &str = "items prefixItems contains additionalProperties unevaluatedProperties unevaluatedItems \
    propertyNames allOf anyOf oneOf not if then else";
/// Keywords whose value holds schemas by name.
pub(crate) const SCHEMA_MAPS: &str = "properties patternProperties dependentSchemas dependencies $defs definitions";

/// Why a schema must not be compiled. Each holds a JSON Pointer to the place.
pub(crate) enum Unbounded {
    /// It refers to itself, or is larger than was allowed.
    TooLarge(String),
    /// This keyword of it leads out of the schema, or nowhere.
    Unresolved(String, String),
}

/// With `type` and `properties`, which may be left out.
pub(crate) fn of_object(written: Option<Map<String, Value>>) -> Value {
    let mut schema = Value::Object(written.unwrap_or_default());
    schema["type"] = json!("object");
    if schema["properties"].is_null() {
        schema["properties"] = json!({});
    }
    let branches = branch_properties(&schema);
    if let Some(properties) = schema["properties"].as_object_mut() {
        for (name, mut forms) in branches {
            properties.entry(name).or_insert(if forms.len() == 1 { forms.remove(0) } else { json!({"anyOf": forms}) });
        }
    }
    schema
}

/// The arguments that the branches of a top-level `allOf`, `anyOf` or `oneOf` declare, each with its forms.
fn branch_properties(root: &Value) -> BTreeMap<String, Vec<Value>> {
    let branches = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| root[key].as_array()).flatten();
    let referred = |branch: &Value| root.pointer(branch["$ref"].as_str()?.strip_prefix('#')?);
    let declared = branches.flat_map(|branch| [Some(branch), referred(branch)]).flatten();
    let mut found = BTreeMap::<String, Vec<Value>>::new();
    for (name, form) in declared.filter_map(|branch| branch["properties"].as_object()).flatten() {
        let forms = found.entry(name.clone()).or_default();
        if !forms.contains(form) {
            forms.push(form.clone());
        }
    }
    found
}

/// A pointer to each schema that a validator would visit, following `$ref`.
pub(crate) fn subschemas(root: &Value, levels_max: usize, count_max: usize) -> Result<Vec<String>, Unbounded> {
    let (mut visited, mut pending) = (Vec::new(), vec![(String::new(), 0)]);
    while let Some((pointer, level)) = pending.pop() {
        if level > levels_max || visited.len() >= count_max {
            return Err(Unbounded::TooLarge(pointer));
        }
        let mut inner = Vec::new();
        for (key, value) in root.pointer(&pointer).and_then(Value::as_object).into_iter().flatten() {
            let among = |keywords: &str| keywords.split_whitespace().any(|keyword| keyword == key);
            match value {
                _ if among("$id $dynamicRef $recursiveRef $ref") => {
                    let target = value.as_str().and_then(|target| target.strip_prefix('#'));
                    let target = target.filter(|to| key == "$ref" && !to.contains('%') && root.pointer(to).is_some());
                    inner.push(target.ok_or_else(|| Unbounded::Unresolved(pointer.clone(), key.clone()))?.to_owned());
                }
                Value::Object(named) if among(SCHEMA_MAPS) => inner.extend(
                    named.keys().map(|name| format!("{pointer}/{key}/{}", name.replace('~', "~0").replace('/', "~1"))),
                ),
                Value::Array(list) if among(APPLICATORS) => {
                    inner.extend((0..list.len()).map(|index| format!("{pointer}/{key}/{index}")));
                }
                _ if among(APPLICATORS) => inner.push(format!("{pointer}/{key}")),
                _ => {}
            }
        }
        pending.extend(inner.into_iter().rev().map(|inner| (inner, level + 1)));
        visited.push(pointer);
    }
    Ok(visited)
}

/// Only for an object schema that [`subschemas`] has walked to its end.
pub(crate) fn compile(schema: &Value) -> Result<Validator, Box<ValidationError<'static>>> {
    let mut closed = schema.clone();
    let mut branches = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    let joins = crate::json::descendants([schema]).any(|value| value.get("allOf").is_some());
    close(&mut closed, !joins && branches.all(|branch| branch.get("$ref").is_none()));
    closed["additionalProperties"] = json!(false);
    // `unevaluatedProperties` would also call an argument unknown whose value is merely wrong.
    for keyword in ["$schema", "unevaluatedProperties"] {
        closed.as_object_mut().and_then(|keys| keys.remove(keyword));
    }
    jsonschema::options().with_draft(Draft::Draft202012).should_validate_formats(true).build(&closed).map_err(Box::new)
}

/// Makes each object that lists its fields refuse others, unless it says what to do with them.
/// Definitions stay open where `allOf` or a top-level branch may join several into one object.
fn close(schema: &mut Value, definitions: bool) {
    let Some(schema) = schema.as_object_mut() else { return };
    let lists_fields = schema.get("properties").and_then(Value::as_object).is_some_and(|fields| !fields.is_empty());
    let joined = ["allOf", "anyOf", "oneOf", "$ref", "if"].iter().any(|key| schema.contains_key(*key));
    if lists_fields && !schema.contains_key("additionalProperties") && !schema.contains_key("unevaluatedProperties") {
        schema.insert(if joined { "unevaluatedProperties" } else { "additionalProperties" }.to_owned(), json!(false));
    }
    for (key, value) in schema {
        match (key.as_str(), value) {
            ("properties", Value::Object(named)) => named.values_mut().for_each(|inner| close(inner, definitions)),
            ("$defs" | "definitions", Value::Object(named)) if definitions => {
                named.values_mut().for_each(|inner| close(inner, definitions));
            }
            ("anyOf" | "oneOf" | "prefixItems", Value::Array(list)) if !lists_fields => {
                list.iter_mut().for_each(|inner| close(inner, definitions));
            }
            ("items" | "additionalProperties", inner) => close(inner, definitions),
            _ => {}
        }
    }
}
