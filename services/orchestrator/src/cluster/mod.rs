//! Several orchestrators on one NATS journal.
//!
//! Each keeps a whole copy of the store in its own sled, so any can answer a list or take a partition over at once.
//! Only a partition's owner appends to it. Leases decide who tries; the journal's fence decides who succeeds, so
//! a mistaken lease costs time and never a promise.

mod join;
mod lag;
mod leases;
mod replica;

use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub(crate) use join::join;
pub(crate) use lag::watch_lag;
pub(crate) use leases::keep_leases;
use prusik_bus::Journal;
use prusik_store::{Change, Membership};
pub(crate) use replica::follow;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// A read waits this long at most for what other orchestrators have committed.
const CATCH_UP_MAX: Duration = Duration::from_secs(3);

pub(crate) struct Cluster {
    pub journal: Journal,
    /// How far this store has got. Only the committer changes it.
    pub membership: watch::Sender<Membership>,
    /// The store has not kept up with the journal for some seconds.
    pub behind: AtomicBool,
}

/// The body of a journal entry, sealed under the master key so that NATS can neither read nor forge one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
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

impl Cluster {
    pub async fn catch_up(&self) {
        let reached = async {
            let last = self.journal.last_seq().await.ok()?;
            self.membership.subscribe().wait_for(|membership| membership.read >= last).await.ok().map(drop)
        };
        // A slightly old answer is better than none.
        let _ = tokio::time::timeout(CATCH_UP_MAX, reached).await;
    }
}
