//! Timelines, verification and explanations from recorded conversations.
//!
//! Everything here is pure: a [`Replay`] reads records and the workspace versions that they name, and calls no model,
//! tool or channel. Each report is both the JSON of the API and, through `Display`, text that is safe for a terminal.

mod against;
mod describe;
mod error;
mod explain;
mod export;
mod figures;
mod moments;
mod replay;
mod request;
mod ruling;
mod search;
mod terminal;
#[cfg(test)]
mod tests;
mod thread;
mod time;
mod timeline;
mod verify;
mod workspaces;

pub use against::{Change, ChangeKind, Comparison};
pub use error::Error;
pub use explain::{AROUND_MS, Finding, Query};
pub use export::EXPORT_BYTES_MAX;
pub use figures::{Figures, Latency, Overview, Period, PeriodLength, RuleCount, Tally, ToolFigures, ToolsReport};
pub use replay::Replay;
pub use request::{Request, briefs_named};
pub use ruling::{Label, Safeguard};
pub use search::mentions;
pub use terminal::printable;
pub use thread::{Delivery, DeliveryStatus, Entry, File, Item, Thread};
pub use time::parse_time;
pub use timeline::{Report, Step};
pub use verify::{Difference, Verification};
pub use workspaces::Workspaces;
