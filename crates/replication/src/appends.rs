//! The appends that are under way, at most one for each partition. Only the thread that commits has them.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{MaybeDone, join_all, maybe_done};
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_store::{Change, Error, FORMAT};
use tokio::task::JoinHandle;

use crate::ahead::Ahead;
use crate::entries::{Entry, append, random_id};
use crate::reading::Batch;
use crate::replica::Replica;

/// An append that takes longer goes on in the background, so that it holds up no other partition.
const WAIT_MAX: Duration = Duration::from_millis(100);

pub struct Appends {
    replica: Arc<Replica>,
    pending: BTreeMap<u8, Pending>,
    ahead: Ahead,
}

struct Pending {
    id: String,
    changes: Vec<Change>,
    outcome: MaybeDone<JoinHandle<Result<Option<u64>, Fault>>>,
    waited_for: bool,
}

#[derive(Default)]
pub struct Settled {
    /// The journal and the store both have their appends.
    pub confirmed: PartitionSet,
    /// Another orchestrator has written to these, or it is unknown whether our append is there.
    pub lost: Vec<(u8, Fault)>,
}

impl Appends {
    pub fn new(replica: Arc<Replica>) -> Self {
        Self { replica, pending: BTreeMap::new(), ahead: Ahead::default() }
    }

    pub fn pending(&self) -> PartitionSet {
        self.pending.keys().copied().collect()
    }

    /// Call [`prusik_store::Store::admit`] first.
    pub fn commit(&mut self, partition: u8, changes: Vec<Change>) {
        self.start(partition, Entry::Commit(changes.clone()), changes);
    }

    /// Appends a new owner's first entry. That fails where the store is behind.
    pub fn fence(&mut self, partition: u8) {
        self.start(partition, Entry::Owned { format: FORMAT }, Vec::new());
    }

    fn start(&mut self, partition: u8, entry: Entry, changes: Vec<Change>) {
        let (replica, id) = (self.replica.clone(), random_id());
        let place = (partition, replica.applied(partition), id.clone());
        let task = tokio::spawn(async move { append(&replica.journal, &replica.store, place, entry).await });
        self.pending.insert(partition, Pending { id, changes, outcome: maybe_done(task), waited_for: false });
    }

    /// If they reach the journal all the same, they are read like another orchestrator's.
    pub fn abandon(&mut self, partitions: PartitionSet) {
        self.pending.retain(|partition, _| !partitions.contains(*partition));
    }

    /// Waits briefly for the new appends, and stores those that the journal has taken. After an error, the journal has
    /// a commit that the store lacks.
    pub fn settle(&mut self) -> Result<Settled, Error> {
        let new = self.pending.values_mut().filter(|it| !it.waited_for).map(|it| &mut it.outcome);
        let new = Vec::from_iter(new);
        if !new.is_empty() {
            let _ = tokio::runtime::Handle::current()
                .block_on(async { tokio::time::timeout(WAIT_MAX, join_all(new)).await });
        }
        let (mut settled, mut positions, mut changes) = (Settled::default(), Vec::new(), Vec::new());
        self.pending.retain(|&partition, pending| {
            pending.waited_for = true;
            (&mut pending.outcome).now_or_never();
            let Some(outcome) = Pin::new(&mut pending.outcome).take_output() else { return true };
            match outcome.map_err(Fault::failed).flatten().and_then(|seq| seq.ok_or(Fault::Elsewhere(partition))) {
                Ok(seq) => {
                    positions.push((partition, seq));
                    self.ahead.sift(seq, &mut pending.changes);
                    changes.append(&mut pending.changes);
                    settled.confirmed.insert(partition);
                }
                Err(cause) => settled.lost.push((partition, cause)),
            }
            false
        });
        if !positions.is_empty() {
            self.replica.update(|membership| {
                positions.into_iter().for_each(|(partition, seq)| membership.applied[usize::from(partition)] = seq);
                Some(changes)
            })?;
        }
        Ok(settled)
    }

    /// Stores what was read from the journal. An append of ours can be read before its answer has come.
    pub fn apply(&mut self, mut batch: Batch) -> Result<Settled, Error> {
        let (mut settled, mut foreign) = (Settled::default(), PartitionSet::default());
        for read in batch.entries.iter_mut().filter(|read| read.seq > self.replica.applied(read.partition)) {
            match self.pending.remove(&read.partition).filter(|pending| pending.id == read.id) {
                Some(ours) => {
                    read.changes = ours.changes;
                    settled.confirmed.insert(read.partition);
                }
                None => foreign.insert(read.partition),
            }
            self.ahead.sift(read.seq, &mut read.changes);
        }
        self.replica.update(|membership| {
            let erased = membership.erased;
            let (changes, written) = batch.advance(membership);
            // Our own entries only move the read position, which can wait to be written.
            (!written.is_empty() || !changes.is_empty() || membership.erased != erased).then_some(changes)
        })?;
        self.ahead.forget_up_to(self.replica.read());
        settled.lost.extend(foreign.iter().map(|partition| (partition, Fault::Elsewhere(partition))));
        Ok(settled)
    }
}
