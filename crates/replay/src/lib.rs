//! Timelines, verification and explanations from recorded conversations.
//!
//! Everything here is pure: a [`Replay`] reads records and the workspace versions that they name, and calls no model,
//! tool or channel. Each report is both the JSON of the API and, through `Display`, text that is safe for a terminal.

mod against;
mod backtest;
mod clues;
mod error;
mod explain;
mod export;
mod replay;
mod request;
#[cfg(test)]
mod tests;
mod time;
mod timeline;
mod verify;
mod workspaces;

pub use against::{Change, ChangeKind, Comparison};
pub use backtest::{Backtest, RuleTrial, StoppedCall};
pub use clues::Clues;
pub use error::{EXPORT_BYTES_MAX, Error};
pub use explain::{AROUND_MS, Finding, Query};
pub use prusik_describe::ruling::{Label, Safeguard};
pub use prusik_describe::terminal::printable;
pub use replay::Replay;
pub use request::{Request, briefs_named};
pub use time::parse_time;
pub use timeline::{Report, Step};
pub use verify::{Difference, Verification};
pub use workspaces::Workspaces;
