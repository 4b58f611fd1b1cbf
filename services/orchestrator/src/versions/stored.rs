//! Versions in the store. Each is a list of its files' digests, and a text is stored once however many lists name it.

use prusik_messages::Files;
use prusik_store::{Error, Store, Table, Transaction};
use prusik_workspace::{Source, Text, Workspace};

pub(super) fn damaged(version: &str) -> Error {
    Error::Damaged(format!("workspace version {version}"))
}

/// By path.
pub(super) fn digests(source: &Source) -> Files {
    source.files.iter().map(|(path, text)| (path.clone(), text.digest().to_owned())).collect()
}

pub(super) fn read(log: &Store, version: &str) -> Result<Option<Source>, Error> {
    let committed = log.begin();
    let Some(digests) = committed.value::<Files>(Table::VersionLists, version)? else {
        // Format 1 stored each version whole.
        return committed.value(Table::Versions, version);
    };
    let file = |(path, digest): (String, String)| match Text::loaded(&digest) {
        Some(text) => Ok((path, text)),
        None => Ok((path, committed.value(Table::Files, &digest)?.ok_or_else(|| damaged(version))?)),
    };
    digests.into_iter().map(file).collect::<Result<Source, Error>>().map(Some)
}

/// Adds whatever of it is not committed, and says whether all of it was.
///
/// A file that only waits in `transaction` is added again, since it may belong to a partition whose commit is refused.
pub(super) fn write(log: &Store, transaction: &mut Transaction<'_>, workspace: &Workspace) -> Result<bool, Error> {
    let (committed, version) = (log.begin(), &workspace.version);
    if has(&committed, Table::Versions, version)? {
        return Ok(true);
    }
    let mut whole = has(&committed, Table::VersionLists, version)?;
    if !whole {
        if has(transaction, Table::VersionLists, version)? {
            return Ok(false);
        }
        transaction.insert(Table::VersionLists, version, &digests(&workspace.source))?;
    }
    for text in workspace.source.files.values() {
        if !has(&committed, Table::Files, text.digest())? {
            transaction.insert(Table::Files, text.digest(), text)?;
            whole = false;
        }
    }
    Ok(whole)
}

fn has(transaction: &Transaction<'_>, table: Table, name: &str) -> Result<bool, Error> {
    Ok(transaction.names(table, name)?.iter().any(|found| found == name))
}
