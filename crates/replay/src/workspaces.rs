//! Loaded workspace versions. Thousands of conversations share a few, and loading one compiles its schemas.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use prusik_workspace::{Severity, Source, Workspace};

use crate::{Error, printable};

const VERSIONS_MAX: usize = 64;

#[derive(Default)]
pub struct Workspaces(Mutex<BTreeMap<String, Arc<Workspace>>>);

impl Workspaces {
    pub(crate) fn load(&self, version: &str, files: BTreeMap<String, String>) -> Result<Arc<Workspace>, Error> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = lock().get(version).cloned();
        if let Some(known) = known.filter(|known| known.source.files == files) {
            return Ok(known);
        }
        let bad = |problem: &str| Error::BadVersion { version: printable(version), problem: printable(problem) };
        let source = Source { files };
        if source.version() != version {
            return Err(bad("its files are not the ones that it was made from"));
        }
        let workspace = Arc::new(Workspace::load(source).map_err(|diagnostics| {
            let first = diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error);
            bad(&first.map(|first| format!("{}:{}: {}", first.file, first.line, first.message)).unwrap_or_default())
        })?);
        let mut loaded = lock();
        if loaded.len() >= VERSIONS_MAX {
            loaded.clear();
        }
        loaded.insert(version.to_owned(), workspace.clone());
        Ok(workspace)
    }
}
