//! When snapshots are written, and the journal is trimmed behind them.
//!
//! The owner of the shared partition asks for a round. Each owner then writes its partitions' snapshots.

use std::sync::Arc;

use prusik_bus::{Extent, now};
use prusik_conversation::{Millis, SHARED_PARTITION};
use prusik_messages::Fault;
use prusik_partition::PartitionSet;

use crate::assignment::Assignment;
use crate::owner::Owner;
use crate::reading::{Batch, Reader, Stopped};
use crate::replica::Replica;
use crate::resealing;
use crate::snapshots::{self, Catalog};

/// A shorter journal is not worth a round.
const JOURNAL_BYTES_MIN: u64 = 16 * 1024 * 1024;
/// An erasure alone causes a round once the last is so long ago that rounds rewrite no more than 100 KB a second.
const REWRITTEN_BYTES_PER_MS: u64 = 100;

/// Does the next piece of the work, and says whether there was one. `keeping` must be held.
pub(crate) async fn step(replica: &Arc<Replica>, owner: &impl Owner, assignment: &Assignment) -> Result<bool, Fault> {
    let (journal, (catalog, _)) = (&replica.journal, Catalog::read(&replica.journal, &replica.store).await?);
    if assignment.owned.contains(SHARED_PARTITION) && resealing::begin(replica, &catalog).await? {
        return Ok(true);
    }
    let is_due = |partition: &u8| catalog.wanted_after > 0 && catalog.position(*partition) <= catalog.wanted_after;
    if let Some(partition) = assignment.owned.within(replica.held()).iter().find(is_due) {
        // The trim then leaves each partition an entry, which its fence needs.
        owner.mark(partition).await?;
        let position = replica.applied(partition);
        replica.catch_up().await?;
        // On disk too, or a restart would find that the entries which it has yet to read are gone.
        replica.note(|_| {}).await?;
        snapshots::write(replica, partition, position).await?;
        return Ok(true);
    }
    if !assignment.owned.contains(SHARED_PARTITION) || (0..=SHARED_PARTITION).any(|partition| is_due(&partition)) {
        return Ok(false);
    }
    let (extent, first_needed) = (journal.extent().await?, catalog.first_needed());
    if catalog.trimmed < first_needed {
        // An orchestrator that is alive is spared loading everything again.
        if assignment.read_by_all < first_needed {
            return Ok(false);
        }
        erase_again(replica, catalog.wanted_after, extent.last).await.map_err(Stopped::fault)?;
        journal.trim(first_needed).await?;
        Catalog::change(replica, |catalog| (catalog.trimmed, catalog.trimmed_at) = (first_needed, now())).await?;
        tracing::info!(snapshot_bytes = catalog.bytes(), "the journal was trimmed behind new snapshots");
        return Ok(false);
    }
    let large_entries = journal.objects.bytes().await?.saturating_sub(catalog.bytes());
    let erased = replica.membership.borrow().erased;
    let wanted = is_worth_a_round(&catalog, Extent { bytes: extent.bytes + large_entries, ..extent }, erased, now());
    if wanted {
        Catalog::change(replica, |catalog| catalog.wanted_after = extent.last).await?;
    }
    Ok(wanted)
}

/// A snapshot that was cut off while it supplied keys may have put back one that these entries erased.
async fn erase_again(replica: &Replica, after: u64, last: u64) -> Result<(), Stopped> {
    let mut reader = Reader::after(&replica.journal, after);
    while reader.position < last {
        Batch::open(replica, reader.next().await?, PartitionSet::ALL, |_| false).await?;
    }
    Ok(())
}

fn is_worth_a_round(catalog: &Catalog, journal: Extent, erased: u64, now: Millis) -> bool {
    let rested_ms = (now - catalog.trimmed_at).max(0).unsigned_abs();
    let has_grown = journal.bytes > JOURNAL_BYTES_MIN.max(catalog.bytes() / 2);
    has_grown || (erased > catalog.wanted_after && rested_ms >= catalog.bytes() / REWRITTEN_BYTES_PER_MS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshots::Snapshot;

    #[test]
    fn a_round_follows_growth_and_in_time_an_erasure() {
        let snapshots = [(0, Snapshot { position: 11, id: String::new(), parts: 1, bytes: 1_000_000_000 })].into();
        let catalog = Catalog { snapshots, wanted_after: 10, trimmed_at: 0, ..Catalog::default() };
        let wanted = |bytes, erased, at| is_worth_a_round(&catalog, Extent { first: 11, last: 99, bytes }, erased, at);
        assert!(!wanted(500_000_000, 10, Millis::MAX) && wanted(500_000_001, 0, 0));
        assert!(!wanted(1, 12, 9_999_999) && wanted(1, 12, 10_000_000));
    }
}
