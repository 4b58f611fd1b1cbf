//! The text of a workspace's files: what is versioned, stored and loaded again for replay.

use std::collections::BTreeMap;

use ring::digest;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// Text by relative path, with `/` between folders.
    pub files: BTreeMap<String, String>,
}

impl Source {
    /// Twelve hex digits of a SHA-256 over every path and text.
    pub fn version(&self) -> String {
        let mut hash = digest::Context::new(&digest::SHA256);
        for part in self.files.iter().flat_map(|(path, text)| [path, text]) {
            hash.update(&(part.len() as u64).to_be_bytes());
            hash.update(part.as_bytes());
        }
        hex::encode(&hash.finish().as_ref()[..6])
    }
}
