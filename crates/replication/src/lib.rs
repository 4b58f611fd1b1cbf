//! Several orchestrators on one NATS journal.
//!
//! Each keeps a whole copy of the store in its own sled, so any can answer a list or take a partition over at once.
//! Only a partition's owner appends to it. Leases decide who tries; the journal's fence decides who succeeds, so
//! a mistaken lease costs time and never a promise.

mod assignment;
mod entries;
mod join;
mod lag;
mod leases;
mod replica;

pub use assignment::Assignment;
pub use join::join;
pub use lag::watch_lag;
pub use leases::{Presence, keep_leases};
pub use replica::Replica;
