//! Holds a YAML tree against the schema of its Rust type, and reports everything that does not fit.

use serde_json::{Map, Value};

use super::place::{At, nearest};
use super::yaml::{Kind, Node};

/// The value at `at` as JSON, less the parts that do not fit.
pub(super) fn conform(at: &At, schema: &Value) -> Option<Value> {
    let node = at.node?;
    let shapes = shapes(schema);
    if shapes.is_empty() {
        return Some(node.to_json());
    }
    let Some((kind, shape)) = shapes.iter().find(|(kind, shape)| fits(node, kind, shape)) else {
        at.leave_out();
        mismatch(at, node, &shapes);
        return None;
    };
    match (&node.kind, *kind) {
        (Kind::Map(_), _) => Some(mapping(at, node, shape)),
        (Kind::List(items), _) => {
            // A misfit becomes a blank, so that the items after it keep their indexes and lines.
            let item = |index| conform(&at.item(index), &shape["items"]).unwrap_or_else(|| blank(&shape["items"]));
            Some((0..items.len()).map(item).collect())
        }
        (Kind::Scalar { text, .. }, "string") => Some(text.as_str().into()),
        _ => Some(node.to_json()),
    }
}

fn blank(schema: &Value) -> Value {
    schema["enum"].get(0).cloned().unwrap_or_else(|| "".into())
}

/// Each type that a schema allows, null aside. None at all means any value.
fn shapes(schema: &Value) -> Vec<(&str, &Value)> {
    if let Some(choices) = schema["anyOf"].as_array() {
        return choices.iter().flat_map(shapes).collect();
    }
    let kinds = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    kinds.iter().filter_map(Value::as_str).filter(|kind| *kind != "null").map(|kind| (kind, schema)).collect()
}

fn words(schema: &Value) -> impl Iterator<Item = &str> {
    schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn fits(node: &Node, kind: &str, shape: &Value) -> bool {
    match (&node.kind, kind) {
        (Kind::Map(_), "object") | (Kind::List(_), "array") => true,
        (Kind::Scalar { text, .. }, "string") => shape["enum"].is_null() || words(shape).any(|word| word == text),
        (Kind::Scalar { .. }, "boolean") => node.to_json().is_boolean(),
        (Kind::Scalar { .. }, "number") => node.to_json().is_number(),
        (Kind::Scalar { .. }, "integer") => node.to_json().as_u64().is_some_and(|whole| u32::try_from(whole).is_ok()),
        _ => false,
    }
}

fn mismatch(at: &At, node: &Node, shapes: &[(&str, &Value)]) {
    let fitting = node.unquoted().filter(|bare| shapes.iter().any(|(kind, shape)| fits(bare, kind, shape)));
    if let Some(bare) = fitting {
        return at.reject_quotes(&bare);
    }
    let describe = |(kind, shape): &(&str, &Value)| match *kind {
        "object" => "`key: value` lines".to_owned(),
        "array" => "a list such as `[a, b]`".to_owned(),
        "boolean" => "`true` or `false`".to_owned(),
        "number" => "a number".to_owned(),
        "integer" => "a whole number, 1 or more".to_owned(),
        _ if shape["enum"].is_null() => "text".to_owned(),
        _ => words(shape).map(|word| format!("`{word}`")).collect::<Vec<_>>().join(" or "),
    };
    let wanted = shapes.iter().map(describe).collect::<Vec<_>>().join(" or ");
    let found = match &node.kind {
        Kind::Null => "empty".to_owned(),
        Kind::Scalar { text, .. } => format!("`{}`", text.chars().take(40).collect::<String>().trim_end()),
        Kind::List(_) => "a list".to_owned(),
        Kind::Map(_) => "a mapping".to_owned(),
    };
    let quotes =
        if wanted == "text" { " Text needs quotes if it has `: ` in it or starts with `{`, `[` or `#`." } else { "" };
    let subject = if at.path.is_empty() { "the file".to_owned() } else { format!("`{}`", at.path) };
    at.reject(format!("{subject} cannot be {found}"), format!("Write {wanted}.{quotes}"));
}

fn mapping(at: &At, node: &Node, schema: &Value) -> Value {
    let mut fields = Map::new();
    let mut misspelled = Vec::new();
    for (key, entry) in node.entries() {
        let here = at.key(key);
        let value = match (schema["properties"].get(key), &schema["additionalProperties"]) {
            (Some(field), _) if field["deprecated"] == true => {
                let remedy = field["description"].as_str().unwrap_or_default();
                here.warn(format!("`{}` is a Vatio key that has no effect here", here.path), remedy);
                None
            }
            (Some(_), _) if matches!(entry.value.kind, Kind::Null) => None,
            (Some(field), _) => conform(&here, field),
            (None, Value::Bool(false)) => {
                here.leave_out();
                misspelled.extend(unknown_key(&here, key, schema));
                None
            }
            (None, other) => conform(&here, other),
        };
        fields.extend(value.map(|value| (key.to_owned(), value)));
    }
    for key in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        let blank = fields.get(key).is_none_or(|value| value.as_str().is_some_and(|text| text.trim().is_empty()));
        if blank && !misspelled.contains(&key) {
            let (here, about) = (at.key(key), schema["properties"][key]["description"].as_str().unwrap_or_default());
            here.reject(format!("`{}` is missing or empty", here.path), format!("Add `{key}:`. {about}"));
        }
    }
    Value::Object(fields)
}

/// Reports the key, and returns the one that was probably meant.
fn unknown_key<'s>(at: &At, key: &str, schema: &'s Value) -> Option<&'s str> {
    // Vatio's, where the nearest name would not say how it differs.
    if key == "follow_ups" {
        at.error("`follow_ups` is not supported", "Write `agent.follow_up` in its place, such as `{after: 2h}`.");
        return None;
    }
    let valid: Vec<&str> = keys(schema).collect();
    let holds_key = |name: &&&str| shapes(&schema["properties"][**name]).iter().any(|(_, s)| keys(s).any(|k| k == key));
    let meant = nearest(key, valid.iter().copied())?;
    let remedy = match valid.iter().find(holds_key) {
        Some(parent) => format!("Move it under `{parent}`. The nearest key that is valid here is `{meant}`."),
        None if key.contains(' ') && at.node.is_none_or(|node| matches!(node.kind, Kind::Null)) => {
            "Inside `{ }`, a comma ends a value. Put quotes around the text that this is part of.".into()
        }
        None => format!("Did you mean `{meant}`? The keys here are: {}.", valid.join(", ")),
    };
    at.error(format!("unknown key `{}`", at.path), remedy);
    Some(meant).filter(|meant| strsim::damerau_levenshtein(&key.to_lowercase(), meant) <= 2)
}

fn keys(schema: &Value) -> impl Iterator<Item = &str> {
    let fields = schema["properties"].as_object().into_iter().flatten();
    fields.filter(|(_, field)| field["deprecated"] != true).map(|(key, _)| key.as_str())
}
