//! Noticing that this store no longer keeps up with the journal, as with a hung disk. Its process still announces
//! itself, so without this it would keep partitions that it cannot serve.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::replica::Replica;

const PROBE_GAP: Duration = Duration::from_secs(1);
const PROBES_BEHIND_MAX: u32 = 8;

pub async fn watch_lag(replica: Arc<Replica>) {
    let (mut goal, mut probes) = (0, 0);
    loop {
        tokio::time::sleep(PROBE_GAP).await;
        // While NATS does not answer, every orchestrator is behind, and none is to blame.
        let Ok(last) = replica.journal.last_seq().await else {
            probes = 0;
            continue;
        };
        if replica.membership.borrow().read >= goal {
            // It counts as caught up only once it reaches a goal in good time.
            if probes < PROBES_BEHIND_MAX {
                replica.behind.store(false, Ordering::Relaxed);
            }
            (goal, probes) = (last, 0);
        } else {
            probes += 1;
            if probes == PROBES_BEHIND_MAX && !replica.behind.swap(true, Ordering::Relaxed) {
                tracing::warn!("this orchestrator is behind the journal, and leaves its partitions to the others");
            }
        }
    }
}
