//! The workspace versions that were used last, within a budget of bytes.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use lru::LruCache;

use crate::{Source, layout};

const BYTES_MAX: usize = 96 * 1024 * 1024;
/// Kept whatever their size: live, preview, and two that turns may still be running under.
const VERSIONS_MIN: usize = 4;
/// A document's text, its passages and its search index. Versions share all three.
const BYTES_PER_DOCUMENT_BYTE: usize = 4;
/// The text and what is compiled from it, which each version has for itself.
const BYTES_PER_YAML_BYTE: usize = 32;
const BYTES_PER_FILE: usize = 512;
const BYTES_PER_VERSION: usize = 64 * 1024;

/// Holds whatever is made from a [`Source`], by its version.
pub struct VersionCache<V>(Mutex<LruCache<String, (Source, V)>>);

impl<V> Default for VersionCache<V> {
    fn default() -> Self {
        Self(Mutex::new(LruCache::unbounded()))
    }
}

impl<V: Clone> VersionCache<V> {
    pub fn get(&self, version: &str) -> Option<V> {
        self.entries().get(version).map(|(_, value)| value.clone())
    }

    /// Gives the value that was there already, if there was one.
    pub fn get_or_insert(&self, version: &str, source: &Source, make: impl FnOnce() -> V) -> V {
        let mut entries = self.entries();
        if let Some((_, value)) = entries.get(version) {
            return value.clone();
        }
        let value = make();
        entries.put(version.to_owned(), (source.clone(), value.clone()));
        let (mut counted, mut bytes) = (BTreeSet::new(), 0);
        let fitting = entries.iter().take_while(|(_, (source, _))| {
            bytes += added_bytes(source, &mut counted);
            bytes <= BYTES_MAX
        });
        let kept = fitting.count().max(VERSIONS_MIN);
        while entries.len() > kept {
            entries.pop_lru();
        }
        value
    }

    fn entries(&self) -> MutexGuard<'_, LruCache<String, (Source, V)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An estimate of what a version takes beyond the documents in `counted`.
fn added_bytes<'a>(source: &'a Source, counted: &mut BTreeSet<&'a str>) -> usize {
    let files = source.files.iter().map(|(path, text)| match layout::document_base(path) {
        Some(_) if !counted.insert(text.digest()) => BYTES_PER_FILE,
        Some(_) => BYTES_PER_FILE + text.len() * BYTES_PER_DOCUMENT_BYTE,
        None => BYTES_PER_FILE + text.len() * BYTES_PER_YAML_BYTE,
    });
    BYTES_PER_VERSION + files.sum::<usize>()
}
