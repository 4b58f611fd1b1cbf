//! Which versions are live and preview, and the record of every change to that.

use prusik_bus::now;
use prusik_conversation::Actor;
use prusik_messages::{DescriptionEdit, Release, ReleaseAction};
use prusik_store::{Error, Store, Table, Transaction};
use serde::{Deserialize, Serialize};

use super::Version;

pub(super) const POINTERS: &str = "pointers";
const HISTORY: &str = "history/";
const ROLLBACKS_MAX: usize = 100;
const HISTORY_LISTED_MAX: usize = 100;
const CHANGES_LISTED_MAX: usize = 50;

/// A version that is absent follows the folder.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Pointers {
    pub live: Option<String>,
    pub preview: Option<String>,
    /// What was live before, the latest last.
    pub earlier: Vec<String>,
    pub edit: Option<DescriptionEdit>,
    /// How many changes there have been. A change that was prepared under another count has lost a race.
    pub releases: u64,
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
        self.live = Some(version.id().into());
    }

    pub fn write(mut self, transaction: &mut Transaction<'_>, release: &Release) -> Result<(), Error> {
        self.releases += 1;
        transaction.insert(Table::Releases, &format!("{HISTORY}{:012}", self.releases), release)?;
        transaction.insert(Table::Releases, POINTERS, &self)
    }
}

pub(super) fn release(action: ReleaseAction, version: &Version, replaced: &Version, by: Actor) -> Release {
    let mut changes = version.changes_since(replaced);
    changes.truncate(CHANGES_LISTED_MAX);
    let (version, replaced) = (version.id().into(), replaced.id().into());
    Release { action, version, replaced, by, at: now(), changes, forced: false, gate: None }
}

/// Newest first.
pub(super) fn history(log: &Store) -> Result<Vec<Release>, Error> {
    let entries = log.table(Table::Releases, HISTORY).rev().take(HISTORY_LISTED_MAX);
    entries.map(|entry| entry.map(|(_, release)| release)).collect()
}
