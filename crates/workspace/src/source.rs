//! The text of a workspace's files: what is versioned, stored and loaded again for replay.

use std::collections::BTreeMap;

use ring::digest;
use serde::{Deserialize, Serialize};

use crate::Text;
use crate::layout::document_base;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// Text by relative path, with `/` between folders.
    pub files: BTreeMap<String, Text>,
}

impl<P: Into<String>, T: Into<Text>> FromIterator<(P, T)> for Source {
    fn from_iter<I: IntoIterator<Item = (P, T)>>(files: I) -> Self {
        Self { files: files.into_iter().map(|(path, text)| (path.into(), text.into())).collect() }
    }
}

impl Source {
    /// A copy of each file that shares nothing, for a message or a comparison.
    pub fn to_strings(&self) -> BTreeMap<String, String> {
        self.files.iter().map(|(path, text)| (path.clone(), text.to_string())).collect()
    }

    /// Without the knowledge, which is most of its size.
    pub fn outline(&self) -> Self {
        self.files.iter().filter(|(path, _)| document_base(path).is_none()).map(|(p, text)| (p, text.clone())).collect()
    }

    /// Twelve hex digits of a SHA-256 over every path and text.
    pub fn version(&self) -> String {
        let mut hash = digest::Context::new(&digest::SHA256);
        for part in self.files.iter().flat_map(|(path, text)| [path.as_str(), text]) {
            hash.update(&(part.len() as u64).to_be_bytes());
            hash.update(part.as_bytes());
        }
        hex::encode(&hash.finish().as_ref()[..6])
    }
}
