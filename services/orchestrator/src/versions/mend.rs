//! The part of a repair that knows about versions.

use prusik_log::{Error, Log, Shelf};
use prusik_workspace::Workspace;

use super::pointers::{POINTERS, Pointers};

/// Stores the folder's version again, in case it is one that was lost, and lets whatever still points to a lost one
/// follow the folder. Gives what has changed for the operator.
pub fn mend_versions(log: &Log, folder: Option<Workspace>) -> Result<Vec<String>, Error> {
    let mut transaction = log.begin();
    if let Some(workspace) = folder {
        super::Version::new(workspace.into()).store(&mut transaction)?;
    }
    let (stored, before) = (transaction.shelved_names(Shelf::Versions, "")?, Pointers::read(&transaction)?);
    let (mut pointers, mut lost) = (before.clone(), Vec::new());
    pointers.earlier.retain(|version| stored.contains(version));
    for (name, pointer) in [("live", &mut pointers.live), ("preview", &mut pointers.preview)] {
        if let Some(version) = pointer.take_if(|version| !stored.contains(version)) {
            lost.push(format!("the {name} version {version}, so {name} follows the workspace folder"));
        }
    }
    if pointers != before {
        transaction.shelve(Shelf::Releases, POINTERS, &pointers)?;
    }
    transaction.commit().map(|()| lost)
}
