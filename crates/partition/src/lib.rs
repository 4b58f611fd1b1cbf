//! Contacts, routing, duplicates, consent, timers and schedules, around the conversation core.
//!
//! [`Partitions`] is a pure state machine. A [`Command`] goes in, and a reply comes out. It reads and writes through
//! [`Storage`], and gets the time, random numbers and workspaces from its [`Host`]. Once the writes are durable, it
//! tells [`Effects`] what to start and stop. The orchestrator and the simulation both run this code.

mod accounts;
pub mod alerts;
mod cache;
pub mod commands;
mod deciding;
mod echoes;
mod homes;
mod host;
mod machine;
mod memory;
mod quotes;
pub mod requests;
mod routing;
mod schedule;
mod set;
mod standings;
mod step;
mod storage;
mod work;

pub use homes::Homes;
pub use host::{Config, Decision, Host, Notice};
pub use machine::Partitions;
pub use set::PartitionSet;
pub use step::{Command, Step};
pub use storage::{Alert, Contact, Listed, Savepoint, Storage, Unfinished, Write, due_at};
pub use work::Effects;
