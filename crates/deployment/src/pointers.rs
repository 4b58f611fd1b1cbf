//! Which versions are live and preview, and the record of every change to that.

use prusik_messages::{DescriptionEdit, DocumentEdit, Release};
use prusik_store::{Error, Store, Table, Transaction};
use serde::{Deserialize, Serialize};

use crate::version::Version;

pub(crate) const POINTERS: &str = "pointers";
const HISTORY: &str = "history/";
const ROLLBACKS_MAX: usize = 100;
const HISTORY_LISTED_MAX: usize = 100;

/// A version that is absent follows the folder.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pointers {
    pub live: Option<String>,
    pub preview: Option<String>,
    /// What was live before, the latest last.
    pub earlier: Vec<String>,
    pub edit: Option<DescriptionEdit>,
    #[serde(default)]
    pub documents: Vec<DocumentEdit>,
    /// How many changes there have been. A change that was prepared under another count has lost a race.
    pub releases: u64,
    /// Live is the folder as it stood at the first push, and nothing has been published since.
    #[serde(default)]
    pub provisional: bool,
}

impl Pointers {
    pub fn read(transaction: &Transaction<'_>) -> Result<Self, Error> {
        Ok(transaction.value(Table::Releases, POINTERS)?.unwrap_or_default())
    }

    pub fn go_live(&mut self, version: &Version, replaced: &Version) {
        if version.id() != replaced.id() {
            self.earlier.push(replaced.id().into());
            self.earlier.drain(..self.earlier.len().saturating_sub(ROLLBACKS_MAX));
        }
        (self.live, self.provisional) = (Some(version.id().into()), false);
    }

    pub fn write(mut self, transaction: &mut Transaction<'_>, release: &Release) -> Result<(), Error> {
        self.releases += 1;
        transaction.insert(Table::Releases, &format!("{HISTORY}{:012}", self.releases), release)?;
        transaction.insert(Table::Releases, POINTERS, &self)
    }
}

/// Newest first.
pub fn history(store: &Store) -> Result<Vec<Release>, Error> {
    let entries = store.table(Table::Releases, HISTORY).rev().take(HISTORY_LISTED_MAX);
    entries.map(|entry| entry.map(|(_, release)| release)).collect()
}
