//! A store that follows the journal.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use prusik_bus::{Journal, now};
use prusik_conversation::{Millis, SHARED_PARTITION};
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_store::{Change, Error, Membership, Store};
use tokio::sync::watch;

/// A read waits this long at most for what other orchestrators have committed.
const CATCH_UP_MAX: Duration = Duration::from_secs(3);
const BEHIND_AFTER_MS: Millis = 8000;

pub struct Replica {
    pub(crate) journal: Journal,
    pub(crate) store: Arc<Store>,
    /// How far the store has got.
    pub(crate) membership: watch::Sender<Membership>,
    updating: Mutex<()>,
    /// Held from choosing what to store of some entries until that is stored.
    pub(crate) following: tokio::sync::Mutex<()>,
    /// Held while partitions are loaded, cleared or written to a snapshot.
    pub(crate) keeping: tokio::sync::Mutex<()>,
    /// How old the last entry was when it was read, if more were waiting.
    lag_ms: AtomicI64,
    /// Until then, no other orchestrator can have taken this one's partitions.
    pub(crate) leased_until: watch::Sender<Option<Instant>>,
}

impl Replica {
    pub(crate) fn new(journal: Journal, store: Arc<Store>, membership: Membership) -> Self {
        let (updating, following, keeping, lag_ms, leased_until) = Default::default();
        Self {
            journal,
            store,
            membership: watch::Sender::new(membership),
            updating,
            following,
            keeping,
            lag_ms,
            leased_until,
        }
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    pub fn held(&self) -> PartitionSet {
        self.membership.borrow().held()
    }

    pub(crate) fn read(&self) -> u64 {
        self.membership.borrow().read
    }

    /// The partition's last entry.
    pub(crate) fn applied(&self, partition: u8) -> u64 {
        self.membership.borrow().applied.get(usize::from(partition)).copied().unwrap_or(u64::MAX)
    }

    pub(crate) fn note_lag(&self, overtaken_since: Option<Millis>) {
        self.lag_ms.store(overtaken_since.map_or(0, |at| now() - at), Ordering::Relaxed);
    }

    pub fn is_behind(&self) -> bool {
        self.lag_ms.load(Ordering::Relaxed) > BEHIND_AFTER_MS || !self.held().contains(SHARED_PARTITION)
    }

    pub fn holds_lease(&self) -> bool {
        self.leased_until.borrow().is_some_and(|until| Instant::now() < until)
    }

    /// Ends when the store has all that is in the journal now.
    pub async fn catch_up(&self) -> Result<(), Fault> {
        let reached = async {
            let (last, mut membership) = (self.journal.extent().await?.last, self.membership.subscribe());
            membership.wait_for(|membership| membership.read >= last).await.map(drop).map_err(Fault::failed)
        };
        let behind = |_| Fault::failed("this orchestrator is behind the journal. Check its disk and its load");
        tokio::time::timeout(CATCH_UP_MAX, reached).await.map_err(behind)?
    }

    /// Stores the changes that `change` gives together with the membership that it leaves. If it gives nothing, only
    /// memory changes. It waits for the disk.
    pub(crate) fn update(&self, change: impl FnOnce(&mut Membership) -> Option<Vec<Change>>) -> Result<(), Error> {
        let _alone = self.updating.lock().unwrap_or_else(PoisonError::into_inner);
        let mut membership = self.membership.borrow().clone();
        if let Some(mut changes) = change(&mut membership) {
            changes.push(membership.change()?);
            self.store.apply(changes)?;
        }
        self.membership.send_replace(membership);
        Ok(())
    }

    /// Changes the membership alone, off the threads that serve requests.
    pub(crate) async fn note(
        self: &Arc<Self>,
        change: impl FnOnce(&mut Membership) + Send + 'static,
    ) -> Result<(), Fault> {
        self.on_disk(|replica| {
            replica.update(|membership| {
                change(membership);
                Some(Vec::new())
            })
        })
        .await
    }

    pub(crate) async fn on_disk<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Fault> {
        let replica = self.clone();
        Ok(tokio::task::spawn_blocking(move || work(&replica)).await.map_err(Fault::failed)??)
    }

    /// They are no longer kept up to date, and what is left of them will be cleared.
    pub fn let_go(&self, partitions: PartitionSet) -> Result<(), Error> {
        self.update(|membership| {
            (membership.lacks, membership.leftovers) =
                (membership.lacks.and(partitions), membership.leftovers.and(partitions));
            Some(Vec::new())
        })
    }

    /// Only while `keeping` is held.
    pub(crate) async fn clear_leftovers(self: &Arc<Self>) -> Result<(), Fault> {
        let leftovers = self.membership.borrow().leftovers;
        if leftovers.is_empty() {
            return Ok(());
        }
        self.on_disk(move |replica| replica.store.clear(leftovers)).await?;
        self.note(move |membership| membership.leftovers = membership.leftovers.without(leftovers)).await
    }
}
