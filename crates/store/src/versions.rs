//! Workspace versions. Each is a list of its files' digests, and a text is stored once however many lists name it.

use prusik_messages::Files;
use prusik_workspace::{Source, Text, Workspace};

use crate::{Error, Store, Table, Transaction};

/// By path.
pub fn digests(source: &Source) -> Files {
    source.files.iter().map(|(path, text)| (path.clone(), text.digest().to_owned())).collect()
}

impl Store {
    pub fn version(&self, version: &str) -> Result<Option<Source>, Error> {
        self.version_where(version, |_| true)
    }

    /// With at least the files whose paths are wanted.
    pub fn version_where(&self, version: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Option<Source>, Error> {
        let committed = self.begin();
        let Some(digests) = committed.value::<Files>(Table::VersionLists, version)? else {
            // Format 1 stored each version whole.
            return committed.value(Table::Versions, version);
        };
        let damaged = || Error::Damaged(format!("workspace version {version}"));
        let file = |(path, digest): (String, String)| match Text::loaded(&digest) {
            Some(text) => Ok((path, text)),
            None => Ok((path, committed.value(Table::Files, &digest)?.ok_or_else(damaged)?)),
        };
        digests.into_iter().filter(|(path, _)| is_wanted(path)).map(file).collect::<Result<Source, Error>>().map(Some)
    }
}

impl Transaction<'_> {
    /// Adds whatever of it is not committed.
    ///
    /// A file that only waits in this transaction is added again, since it may belong to a partition whose commit the
    /// journal refuses.
    pub fn keep_version(&mut self, Workspace { version, source, .. }: &Workspace) -> Result<(), Error> {
        if self.versions.contains(version) {
            return Ok(());
        }
        let committed = self.store.begin();
        let has = |transaction: &Transaction<'_>, table: Table, name: &str| {
            transaction.get(&table.place(name)).map(|value| value.is_some())
        };
        if has(&committed, Table::Versions, version)? {
            self.versions.insert(version.clone());
            return Ok(());
        }
        let mut whole = has(&committed, Table::VersionLists, version)?;
        if !whole {
            if has(self, Table::VersionLists, version)? {
                return Ok(());
            }
            self.insert(Table::VersionLists, version, &digests(source))?;
        }
        for text in source.files.values() {
            if !has(&committed, Table::Files, text.digest())? {
                self.insert(Table::Files, text.digest(), text)?;
                whole = false;
            }
        }
        self.versions.extend(whole.then(|| version.clone()));
        Ok(())
    }
}
