//! Reading the journal as changes to a store.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use prusik_bus::{Entries, Journal, JournalEntry};
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_store::{Change, Error, FORMAT, Membership};

use crate::entries::{Entry, KEYS_AT_ONCE_MAX, destroy_keys, destroyed_keys, open_entry};
use crate::replica::Replica;

const REOPEN_PAUSE: Duration = Duration::from_millis(200);
const FAILURES_MAX: u32 = 10;

/// Entries in order, each with the changes that its reader wants.
pub struct Batch {
    pub(crate) entries: Vec<Read>,
    /// A key was gone, so a later entry destroys it.
    pub(crate) lacks_keys: bool,
}

pub(crate) struct Read {
    pub seq: u64,
    pub partition: u8,
    pub id: String,
    pub kind: Kind,
    pub changes: Vec<Change>,
}

#[derive(PartialEq)]
pub(crate) enum Kind {
    /// A message of format 1 that holds a key, and is no part of its partition's chain.
    Key,
    Seeded,
    /// It erases a conversation.
    Erasure,
    Other,
}

pub(crate) enum Stopped {
    /// The next entry is gone, and only a snapshot has what it held.
    Trimmed,
    Failed(Fault),
}

impl<E: Into<Fault>> From<E> for Stopped {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Stopped {
    pub fn fault(self) -> Fault {
        match self {
            Self::Trimmed => Fault::failed("the journal was trimmed while it was read. Try again"),
            Self::Failed(fault) => fault,
        }
    }
}

pub(crate) struct Reader<'a> {
    journal: &'a Journal,
    entries: Option<Entries>,
    /// The last entry that was given out.
    pub position: u64,
}

impl<'a> Reader<'a> {
    pub fn after(journal: &'a Journal, position: u64) -> Self {
        Self { journal, entries: None, position }
    }

    /// Waits for at least one entry, through brief faults of NATS.
    pub async fn next(&mut self) -> Result<Vec<JournalEntry>, Stopped> {
        let mut failures = 0;
        loop {
            match self.try_next().await {
                Err(Stopped::Failed(_)) if failures < FAILURES_MAX => failures += 1,
                read => return read,
            }
            tokio::time::sleep(REOPEN_PAUSE).await;
        }
    }

    async fn try_next(&mut self) -> Result<Vec<JournalEntry>, Stopped> {
        let mut entries = match self.entries.take() {
            Some(entries) => entries,
            None => self.journal.follow(self.position).await?,
        };
        let (batch, mut position) = (entries.next().await?, self.position);
        // Format 1 has holes where keys were erased, but its first entry stays until a trim.
        let hole = batch.iter().map(|entry| (std::mem::replace(&mut position, entry.seq) + 1, entry.seq));
        if let Some((wanted, _)) = Vec::from_iter(hole).into_iter().find(|(wanted, found)| wanted != found)
            && self.journal.extent().await?.first > wanted
        {
            return Err(Stopped::Trimmed);
        }
        (self.entries, self.position) = (Some(entries), position);
        Ok(batch)
    }
}

impl Batch {
    /// Keeps the changes to `wanted` of the entries that `is_new`, with their keys. It also finishes each erasure in
    /// NATS, in case its writer could not, so no reader moves past one that is unfinished.
    pub(crate) async fn open(
        replica: &Replica,
        entries: Vec<JournalEntry>,
        wanted: PartitionSet,
        is_new: impl Fn(&JournalEntry) -> bool,
    ) -> Result<Self, Fault> {
        let (mut reads, mut destroyed) = (Vec::new(), HashSet::new());
        for entry in entries {
            let is_new = is_new(&entry);
            let JournalEntry { seq, partition, id, erases, key, body, .. } = entry;
            let (kind, mut changes) = match key {
                Some(name) => (Kind::Key, vec![Change::Key(name, body.to_vec().into())]),
                None if !is_new && !erases => (Kind::Other, Vec::new()),
                None => match open_entry(&replica.store, &body)? {
                    Entry::Commit(changes) if changes.iter().any(|it| matches!(it, Change::DeleteMedia(_))) => {
                        (Kind::Erasure, changes)
                    }
                    Entry::Commit(changes) => (Kind::Other, changes),
                    Entry::Seeded => (Kind::Seeded, Vec::new()),
                    Entry::Owned { format } if format > FORMAT => {
                        return Err(Fault::Broken(Error::Newer(format).to_string()));
                    }
                    Entry::Begun { .. } | Entry::Owned { .. } | Entry::Epoch => (Kind::Other, Vec::new()),
                },
            };
            changes.retain(|change| wanted.contains(change.partition()));
            destroyed.extend(destroyed_keys(&changes).cloned());
            changes.retain(|_| is_new);
            reads.push(Read { seq, partition, id, kind, changes });
        }
        let lists = reads.iter_mut().map(|read| &mut read.changes).collect();
        let lacks_keys = fetch_keys(&replica.journal, lists, &destroyed).await?;
        destroy_keys(&replica.journal, destroyed.into_iter().collect()).await?;
        Ok(Self { entries: reads, lacks_keys })
    }

    pub(crate) fn into_changes(self) -> Vec<Change> {
        self.entries.into_iter().flat_map(|read| read.changes).collect()
    }

    /// Moves the membership past these entries. Gives the changes of those that are new to it, and their partitions.
    pub(crate) fn advance(self, membership: &mut Membership) -> (Vec<Change>, PartitionSet) {
        let (mut changes, mut written) = (Vec::new(), PartitionSet::default());
        for Read { seq, partition, kind, changes: theirs, .. } in self.entries {
            membership.read = membership.read.max(seq);
            membership.seeded |= kind == Kind::Seeded;
            if kind == Kind::Erasure {
                membership.erased = seq;
            }
            let Some(applied) = membership.applied.get_mut(usize::from(partition)).filter(|it| **it < seq) else {
                continue;
            };
            changes.extend(theirs);
            if kind != Kind::Key {
                *applied = seq;
                written.insert(partition);
            }
        }
        (changes, written)
    }
}

/// Fills in the keys that are only named, and drops those that are gone. Says whether any but the `destroyed` were.
pub(crate) async fn fetch_keys(
    journal: &Journal,
    lists: Vec<&mut Vec<Change>>,
    destroyed: &HashSet<String>,
) -> Result<bool, Fault> {
    let named = lists.iter().flat_map(|list| list.iter()).filter_map(|change| match change {
        Change::Key(name, sealed) if sealed.is_empty() && !destroyed.contains(name) => Some(name.clone()),
        _ => None,
    });
    let fetch = |name: String| async move { journal.key(&name).await.map(|key| (name, key)) };
    let fetching = stream::iter(Vec::from_iter(named)).map(fetch).buffer_unordered(KEYS_AT_ONCE_MAX);
    let keys: HashMap<_, _> = fetching.try_collect().await?;
    for list in lists {
        list.retain_mut(|change| match change {
            Change::Key(name, sealed) if sealed.is_empty() => {
                keys.get(name).and_then(Option::as_ref).map(|key| *sealed = key.to_vec().into()).is_some()
            }
            _ => true,
        });
    }
    Ok(keys.values().any(Option::is_none))
}
