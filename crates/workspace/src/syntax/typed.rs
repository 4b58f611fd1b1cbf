//! A parsed file as its Rust type.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::conform::conform;
use super::place::File;
use super::yaml::{Bounds, Node};

/// A file of a stored version. It has no problems to give, so none can stop the version from loading.
pub(crate) struct Stored<T> {
    pub value: T,
    /// Whether every key and value found its place in `value`.
    pub understood: bool,
    root: Node,
}

impl<T: DeserializeOwned> Stored<T> {
    /// `schema` is that of `T`.
    pub fn read(text: &str, schema: &Value) -> Option<Self> {
        let file = File::within("", text, Bounds::CEILINGS);
        Some(Self { value: file.typed(schema)?, understood: !file.incomplete.get(), root: file.root? })
    }

    /// Whether the key is written, even with no value.
    pub fn has(&self, keys: &[&str]) -> bool {
        keys.iter().try_fold(&self.root, |node, key| Some(&node.entry(key)?.value)).is_some()
    }
}

impl File {
    /// Whatever fits `schema`, which is that of `T`.
    pub fn typed<T: DeserializeOwned>(&self, schema: &Value) -> Option<T> {
        let value = conform(&self.at(), schema)?;
        let unreadable = |error: &serde_json::Error| self.at().error(error.to_string(), "Correct that value.");
        serde_json::from_value(value).inspect_err(unreadable).ok()
    }
}
