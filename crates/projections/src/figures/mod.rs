//! Counts and latencies over many conversations. They hold no visitor's text.
//!
//! A conversation's events are boiled down to [`Facts`] once. A report adds up the facts of its period as [`Figures`].

mod courtesy;
mod facts;
mod overview;
mod prices;
mod recorder;
mod rules;
mod sums;
mod tools;

pub use facts::Facts;
pub use overview::{Overview, Period, PeriodLength, RuleCount};
pub use prices::Prices;
pub(crate) use recorder::Recorder;
pub use rules::{RuleFigures, RulesReport};
pub use sums::{Figures, Latency, Ratings, Tally};
pub use tools::{ToolFigures, ToolsReport};
