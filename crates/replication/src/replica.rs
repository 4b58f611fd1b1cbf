//! A store as one copy of the journal.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use prusik_bus::{Journal, JournalEntry};
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_store::{Change, Error, FORMAT, Membership, Store};
use tokio::sync::watch;

use crate::entries::{BATCH_MAX, Entry, append, append_changes, apply};

/// A read waits this long at most for what other orchestrators have committed.
const CATCH_UP_MAX: Duration = Duration::from_secs(3);
/// Our own entries only move the read position, which can wait this long to be written.
const GATHER: Duration = Duration::from_millis(10);
/// After this much silence the journal is asked whether there really is nothing new.
const SILENCE: Duration = Duration::from_secs(1);
const SILENCE_MAX: Duration = Duration::from_secs(60);
const FOLLOW_PAUSE: Duration = Duration::from_millis(250);

/// Only the thread that commits may call the methods that write.
pub struct Replica {
    pub(crate) journal: Journal,
    pub(crate) store: Arc<Store>,
    /// How far the store has got.
    pub(crate) membership: watch::Sender<Membership>,
    pub(crate) behind: AtomicBool,
}

impl Replica {
    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// The store has not kept up with the journal for some seconds.
    pub fn is_behind(&self) -> bool {
        self.behind.load(Ordering::Relaxed)
    }

    pub async fn catch_up(&self) {
        let reached = async {
            let last = self.journal.last_seq().await.ok()?;
            self.membership.subscribe().wait_for(|membership| membership.read >= last).await.ok().map(drop)
        };
        // A slightly old answer is better than none.
        let _ = tokio::time::timeout(CATCH_UP_MAX, reached).await;
    }

    /// Appends each partition's changes, and applies those that the journal took. Gives the other partitions, each with
    /// the cause. Call [`Store::admit`] first: after an error here, the journal has a commit that the store lacks.
    pub async fn commit(&self, groups: BTreeMap<u8, Vec<Change>>) -> Result<Vec<(u8, Fault)>, Error> {
        let mut membership = self.membership.borrow().clone();
        let appends = groups.iter().map(|(partition, changes)| {
            append_changes(&self.journal, &self.store, *partition, membership.applied[usize::from(*partition)], changes)
        });
        let (results, mut taken, mut lost) = (join_all(appends).await, Vec::new(), Vec::new());
        for ((partition, changes), result) in groups.into_iter().zip(results) {
            match result.and_then(|seq| seq.ok_or(Fault::Elsewhere(partition))) {
                Ok(seq) => {
                    membership.applied[usize::from(partition)] = seq;
                    taken.extend(changes);
                }
                Err(cause) => lost.push((partition, cause)),
            }
        }
        taken.push(membership.change()?);
        self.store.apply(taken)?;
        self.membership.send_replace(membership);
        Ok(lost)
    }

    /// Appends a first entry to each, and gives those for which that worked. It fails where the store is behind.
    pub async fn fence(&self, wanted: PartitionSet) -> PartitionSet {
        let (mut membership, entry) = (self.membership.borrow().clone(), Entry::Owned { format: FORMAT });
        let appends =
            wanted.iter().map(|p| append(&self.journal, &self.store, p, membership.applied[usize::from(p)], &entry));
        let (results, mut won) = (join_all(appends).await, PartitionSet::default());
        for (partition, result) in wanted.iter().zip(results) {
            if let Ok(Some(seq)) = result {
                membership.applied[usize::from(partition)] = seq;
                won.insert(partition);
            }
        }
        self.membership.send_replace(membership);
        won
    }

    /// Gives the partitions that another orchestrator has written to.
    pub fn apply(&self, entries: Vec<JournalEntry>) -> Result<PartitionSet, Error> {
        let mut membership = self.membership.borrow().clone();
        let foreign = apply(&self.journal, &self.store, &mut membership, entries)?;
        self.membership.send_replace(membership);
        Ok(foreign)
    }

    /// Gives each new batch of entries to `take`, which must have [`Self::apply`] called with it. It never returns.
    pub async fn follow<F: Future<Output = Result<(), Fault>>>(&self, take: impl Fn(Vec<JournalEntry>) -> F) {
        let mut silence = SILENCE;
        loop {
            if let Err(error) = self.follow_until_error(&take, &mut silence).await {
                tracing::warn!(%error, "following the journal stopped, and starts again");
            }
            tokio::time::sleep(FOLLOW_PAUSE).await;
        }
    }

    async fn follow_until_error<F: Future<Output = Result<(), Fault>>>(
        &self,
        take: impl Fn(Vec<JournalEntry>) -> F,
        silence: &mut Duration,
    ) -> Result<(), Fault> {
        let read = self.membership.borrow().read;
        let (mut batches, mut last) = (self.journal.follow(read).await?.ready_chunks(BATCH_MAX), read);
        loop {
            let Ok(batch) = tokio::time::timeout(*silence, batches.next()).await else {
                // A cut connection can swallow the newest entries. Nothing later shows the gap, and until it is filled
                // this store cannot take their partitions.
                if last > self.membership.borrow().read {
                    // Or a large entry is slow to fetch, and must get through in the end.
                    *silence = SILENCE_MAX.min(*silence * 2);
                    return Err(Fault::failed("the newest entries did not arrive"));
                }
                last = self.journal.last_seq().await.unwrap_or(last);
                continue;
            };
            let Some(batch) = batch else { return Ok(()) };
            let entries = batch.into_iter().collect::<Result<Vec<_>, _>>()?;
            let full = entries.len() == BATCH_MAX;
            take(entries).await?;
            if !full {
                tokio::time::sleep(GATHER).await;
            }
            (last, *silence) = (read, SILENCE);
        }
    }
}
