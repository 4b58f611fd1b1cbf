//! Loaded workspace versions. Thousands of conversations share a few, and loading one compiles its schemas.

use std::collections::BTreeMap;
use std::sync::Arc;

use prusik_workspace::{Source, Text, VersionCache, Workspace};

use crate::{Error, printable};

#[derive(Default)]
pub struct Workspaces(VersionCache<Arc<Workspace>>);

impl Workspaces {
    pub(crate) fn loaded(&self, version: &str) -> Option<Arc<Workspace>> {
        self.0.get(version)
    }

    pub fn load(&self, version: &str, files: BTreeMap<String, Text>) -> Result<Arc<Workspace>, Error> {
        if let Some(known) = self.0.get(version).filter(|known| known.source.files == files) {
            return Ok(known);
        }
        let bad = |problem: &str| Error::BadVersion { version: printable(version), problem: printable(problem) };
        let source = Source { files };
        if source.version() != version {
            return Err(bad("its files are not the ones that it was made from"));
        }
        let workspace = Arc::new(Workspace::stored(source).map_err(|error| bad(&error.to_string()))?);
        self.0.get_or_insert(version, &workspace.source, || workspace.clone());
        Ok(workspace)
    }
}
