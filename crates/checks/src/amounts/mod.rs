//! The amounts check: a sum of money in a draft must be a number that the business or a tool gave.

mod number;
mod sums;
mod tokens;
mod words;

use std::collections::BTreeSet;

use serde_json::Value;

pub use number::Amount;

use crate::Rule;
use crate::verdict::{Violations, quoted};

/// Every number in the business's text or in a tool result's JSON that could back a sum, sorted and without repeats.
pub fn known_amounts(trusted_text: &str) -> Vec<Amount> {
    let mut known = BTreeSet::new();
    // In JSON, `[100,200]` is two numbers and `1.299` is not a thousand.
    match serde_json::from_str(trusted_text) {
        Ok(value @ (Value::Object(_) | Value::Array(_) | Value::String(_))) => from_json(&value, false, &mut known),
        _ => from_text(trusted_text, &mut known),
    }
    known.into_iter().collect()
}

pub fn judge(visible_text: &str, known: &[Amount], violations: &mut Violations) {
    let text = tokens::normalised(visible_text);
    let sums = sums::find(&tokens::tokenise(&text));
    if sums.is_empty() {
        return;
    }
    let known: BTreeSet<&Amount> = known.iter().collect();
    for sum in sums.iter().filter(|sum| !sum.readings.iter().any(|reading| known.contains(reading))) {
        let written = &text[sum.range.clone()];
        violations.add(Rule::Amount, written, || {
            format!(
                "The sum {} is not in the instructions or in a tool result. Give only sums that appear there, and do \
                 not work out new ones.",
                quoted(written)
            )
        });
    }
}

fn from_json(value: &Value, in_cents: bool, known: &mut BTreeSet<Amount>) {
    match value {
        Value::Number(number) => {
            let Some(value) = number.as_f64().map(f64::abs) else { return };
            known.insert(Amount::from_decimal(&value.to_string()));
            // A backend's 19.990000000000002 is quoted as 19.99.
            known.insert(Amount::from_decimal(&format!("{value:.2}")));
            known.extend(in_cents.then(|| Amount::from_decimal(&format!("{:.2}", value / 100.0))));
        }
        Value::String(text) => from_text(text, known),
        Value::Array(items) => items.iter().for_each(|item| from_json(item, in_cents, known)),
        Value::Object(fields) => {
            for (key, field) in fields {
                let name = key.to_ascii_lowercase();
                from_text(key, known);
                from_json(field, ["cents", "centavos", "minor"].iter().any(|unit| name.contains(unit)), known);
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
}

fn from_text(text: &str, known: &mut BTreeSet<Amount>) {
    let text = tokens::normalised(text);
    let tokens = tokens::tokenise(&text);
    known.extend(sums::find(&tokens).into_iter().flat_map(|sum| sum.readings));
    for (index, token) in tokens.iter().enumerate() {
        if let tokens::Kind::Digits(written) = token.kind {
            known.extend(number::trusted_readings(written));
            known.extend(sums::quantity(&tokens, index).into_iter().flat_map(|quantity| quantity.readings));
        }
    }
}
