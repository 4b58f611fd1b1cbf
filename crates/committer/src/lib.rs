//! The commit loop. One thread runs commands and edits in groups, commits each group once, and only then replies and
//! starts effects. Everything else holds a [`Committer`], through which it can do nothing but send those.

mod cluster;
mod handle;
mod host;
mod job;
mod router;
mod status;
mod thread;
mod writer;

pub use cluster::join_cluster;
pub use handle::{Committer, Unstarted};
pub use host::Runner;
