//! The journal's entries: appending ours, and applying everyone's.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use prusik_bus::{Appended, Journal, JournalEntry};
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_store::{Change, Error, FORMAT, Membership, Store, decode, encode};
use serde::{Deserialize, Serialize};

const PURPOSE: &str = "journal";
pub(crate) const BATCH_MAX: usize = 512;

/// The body of a journal entry, sealed under the master key so that NATS can neither read nor forge one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Begun {
        journal: String,
        format: u8,
    },
    Seeded,
    /// A new owner's first entry, which fences the former one. It names the format of what follows, and a release of
    /// format 1 stops at it, as at any entry that it does not know.
    Owned {
        format: u8,
    },
    /// The same in format 1.
    Epoch,
    Commit(Vec<Change>),
}

pub(crate) fn open_entry(store: &Store, body: &[u8]) -> Result<Entry, Error> {
    decode(&store.unseal(PURPOSE, body).ok_or(Error::WrongMasterKey)?)
}

/// Gives the entry's position, or nothing if another owner has appended since `after`.
pub(crate) async fn append(
    journal: &Journal,
    store: &Store,
    partition: u8,
    after: u64,
    entry: &Entry,
) -> Result<Option<u64>, Fault> {
    let body = store.seal(PURPOSE, &encode(entry)?);
    match journal.append(partition, after, body.into()).await? {
        Appended::At(seq) => Ok(Some(seq)),
        Appended::Fenced => Ok(None),
    }
}

pub(crate) async fn append_changes(
    journal: &Journal,
    store: &Store,
    partition: u8,
    after: u64,
    changes: &[Change],
) -> Result<Option<u64>, Fault> {
    let (mut storing, mut destroying, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    for change in changes {
        match change {
            Change::Key(name, sealed) => storing.push(journal.put_key(partition, name, sealed.to_vec().into())),
            Change::DestroyKey(name) => destroying.push(journal.destroy_key(name)),
            _ => {}
        }
        rest.extend((!matches!(change, Change::Key(..))).then(|| change.clone()));
    }
    try_join_all(storing).await?;
    let seq = append(journal, store, partition, after, &Entry::Commit(rest)).await?;
    // Only after the fence has let the commit through: a former owner must not destroy a key that is in use.
    if seq.is_some() {
        try_join_all(destroying).await?;
    }
    Ok(seq)
}

/// Applies the entries that the store lacks, and gives the partitions in which it found commits or epochs of others.
pub(crate) fn apply(
    journal: &Journal,
    store: &Store,
    membership: &mut Membership,
    entries: Vec<JournalEntry>,
) -> Result<PartitionSet, Error> {
    let (mut changes, mut foreign) = (Vec::new(), PartitionSet::default());
    for JournalEntry { seq, partition, key, body } in entries {
        membership.read = membership.read.max(seq);
        let Some(applied) = membership.applied.get_mut(usize::from(partition)).filter(|applied| **applied < seq) else {
            continue;
        };
        if let Some(name) = key {
            changes.push(Change::Key(name, body.to_vec().into()));
            continue;
        }
        match open_entry(store, &body)? {
            Entry::Commit(committed) => changes.extend(committed),
            Entry::Seeded => membership.seeded = true,
            Entry::Owned { format } if format > FORMAT => return Err(Error::Newer(format)),
            Entry::Begun { .. } | Entry::Owned { .. } | Entry::Epoch => {}
        }
        *applied = seq;
        foreign.insert(partition);
    }
    if !changes.is_empty() || !foreign.is_empty() {
        changes.push(membership.change()?);
    }
    destroy_again(journal, store, &changes)?;
    store.apply(changes).map(|()| foreign)
}

/// An owner destroys keys in the journal just after its commit. In case it died in between, each reader does so too.
fn destroy_again(journal: &Journal, store: &Store, changes: &[Change]) -> Result<(), Error> {
    let mut arrived = BTreeSet::new();
    for change in changes {
        match change {
            Change::Key(name, _) => drop(arrived.insert(name)),
            Change::DestroyKey(name) if arrived.contains(name) || store.holds_key(name)? => {
                let (journal, name) = (journal.clone(), name.clone());
                tokio::spawn(async move {
                    if let Err(error) = journal.destroy_key(&name).await {
                        tracing::warn!(%error, name, "an erased key may still be in the journal");
                    }
                });
            }
            _ => {}
        }
    }
    Ok(())
}
