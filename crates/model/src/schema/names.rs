//! Stand-in names for the properties whose own names Anthropic refuses.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::RawValue;
use serde_json::{Map, Value};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::walk::{IN_PLACE, OF_PARTS, describe, visit};

const NAME_BYTES_MAX: usize = 64;
/// Leaves room for a number that makes it unique.
const STEM_BYTES_MAX: usize = 56;

pub(super) struct Names {
    /// Each real name, and the name that it is sent under.
    pairs: Vec<(String, String)>,
    /// With the real names.
    schema: Value,
}

#[derive(Clone, Copy)]
enum To {
    Sent,
    Real,
}

impl Names {
    /// Renames throughout a schema that has no `$ref`. `None` if every name could stay.
    pub fn replace_in(schema: &mut Value) -> Option<Self> {
        let mut taken = BTreeSet::new();
        visit(schema, &mut |schema| {
            taken.extend(schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys).cloned())
        });
        let mut pairs = Vec::new();
        for real in taken.iter().filter(|name| !is_accepted(name)).cloned().collect::<Vec<_>>() {
            let stem = stem(&real);
            let numbered = (2..).map(|number| format!("{stem}_{number}"));
            let sent = [stem.clone()].into_iter().chain(numbered).find(|name| taken.insert(name.clone()))?;
            pairs.push((real, sent));
        }
        let names = (!pairs.is_empty()).then(|| Self { pairs, schema: schema.clone() })?;
        visit(schema, &mut |schema| names.rename_keywords(schema));
        Some(names)
    }

    pub fn to_sent(&self, arguments: &str) -> String {
        self.rename(arguments, vec![&self.schema], To::Sent)
    }

    pub fn to_real(&self, arguments: &str) -> String {
        self.rename(arguments, vec![&self.schema], To::Real)
    }

    fn sent(&self, real: &str) -> Option<&String> {
        self.pairs.iter().find(|(name, _)| name == real).map(|(_, sent)| sent)
    }

    fn rename_keywords(&self, schema: &mut Map<String, Value>) {
        for (keyword, value) in schema {
            match (keyword.as_str(), value) {
                ("required", list) => self.rename_list(list),
                ("properties" | "dependentRequired" | "dependentSchemas" | "dependencies", Value::Object(named)) => {
                    for (real, mut inner) in std::mem::take(named) {
                        self.rename_list(&mut inner);
                        let sent = self.sent(&real);
                        if let (Some(_), "properties", Value::Object(property)) = (sent, keyword.as_str(), &mut inner) {
                            describe(property, &format!("This is \"{real}\"."));
                        }
                        named.insert(sent.cloned().unwrap_or(real), inner);
                    }
                }
                _ => {}
            }
        }
    }

    fn rename_list(&self, list: &mut Value) {
        for name in list.as_array_mut().into_iter().flatten() {
            if let Some(sent) = name.as_str().and_then(|real| self.sent(real)) {
                *name = sent.as_str().into();
            }
        }
    }

    /// Works on the text, so that numbers keep every digit. A key changes only where a schema declares it.
    fn rename(&self, json: &str, mut schemas: Vec<&Value>, to: To) -> String {
        schemas.retain(|schema| schema.is_object());
        let mut next = 0;
        while let Some(&schema) = schemas.get(next) {
            schemas.extend(under(schema, &IN_PLACE).chain(values(&schema["dependentSchemas"])));
            next += 1;
        }
        if schemas.is_empty() {
            return json.into();
        }
        let of_parts = || schemas.iter().flat_map(|&schema| under(schema, &OF_PARTS));
        if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) {
            let items: Vec<_> = items.iter().map(|item| self.rename(item.get(), of_parts().collect(), to)).collect();
            return format!("[{}]", items.join(","));
        }
        let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json) else { return json.into() };
        let declared = |real: &str| -> Vec<&Value> {
            schemas.iter().filter_map(|&schema| schema["properties"].get(real)).collect()
        };
        let written = fields.iter().map(|(key, value)| {
            let pair = self.pairs.iter().find(|(real, sent)| match to {
                To::Sent => real == key,
                // Given both, the stand-in stays for the real schema to refuse.
                To::Real => sent == key && !fields.contains_key(real),
            });
            let (real, name) = match (pair.filter(|(real, _)| !declared(real).is_empty()), to) {
                (Some((real, sent)), To::Sent) => (real, sent),
                (Some((real, _)), To::Real) => (real, real),
                (None, _) => (key, key),
            };
            let mut inner = declared(real);
            if inner.is_empty() {
                inner.extend(of_parts().chain(schemas.iter().flat_map(|&schema| values(&schema["patternProperties"]))));
            }
            format!("{}:{}", Value::from(name.as_str()), self.rename(value.get(), inner, to))
        });
        format!("{{{}}}", written.collect::<Vec<_>>().join(","))
    }
}

fn under<'a>(schema: &'a Value, keywords: &'static [&'static str]) -> impl Iterator<Item = &'a Value> {
    let found = keywords.iter().filter_map(|keyword| schema.get(keyword));
    found.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
}

fn values(named: &Value) -> impl Iterator<Item = &Value> {
    named.as_object().into_iter().flat_map(Map::values)
}

fn is_accepted(name: &str) -> bool {
    (1..=NAME_BYTES_MAX).contains(&name.len()) && name.chars().all(is_accepted_char)
}

fn is_accepted_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.-".contains(c)
}

fn stem(name: &str) -> String {
    let plain = name.nfkd().filter(|c| !is_combining_mark(*c)).map(|c| if is_accepted_char(c) { c } else { '_' });
    match plain.take(STEM_BYTES_MAX).collect::<String>().trim_matches('_') {
        "" => "field".into(),
        stem => stem.into(),
    }
}
