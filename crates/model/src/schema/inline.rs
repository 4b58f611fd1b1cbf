//! Puts each `$ref`'s target in its place. Some servers follow none, and renaming a property would break a pointer.

use serde_json::{Map, Value, json};

use super::walk::children;

/// Both are above what a workspace may have, so they only stop a schema that refers to itself.
const LEVELS_MAX: usize = 64;
const REFERENCES_MAX: usize = 4096;

pub(super) fn references(schema: &mut Value) {
    let root = schema.clone();
    let mut left = REFERENCES_MAX;
    expand(schema, &root, 0, &mut left);
}

fn expand(schema: &mut Value, root: &Value, level: usize, left: &mut usize) {
    let Value::Object(schema) = schema else { return };
    for keyword in ["$defs", "definitions", "$schema"] {
        schema.shift_remove(keyword);
    }
    let reference = schema.shift_remove("$ref");
    children(schema).into_iter().for_each(|child| expand(child, root, level + 1, left));
    let target = reference.as_ref().and_then(|to| root.pointer(to.as_str()?.strip_prefix('#')?));
    if let Some(mut target) = target.filter(|_| level < LEVELS_MAX && *left > 0).cloned() {
        *left -= 1;
        expand(&mut target, root, level + 1, left);
        if let Value::Object(target) = target {
            join(schema, target);
        }
    }
}

/// Where both have a keyword with different rules, both must still hold.
fn join(schema: &mut Map<String, Value>, target: Map<String, Value>) {
    let mut clashing = Map::new();
    for (key, value) in target {
        match schema.get(&key) {
            None => drop(schema.insert(key, value)),
            Some(own) if *own == value || key == "title" || key == "description" => {}
            Some(_) => drop(clashing.insert(key, value)),
        }
    }
    if !clashing.is_empty()
        && let Value::Array(all) = schema.entry("allOf").or_insert(json!([]))
    {
        all.push(clashing.into());
    }
}
