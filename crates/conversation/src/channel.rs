//! A channel's name. Any service may bring a new one, so it is a short text and no enum.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const NAME_BYTES_MAX: usize = 24;

/// Lower-case letters, digits, `-` and `_`, so that it is safe in a NATS subject, a URL and a metric's label.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Channel([u8; NAME_BYTES_MAX]);

impl Channel {
    /// For a constant, where a name that `parse` refuses stops the build.
    pub const fn new(name: &'static str) -> Self {
        Self::parse(name).expect("a channel's name is 1 to 24 of a-z, 0-9, `-` and `_`")
    }

    pub const fn parse(name: &str) -> Option<Self> {
        let (name, mut padded, mut index) = (name.as_bytes(), [0; NAME_BYTES_MAX], 0);
        if name.is_empty() || name.len() > NAME_BYTES_MAX {
            return None;
        }
        while index < name.len() {
            if !matches!(name[index], b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_') {
                return None;
            }
            padded[index] = name[index];
            index += 1;
        }
        Some(Self(padded))
    }

    pub fn name(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default().trim_end_matches('\0')
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.name(), f)
    }
}

impl Serialize for Channel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Channel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let refusal =
            || format!("`{name:.40}` is no channel's name. Write 1 to {NAME_BYTES_MAX} of a-z, 0-9, `-` and `_`");
        Self::parse(&name).ok_or_else(|| de::Error::custom(refusal()))
    }
}

impl JsonSchema for Channel {
    fn schema_name() -> Cow<'static, str> {
        "Channel".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": format!("^[a-z0-9_-]{{1,{NAME_BYTES_MAX}}}$")})
    }
}
