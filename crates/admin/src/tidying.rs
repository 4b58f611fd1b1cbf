//! Dropping what is no longer looked at: old duplicate keys, skipped items and spending counters.

use std::time::Duration;

use prusik_bus::now;
use prusik_committer::Committer;
use prusik_messages::Skipped;
use prusik_store::{Edit, Error, Table, Transaction};

const PERIOD: Duration = Duration::from_secs(3600);
/// It fails where another orchestrator owns the shared partition, which can change at any time.
const RETRY_PAUSE: Duration = Duration::from_secs(5);
const SKIPPED_KEPT_MAX: usize = 1000;
/// Of each kind, in one commit.
const STEP: usize = 2000;

pub(crate) async fn tidy_hourly(committer: Committer) {
    loop {
        let mut step = Ok(true);
        while step == Ok(true) {
            step = committer.edit(Tidy).await;
        }
        tokio::time::sleep(if step.is_ok() { PERIOD } else { RETRY_PAUSE }).await;
    }
}

/// Says whether there may be more to drop.
struct Tidy;

impl Edit for Tidy {
    type Reply = bool;

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<bool, Error> {
        let old = transaction.store.table::<Skipped>(Table::Skipped, "").rev().skip(SKIPPED_KEPT_MAX).take(STEP);
        let old = old.collect::<Result<Vec<_>, _>>()?;
        old.iter().for_each(|(name, _)| transaction.remove(Table::Skipped, name));
        let counters = transaction.forget_old_spending(now(), STEP);
        Ok(transaction.forget_old_duplicates(now(), STEP)?.max(old.len()).max(counters) == STEP)
    }
}
