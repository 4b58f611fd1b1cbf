//! Walking a JSON value.

use serde_json::{Map, Value};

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
