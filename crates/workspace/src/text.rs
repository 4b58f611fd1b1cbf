//! A file's text. Equal texts are one allocation, so versions share the files that they have in common.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use ring::digest;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Pool;

static TEXTS: Pool<String, Shared> = Pool::empty();

#[derive(Clone)]
pub struct Text(Arc<Shared>);

struct Shared {
    digest: String,
    text: String,
}

impl Text {
    /// The text with this digest, if it is in memory.
    pub fn loaded(digest: &str) -> Option<Self> {
        TEXTS.get(&digest.to_owned()).map(Self)
    }

    /// Its SHA-256, in hex.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        let digest = hex::encode(digest::digest(&digest::SHA256, text.as_bytes()));
        Self(TEXTS.get_or_make(digest.clone(), || Shared { digest, text }))
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0.text
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest()
    }
}

impl Eq for Text {}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.text.fmt(f)
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from)
    }
}

impl JsonSchema for Text {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}
