//! The part of a repair that knows about versions.

use prusik_store::{Error, Store, Table};
use prusik_workspace::Workspace;

use crate::pointers::{POINTERS, Pointers};

/// Stores the folder's version again, in case it is one that was lost, and lets whatever still points to a lost one
/// follow the folder. Gives what has changed for the operator.
pub fn mend_versions(store: &Store, folder: Option<Workspace>) -> Result<Vec<String>, Error> {
    let mut transaction = store.begin();
    if let Some(workspace) = folder {
        transaction.keep_version(&workspace)?;
        transaction.commit()?;
    }
    let (is_whole, before) =
        (|version: &str| matches!(store.version(version), Ok(Some(_))), Pointers::read(&transaction)?);
    let (mut pointers, mut lost) = (before.clone(), Vec::new());
    pointers.earlier.retain(|version| is_whole(version));
    for (name, pointer) in [("live", &mut pointers.live), ("preview", &mut pointers.preview)] {
        if let Some(version) = pointer.take_if(|version| !is_whole(version)) {
            lost.push(format!("the {name} version {version}, so {name} follows the workspace folder"));
        }
    }
    if pointers != before {
        transaction.insert(Table::Releases, POINTERS, &pointers)?;
    }
    transaction.commit().map(|()| lost)
}
