//! Eval cases: their files, their making from flags, and their runs through the core.
//!
//! A run is a conversation that exists only in memory. Whatever is impure comes through [`World`], which has no way
//! to send or to write to the log.

mod case;
mod expect;
mod flag;
mod judge;
mod junit;
mod rehearsal;
mod run;
mod suite;
#[cfg(test)]
mod tests;
mod trial;

pub use case::Case;
pub use flag::Flagged;
pub use junit::junit;
pub use run::overall;
pub use suite::{Suite, describe_problems};
pub use trial::{Trial, World};
