//! Moves what a provider would refuse out of a schema's keywords and into its descriptions.

use serde_json::{Map, Value, json};

use super::walk::{describe, visit};

/// The keywords that may not stand at the top, and the words that replace each.
const NOT_AT_TOP: [(&str, &str); 9] = [
    ("allOf", "The arguments must fit all of"),
    ("anyOf", "The arguments must fit at least one of"),
    ("oneOf", "The arguments must fit exactly one of"),
    ("not", "The arguments must not fit"),
    ("enum", "The arguments must be one of"),
    ("const", "The arguments must be"),
    ("if", "The condition is that the arguments fit"),
    ("then", "If the condition holds, they must fit"),
    ("else", "If the condition does not hold, they must fit"),
];

pub(super) fn make(schema: &mut Value) {
    if let Value::Object(top) = schema {
        for (keyword, words) in NOT_AT_TOP {
            if let Some(rule) = top.shift_remove(keyword) {
                describe(top, &format!("{words}: {rule}"));
            }
        }
    }
    visit(schema, &mut |schema| {
        fill_in(schema);
        move_patterns(schema);
    });
}

/// OpenAI wants a schema for every array's items, and some servers take no `true` for a schema.
fn fill_in(schema: &mut Map<String, Value>) {
    let is_array = |kind: &Value| kind == "array" || kind.as_array().is_some_and(|any| any.contains(&json!("array")));
    if schema.get("type").is_some_and(is_array) && !schema.get("items").is_some_and(Value::is_object) {
        let listed = schema.get("prefixItems").and_then(Value::as_array).map_or(0, Vec::len);
        if schema.insert("items".into(), json!({})) == Some(Value::Bool(false)) {
            schema.entry("maxItems").or_insert(listed.into());
        }
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|_, property| *property != false);
        properties.values_mut().filter(|property| property.is_boolean()).for_each(|property| *property = json!({}));
    }
}

fn move_patterns(schema: &mut Map<String, Value>) {
    if let Some(pattern) = schema.get("pattern").and_then(Value::as_str).filter(|pattern| !is_portable(pattern)) {
        let sentence = format!("It must match the regular expression {pattern}");
        schema.shift_remove("pattern");
        describe(schema, &sentence);
    }
    let by_pattern = schema.get("patternProperties").and_then(Value::as_object);
    if by_pattern.is_some_and(|named| !named.keys().all(|pattern| is_portable(pattern))) {
        let rule = schema.shift_remove("patternProperties").unwrap_or_default();
        schema.shift_remove("additionalProperties");
        schema.shift_remove("unevaluatedProperties");
        describe(schema, &format!("A field whose name matches one of these regular expressions must fit it: {rule}"));
    }
}

/// Whether it keeps to what the regular expressions of JavaScript, Python and RE2 share.
fn is_portable(pattern: &str) -> bool {
    let mut rest = pattern;
    while let Some(at) = rest.find(['\\', '(', '[']) {
        let (mark, after) = rest[at..].split_at(1);
        let mut chars = after.chars();
        let is_shared = match (mark, chars.next()) {
            // `[\w-.]` is a range from a class in Python.
            ("\\", Some('d' | 'D' | 'w' | 'W' | 's' | 'S')) => {
                let in_class = pattern[..pattern.len() - after.len()].rfind(['[', ']']).map(|at| &pattern[at..=at]);
                in_class != Some("[") || !chars.as_str().starts_with('-') || chars.as_str().starts_with("-]")
            }
            ("\\", escaped) => escaped.is_some_and(|c| c.is_ascii_punctuation() || "bnrt ".contains(c)),
            ("(", Some('?')) => after.starts_with("?:"),
            ("[", _) => !after.starts_with(']') && !after.starts_with("^]") && !after.starts_with(':'),
            _ => true,
        };
        if !is_shared {
            return false;
        }
        rest = if mark == "\\" { chars.as_str() } else { after };
    }
    true
}
