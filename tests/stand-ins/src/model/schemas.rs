//! The valid JSON Schemas that providers refuse as a tool's parameters.

use serde_json::Value;

use super::rules::require;

pub(super) fn openai(schema: &Value) -> Result<(), String> {
    top(schema, &["oneOf", "anyOf", "allOf", "enum", "const", "not"])?;
    each(schema, &|schema| {
        let is_array = schema["type"] == "array" || super::asked::items(&schema["type"]).iter().any(|t| t == "array");
        require(!is_array || schema.get("items").is_some(), "array schema missing items")?;
        let patterns = keys(&schema["patternProperties"]).chain(schema["pattern"].as_str());
        let is_foreign = |pattern: &str| ["\\p{", "\\P{", "(?<", "\\u{"].iter().any(|part| pattern.contains(part));
        require(!patterns.into_iter().any(is_foreign), "a pattern is not a 'regex'")
    })
}

pub(super) fn anthropic(schema: &Value) -> Result<(), String> {
    top(schema, &["oneOf", "anyOf", "allOf"])?;
    each(schema, &|schema| {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
        let fits = keys(&schema["properties"]).all(|name| (1..=64).contains(&name.len()) && name.bytes().all(allowed));
        require(fits, "Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'")
    })
}

fn top(schema: &Value, refused: &[&str]) -> Result<(), String> {
    let fits = schema["type"] == "object" && refused.iter().all(|keyword| schema.get(keyword).is_none());
    require(fits, &format!("a schema must have type 'object' and none of {refused:?} at the top level"))
}

fn each(schema: &Value, rule: &dyn Fn(&Value) -> Result<(), String>) -> Result<(), String> {
    rule(schema)?;
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("enum" | "const" | "default" | "examples", _) => {}
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values().try_for_each(|inner| each(inner, rule))?
            }
            (_, Value::Array(list)) => list.iter().try_for_each(|inner| each(inner, rule))?,
            _ => each(value, rule)?,
        }
    }
    Ok(())
}

fn keys(named: &Value) -> impl Iterator<Item = &str> {
    named.as_object().into_iter().flatten().map(|(key, _)| key.as_str())
}
