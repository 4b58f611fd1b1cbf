//! The orchestrator's shell: it wires the partitions to the store, runs their effects and answers the bus.
//!
//! Decisions are in `prusik_partition`, the commit loop in `prusik_committer`, and administration in `prusik_admin`.

mod briefs;
mod callbacks;
mod caps;
mod downloads;
mod effects;
mod observe;
mod options;
mod public_url;
mod requests;
mod reserve;
mod runner;
mod shell;
mod slots;
mod start;
mod terminal;
mod transcripts;
mod views;
mod visitors;

pub use options::Options;
pub use prusik_deployment::mend_versions;
pub use public_url::PublicUrl;
pub use start::{Handle, open_stopped, start};
