//! Timelines, verification and explanations from recorded conversations.
//!
//! Everything here is pure: a [`Replay`] reads records and the workspace versions that they name, and calls no model,
//! tool or channel. Each report is both the JSON of the API and, through `Display`, text that is safe for a terminal.

mod describe;
mod error;
mod export;
mod moments;
mod replay;
mod ruling;
mod search;
mod terminal;
mod time;
mod timeline;
mod verify;
mod workspaces;

pub use error::Error;
pub use export::EXPORT_BYTES_MAX;
pub use replay::Replay;
pub use ruling::{Label, Safeguard};
pub use search::mentions;
pub use terminal::printable;
pub use time::parse_time;
pub use timeline::{Report, Step};
pub use verify::{Difference, Verification};
pub use workspaces::Workspaces;
