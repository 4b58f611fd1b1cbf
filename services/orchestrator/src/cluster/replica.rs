//! Keeping a store and the journal the same: appending our commits, and applying everyone else's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::{join_all, try_join_all};
use prusik_bus::{Appended, Journal, JournalEntry};
use prusik_conversation::SHARED_PARTITION;
use prusik_store::{Change, Error, FORMAT, Membership, Store, decode, encode};

use super::{Cluster, Entry};
use crate::committer::Committer;
use crate::engine::Engine;
use crate::partitions::Partitions;

const PURPOSE: &str = "journal";
pub(super) const BATCH_MAX: usize = 512;
/// Our own entries only move the read position, which can wait this long to be written.
const GATHER: Duration = Duration::from_millis(10);
/// After this much silence the journal is asked whether there really is nothing new.
const SILENCE: Duration = Duration::from_secs(1);
const SILENCE_MAX: Duration = Duration::from_secs(60);

pub(super) fn open_entry(log: &Store, body: &[u8]) -> Result<Entry, Error> {
    decode(&log.unseal(PURPOSE, body).ok_or(Error::WrongMasterKey)?)
}

/// Gives the entry's position, or nothing if another owner has appended since `after`.
pub(super) async fn append(
    journal: &Journal,
    log: &Store,
    partition: u8,
    after: u64,
    entry: &Entry,
) -> Result<Option<u64>, String> {
    let body = log.seal(PURPOSE, &encode(entry).map_err(|error| error.to_string())?);
    match journal.append(partition, after, body.into()).await.map_err(|error| error.to_string())? {
        Appended::At(seq) => Ok(Some(seq)),
        Appended::Fenced => Ok(None),
    }
}

pub(super) async fn append_changes(
    journal: &Journal,
    log: &Store,
    partition: u8,
    after: u64,
    changes: &[Change],
) -> Result<Option<u64>, String> {
    let (mut storing, mut destroying, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    for change in changes {
        match change {
            Change::Key(name, sealed) => storing.push(journal.put_key(partition, name, sealed.to_vec().into())),
            Change::DestroyKey(name) => destroying.push(journal.destroy_key(name)),
            _ => {}
        }
        rest.extend((!matches!(change, Change::Key(..))).then(|| change.clone()));
    }
    try_join_all(storing).await.map_err(|error| error.to_string())?;
    let seq = append(journal, log, partition, after, &Entry::Commit(rest)).await?;
    // Only after the fence has let the commit through: a former owner must not destroy a key that is in use.
    if seq.is_some() {
        try_join_all(destroying).await.map_err(|error| error.to_string())?;
    }
    Ok(seq)
}

/// Applies the entries that the store lacks, and gives the partitions in which it found commits or epochs of others.
pub(super) fn apply(
    journal: &Journal,
    log: &Store,
    membership: &mut Membership,
    entries: Vec<JournalEntry>,
) -> Result<Partitions, Error> {
    let (mut changes, mut foreign) = (Vec::new(), Partitions::default());
    for JournalEntry { seq, partition, key, body } in entries {
        membership.read = membership.read.max(seq);
        let Some(applied) = membership.applied.get_mut(usize::from(partition)).filter(|applied| **applied < seq) else {
            continue;
        };
        if let Some(name) = key {
            changes.push(Change::Key(name, body.to_vec().into()));
            continue;
        }
        match open_entry(log, &body)? {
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
    destroy_again(journal, log, &changes)?;
    log.apply(changes).map(|()| foreign)
}

/// An owner destroys keys in the journal just after its commit. In case it died in between, each reader does so too.
fn destroy_again(journal: &Journal, log: &Store, changes: &[Change]) -> Result<(), Error> {
    let mut arrived = BTreeSet::new();
    for change in changes {
        match change {
            Change::Key(name, _) => drop(arrived.insert(name)),
            Change::DestroyKey(name) if arrived.contains(name) || log.holds_key(name)? => {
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

pub(crate) async fn follow(engine: Arc<Engine>) {
    let Some(cluster) = &engine.cluster else { return };
    let mut silence = SILENCE;
    while engine.failure.get().is_none() {
        if let Err(error) = follow_until_error(&engine, cluster, &mut silence).await {
            tracing::warn!(error, "following the journal stopped, and starts again");
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

async fn follow_until_error(engine: &Engine, cluster: &Cluster, silence: &mut Duration) -> Result<(), String> {
    let read = cluster.membership.borrow().read;
    let mut batches = cluster.journal.follow(read).await.map_err(|error| error.to_string())?.ready_chunks(BATCH_MAX);
    let mut last = read;
    loop {
        let Ok(batch) = tokio::time::timeout(*silence, batches.next()).await else {
            // A cut connection can swallow the newest entries. Nothing later shows the gap, and until it is filled
            // this store cannot take their partitions.
            if last > cluster.membership.borrow().read {
                // Or a large entry is slow to fetch, and must get through in the end.
                *silence = SILENCE_MAX.min(*silence * 2);
                return Err("the newest entries did not arrive".into());
            }
            last = cluster.journal.last_seq().await.unwrap_or(last);
            continue;
        };
        let Some(batch) = batch else { return Ok(()) };
        let entries = batch.into_iter().collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
        let full = entries.len() == BATCH_MAX;
        engine.between_groups(move |committer| committer.apply_entries(entries)).await?;
        if !full {
            tokio::time::sleep(GATHER).await;
        }
        (last, *silence) = (read, SILENCE);
    }
}

impl Committer<'_> {
    fn apply_entries(&mut self, entries: Vec<JournalEntry>) -> Result<(), Error> {
        let engine = self.engine;
        let Some(cluster) = &engine.cluster else { return Ok(()) };
        let mut membership = cluster.membership.borrow().clone();
        let foreign = apply(&cluster.journal, &engine.log, &mut membership, entries)?;
        cluster.membership.send_replace(membership);
        self.resign(foreign, "another orchestrator has taken it over");
        match foreign.contains(SHARED_PARTITION).then(|| engine.reload()) {
            // A store that lags can hold a value whose key has gone since. The entry that replaced it is still to come.
            Some(Err(error @ Error::Damaged(_))) => {
                tracing::info!(%error, "versions and secrets stay as they were until more of the journal is read");
                Ok(())
            }
            reloaded => reloaded.unwrap_or(Ok(())),
        }
    }

    /// Journals a group's changes, applies those that the journal took, and gives the partitions of the rest.
    pub fn replicate(&mut self, cluster: &Cluster, groups: BTreeMap<u8, Vec<Change>>) -> Result<Partitions, Error> {
        let (log, mut membership) = (&self.engine.log, cluster.membership.borrow().clone());
        // Before the journal has them, since this store must then be able to follow.
        log.admit(groups.values().flatten())?;
        let appends = groups.iter().map(|(partition, changes)| {
            append_changes(&cluster.journal, log, *partition, membership.applied[usize::from(*partition)], changes)
        });
        let results = tokio::runtime::Handle::current().block_on(join_all(appends));
        let (mut taken, mut lost) = (Vec::new(), Partitions::default());
        for ((partition, changes), result) in groups.into_iter().zip(results) {
            match result.and_then(|seq| seq.ok_or_else(|| "another orchestrator has taken it over".into())) {
                Ok(seq) => {
                    membership.applied[usize::from(partition)] = seq;
                    taken.extend(changes);
                }
                Err(cause) => {
                    self.resign(Partitions::only(partition), &cause);
                    lost.insert(partition);
                }
            }
        }
        taken.push(membership.change()?);
        let applied = self.engine.log.apply(taken);
        applied.inspect_err(|_| self.resign(Partitions::ALL, "the journal has a commit that this store lacks"))?;
        cluster.membership.send_replace(membership);
        Ok(lost)
    }

    /// Appends an epoch to each, and gives those for which that worked. It fails where this store is behind.
    pub fn fence(&mut self, cluster: &Cluster, wanted: Partitions) -> Partitions {
        let mut membership = cluster.membership.borrow().clone();
        let epoch = Entry::Owned { format: FORMAT };
        let appends = wanted
            .iter()
            .map(|p| append(&cluster.journal, &self.engine.log, p, membership.applied[usize::from(p)], &epoch));
        let results = tokio::runtime::Handle::current().block_on(join_all(appends));
        let mut won = Partitions::default();
        for (partition, result) in wanted.iter().zip(results) {
            if let Ok(Some(seq)) = result {
                membership.applied[usize::from(partition)] = seq;
                won.insert(partition);
            }
        }
        cluster.membership.send_replace(membership);
        won
    }
}
