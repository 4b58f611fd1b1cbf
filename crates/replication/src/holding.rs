//! Loading the partitions that this orchestrator should store, and dropping the others.

use std::sync::Arc;
use std::time::{Duration, Instant};

use prusik_conversation::SHARED_PARTITION;
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_telemetry::metrics::METRICS;
use tokio::sync::watch;

use crate::assignment::Assignment;
use crate::owner::Owner;
use crate::reading::{Batch, Reader, Stopped};
use crate::replica::Replica;
use crate::snapshots::{Catalog, read_part};
use crate::trimming;

const TICK: Duration = Duration::from_millis(100);
const FAILURE_PAUSE: Duration = Duration::from_secs(1);
const TRIM_LOOK_EVERY: Duration = Duration::from_secs(2);
/// Writing a snapshot takes room, so one that failed is not tried again at once.
const TRIM_FAILURE_PAUSE: Duration = Duration::from_secs(15);
/// A partition must be spare for this long, so that reads under way can end.
const DROP_AFTER: Duration = Duration::from_secs(3);
/// An orchestrator that is only restarting should not cause its partitions to be copied. So a further copy waits about
/// as long as making it would take.
const COPIED_BYTES_PER_SECOND: u64 = 100_000_000;
const COPY_DELAY_MAX: Duration = Duration::from_secs(600);

/// Since when a set of partitions has been what it is.
struct Lasting(PartitionSet, Instant);

impl Lasting {
    fn age(&mut self, now: PartitionSet) -> Duration {
        if self.0 != now {
            *self = Self(now, Instant::now());
        }
        self.1.elapsed()
    }
}

struct Keeper<O> {
    replica: Arc<Replica>,
    owner: O,
    assignments: watch::Receiver<Assignment>,
    missing: Lasting,
    spare: Lasting,
    trim_at: Instant,
}

/// Also writes snapshots, since a partition must not be dropped meanwhile. It ends when the assignments do.
pub async fn keep_partitions(replica: Arc<Replica>, owner: impl Owner, assignments: watch::Receiver<Assignment>) {
    let [missing, spare] = [(); 2].map(|()| Lasting(PartitionSet::default(), Instant::now()));
    let mut keeper = Keeper { replica, owner, assignments, missing, spare, trim_at: Instant::now() };
    while keeper.assignments.has_changed().is_ok() {
        if let Err(error) = keeper.step().await {
            tracing::warn!(%error, "a partition could not be loaded or dropped, and is tried again");
            tokio::time::sleep(FAILURE_PAUSE).await;
        }
        METRICS.held.set(keeper.replica.held().iter().count() as i64);
        let _ = tokio::time::timeout(TICK, keeper.assignments.changed()).await;
    }
}

impl<O: Owner> Keeper<O> {
    async fn step(&mut self) -> Result<(), Fault> {
        let replica = self.replica.clone();
        let _keeping = replica.keeping.lock().await;
        let (assignment, held) = (*self.assignments.borrow_and_update(), replica.held());
        if !held.contains(SHARED_PARTITION) {
            return Ok(());
        }
        let (missing, spare) = (assignment.wanted.without(held), assignment.spare.within(held));
        let waited = self.missing.age(missing);
        if !missing.is_empty() {
            let (catalog, _) = Catalog::read(&replica.journal, &replica.store).await?;
            let delay = COPY_DELAY_MAX.min(Duration::from_secs(catalog.bytes() / COPIED_BYTES_PER_SECOND));
            let urgent = missing.within(assignment.orphaned);
            if !urgent.is_empty() || waited >= delay || held == PartitionSet::SHARED {
                let partitions = if urgent.is_empty() || delay.is_zero() { missing } else { urgent };
                return load(&replica, &catalog, partitions).await.map_err(Stopped::fault);
            }
        }
        if self.spare.age(spare) >= DROP_AFTER && !spare.is_empty() {
            tracing::info!(partitions = ?Vec::from_iter(spare.iter()), "dropping partitions that others store");
            // Or entries that were chosen for them could be stored after they are cleared.
            let _following = replica.following.lock().await;
            self.owner.let_go(spare, false).await?;
        }
        replica.clear_leftovers().await?;
        if Instant::now() >= self.trim_at && !assignment.owned.is_empty() {
            let is_needed = |next: &Assignment| !next.orphaned.within(next.wanted).without(held).is_empty();
            let pause = tokio::select! {
                stepped = trimming::step(&replica, &self.owner, &assignment) => match stepped {
                    Ok(true) => Duration::ZERO,
                    Ok(false) | Err(Fault::Elsewhere(_)) => TRIM_LOOK_EVERY,
                    Err(error) => {
                        tracing::warn!(%error, "the journal cannot be trimmed just now");
                        TRIM_FAILURE_PAUSE
                    }
                },
                () = async { drop(self.assignments.wait_for(is_needed).await) } => Duration::ZERO,
            };
            self.trim_at = Instant::now() + pause;
        }
        Ok(())
    }
}

/// Reads their snapshots, and then the journal. Near its end the store's own reader is paused until this one has reached
/// it. If this one got further, those entries are applied twice, which changes nothing.
async fn load(replica: &Arc<Replica>, catalog: &Catalog, partitions: PartitionSet) -> Result<(), Stopped> {
    tracing::info!(partitions = ?Vec::from_iter(partitions.iter()), "loading partitions");
    replica.clear_leftovers().await?;
    // So that a load which is cut off is cleared.
    replica.on_disk(move |replica| replica.let_go(partitions)).await?;
    for name in catalog.parts(partitions) {
        let changes = read_part(replica, &name).await?;
        replica.on_disk(|replica| replica.store.apply(changes)).await?;
    }
    let mut reader = Reader::after(&replica.journal, catalog.first_needed().saturating_sub(1));
    let mut following = None;
    loop {
        if following.is_some() && reader.position >= replica.read() {
            break;
        }
        let entries = reader.next().await?;
        let is_at_the_end = entries.last().is_some_and(|last| last.overtaken_since.is_none());
        let changes = Batch::open(replica, entries, partitions, |_| true).await?.into_changes();
        replica.on_disk(|replica| replica.store.apply(changes)).await?;
        if following.is_none() && (is_at_the_end || reader.position >= replica.read()) {
            following = Some(replica.following.lock().await);
        }
    }
    let holding = replica.note(move |membership| {
        (membership.lacks, membership.leftovers) =
            (membership.lacks.without(partitions), membership.leftovers.without(partitions));
    });
    Ok(holding.await?)
}
