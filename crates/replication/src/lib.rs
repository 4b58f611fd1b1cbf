//! Several orchestrators on one NATS journal.
//!
//! Only a partition's owner appends to it. Leases decide who tries; the journal's fence decides who succeeds, so a
//! mistaken lease costs time and never a promise. Every orchestrator reads the whole journal, and stores the shared
//! partition and those that it owns or stands by for. Owners write snapshots, behind which the journal is trimmed.

mod ahead;
mod appends;
mod assignment;
mod backup;
mod entries;
mod following;
mod holding;
mod join;
mod leases;
mod owner;
mod reading;
mod replica;
mod resealing;
mod snapshots;
mod trimming;

pub use appends::{Appends, Settled};
pub use assignment::Assignment;
pub use backup::back_up;
pub use following::follow;
pub use holding::keep_partitions;
pub use join::join;
pub use leases::{Standing, keep_leases};
pub use owner::Owner;
pub use reading::Batch;
pub use replica::Replica;
pub use resealing::is_resealed;
