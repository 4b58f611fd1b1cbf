//! Walking through a JSON Schema.

use serde_json::{Map, Value};

/// Keywords whose schemas describe the same value as the schema that has them.
pub(super) const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
pub(super) const OF_PARTS: [&str; 7] = [
    "items",
    "prefixItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "unevaluatedItems",
    "propertyNames",
];
const BY_NAME: [&str; 4] = ["properties", "patternProperties", "dependentSchemas", "dependencies"];

/// The schemas directly inside one. A property that is named like a keyword is not taken for it.
pub(super) fn children(schema: &mut Map<String, Value>) -> Vec<&mut Value> {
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
pub(super) fn visit(schema: &mut Value, each: &mut impl FnMut(&mut Map<String, Value>)) {
    if let Value::Object(schema) = schema {
        children(schema).into_iter().for_each(|child| visit(child, each));
        each(schema);
    }
}

/// Tells the model in words what the schema no longer says.
pub(super) fn describe(schema: &mut Map<String, Value>, sentence: &str) {
    let written = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let description = format!("{written}\n{sentence}").trim().to_owned();
    schema.insert("description".into(), description.into());
}
