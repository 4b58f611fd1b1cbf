//! From YAML text to typed files.
//!
//! Serde stops at its first error, so a file is parsed into a tree that knows its lines, then held against the
//! JSON Schema of its Rust type. Whatever does not fit is reported and left out, and the rest is deserialized.
//!
//! Stored versions are read through these types too, so a key or value that a release has accepted is never removed
//! from them. To refuse one in new files, add a lint to `load`.

mod conform;
pub(crate) mod manifest;
mod place;
pub(crate) mod tool_file;
mod typed;
pub(crate) mod yaml;

use std::sync::LazyLock;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;

pub(crate) use place::{At, File};
pub(crate) use typed::Stored;

pub(crate) static MANIFEST: LazyLock<Value> = LazyLock::new(schema_of::<manifest::Manifest>);
pub(crate) static TOOL_FILE: LazyLock<Value> = LazyLock::new(schema_of::<tool_file::ToolFile>);

/// The JSON Schema of `prusik.yml`, for editors.
pub fn manifest_schema() -> Value {
    MANIFEST.clone()
}

/// The JSON Schema of `tools/NAME.yml`, for editors.
pub fn tool_schema() -> Value {
    TOOL_FILE.clone()
}

pub(crate) fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}
