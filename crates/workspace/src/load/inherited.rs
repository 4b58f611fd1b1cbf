//! What a tool takes from the manifest.

use std::collections::BTreeMap;

use crate::syntax::manifest::{Backend, McpServer};

pub(super) struct Inherited {
    pub has_auth: bool,
    pub has_base_url: bool,
    pub backend: Backend,
    /// `None` if they cannot be read.
    pub mcp: Option<BTreeMap<String, McpServer>>,
}

impl Inherited {
    /// For a manifest that cannot be read: no tool is blamed for what it might have supplied.
    pub fn unknown() -> Self {
        Self { has_auth: true, has_base_url: true, backend: Backend::default(), mcp: None }
    }
}
