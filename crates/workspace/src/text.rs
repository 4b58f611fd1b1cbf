//! A file's text. Equal texts are one allocation, so versions share the files that they have in common.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use prusik_checks::{Amount, KnownDetails};
use ring::digest;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Pool;

static TEXTS: Pool<String, Shared> = Pool::empty();

#[derive(Clone)]
pub struct Text(Arc<Shared>);

/// What takes a reading of the whole text is kept with it, so that a new version reads only its new files.
struct Shared {
    digest: String,
    text: String,
    is_normal: OnceLock<bool>,
    headings: OnceLock<usize>,
    details: OnceLock<KnownDetails>,
    amounts: OnceLock<Vec<Amount>>,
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

    /// Whether it has Unix line ends and no byte-order mark.
    pub(crate) fn is_normal(&self) -> bool {
        *self.0.is_normal.get_or_init(|| !self.starts_with('\u{feff}') && !self.contains('\r'))
    }

    /// The lines that look like a heading, or like the line under one.
    pub(crate) fn headings(&self) -> usize {
        let may_be_one = |line: &&str| {
            line.trim_start_matches([' ', '>', '*', '+']).starts_with(['#', '=']) || line.trim_end().ends_with('-')
        };
        *self.0.headings.get_or_init(|| self.lines().filter(may_be_one).count())
    }

    pub(crate) fn details(&self) -> &KnownDetails {
        self.0.details.get_or_init(|| KnownDetails::of([&**self]))
    }

    pub(crate) fn amounts(&self) -> &[Amount] {
        self.0.amounts.get_or_init(|| prusik_checks::known_amounts(self))
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        let digest = hex::encode(digest::digest(&digest::SHA256, text.as_bytes()));
        let (is_normal, headings, details, amounts) = Default::default();
        Self(TEXTS.get_or_make(digest.clone(), || Shared { digest, text, is_normal, headings, details, amounts }))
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
