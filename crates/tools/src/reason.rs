//! Finds why a backend refused a call, in the body of its answer.

use serde_json::Value;

use crate::values::as_text;

/// `title` and `detail` are RFC 9457's. FastAPI has `detail` too, which can be a list of `loc` and `msg`.
const FIELDS: [&str; 7] = ["error", "error_description", "title", "message", "msg", "detail", "errors"];
/// More would not fit in the quote.
const ITEMS_MAX: usize = 10;

/// The words in the fields that frameworks put a reason in. Nothing else is taken, since it may be internal.
pub(crate) fn usual(body: &Value) -> Option<String> {
    let words = join(FIELDS.iter().filter_map(|name| words(body.get(name)?)), ": ")?;
    let place = body["loc"].as_array().and_then(|steps| join(steps.iter().filter_map(as_text), "."));
    let place = place.or_else(|| ["pointer", "field"].iter().find_map(|name| body[name].as_str().map(str::to_owned)));
    join(place.into_iter().chain([words]), ": ")
}

/// What `respond.error` selects.
pub(crate) fn at(found: &[&Value]) -> Option<String> {
    let is_empty = |value: &Value| value.as_array().is_some_and(Vec::is_empty);
    let each = found.iter().filter(|value| !is_empty(value)).take(ITEMS_MAX);
    join(each.filter_map(|value| words(value).or_else(|| as_text(value))), "; ")
}

fn words(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => join(items.iter().take(ITEMS_MAX).filter_map(words), "; "),
        other => usual(other),
    }
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> Option<String> {
    let mut parts: Vec<_> = parts.filter(|part| !part.trim().is_empty()).collect();
    parts.dedup();
    (!parts.is_empty()).then(|| parts.join(separator))
}
