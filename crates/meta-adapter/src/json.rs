//! Lenient, bounded reading of Meta's JSON, where any key may be missing or of another type.

use std::collections::BTreeMap;

use prusik_conversation::{MESSAGE_CHARS_MAX, Millis};
use serde_json::Value;
use serde_json::value::RawValue;
use unicode_segmentation::UnicodeSegmentation;

/// Above what the agent reads, so that the core still sees that a message was too long.
pub const TEXT_UNITS_MAX: usize = 4 * MESSAGE_CHARS_MAX;
pub const PHRASE_UNITS_MAX: usize = 500;
/// Ids, payloads and URLs are useless once cut, so a longer one counts as missing.
pub const ID_BYTES_MAX: usize = 4096;
const LABEL_BYTES_MAX: usize = 64;
/// As seconds this is the year 5138, and as milliseconds 1973.
const SECONDS_MAX: i64 = 100_000_000_000;

/// An object whose members are not parsed yet, so that one that cannot be does not take the others with it.
#[derive(Default)]
pub struct Node<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Node<'a> {
    /// Anything but an object reads as an empty one.
    pub fn of(raw: &'a RawValue) -> Self {
        Self(serde_json::from_str(raw.get()).unwrap_or_default())
    }

    pub fn node(&self, key: &str) -> Self {
        self.0.get(key).map(|raw| Self::of(raw)).unwrap_or_default()
    }

    pub fn list(&self, key: &str) -> Vec<&'a RawValue> {
        self.0.get(key).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    pub fn value(&self, key: &str) -> Value {
        self.0.get(key).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// An opaque string, or a number as written.
pub fn id(value: &Value) -> Option<String> {
    match value {
        Value::String(id) if !id.is_empty() && id.len() <= ID_BYTES_MAX => Some(id.clone()),
        Value::Number(id) => Some(id.to_string()),
        _ => None,
    }
}

/// A message's words.
pub fn text(value: &Value) -> Option<String> {
    words(value, TEXT_UNITS_MAX)
}

/// A name, a title or the like.
pub fn phrase(value: &Value) -> Option<String> {
    words(value, PHRASE_UNITS_MAX)
}

fn words(value: &Value, units_max: usize) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(|text| clip(text, units_max).to_owned())
}

/// One of Meta's own keywords or ids, safe to put in a log line.
pub fn label(value: &Value) -> String {
    let plain = |id: &String| id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    id(value).filter(|id| id.len() <= LABEL_BYTES_MAX).filter(plain).unwrap_or_else(|| "unnamed".into())
}

pub fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// Both channels send seconds in some events and milliseconds in others, as numbers and as strings.
pub fn time(value: &Value) -> Option<Millis> {
    let time = integer(value).filter(|time| (1..SECONDS_MAX * 1000).contains(time))?;
    Some(if time < SECONDS_MAX { time * 1000 } else { time })
}

/// The length as WhatsApp is assumed to count it: in UTF-16 units.
pub fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The whole graphemes that fit in so many UTF-16 units.
pub fn clip(text: &str, units_max: usize) -> &str {
    if text.len() <= units_max {
        return text;
    }
    let mut used = 0;
    let first_over = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += units(grapheme);
        used > units_max
    });
    first_over.map_or(text, |(start, _)| &text[..start])
}

/// The parts that are there, joined.
pub fn join(parts: impl IntoIterator<Item = Option<String>>, separator: &str) -> Option<String> {
    let joined = parts.into_iter().flatten().collect::<Vec<_>>().join(separator);
    (!joined.is_empty()).then(|| clip(&joined, TEXT_UNITS_MAX).to_owned())
}
