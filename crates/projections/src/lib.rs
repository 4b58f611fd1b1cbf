//! What the inbox shows of a conversation, folded from its records: its row in a list, the words that find it, the
//! facts that reports count, and its thread. Everything here is pure. `prusik-views` keeps it up to date.

mod figures;
mod misses;
mod projection;
mod search;
mod thread;

pub use figures::{
    Facts, Figures, Latency, Overview, Period, PeriodLength, Prices, Ratings, RuleCount, RuleFigures, RulesReport,
    Tally, ToolFigures, ToolsReport,
};
pub use misses::Miss;
pub use projection::{Projection, Summary};
pub use search::{Scope, Search, Terms};
pub use thread::{Delivery, DeliveryStatus, Entry, File, Gist, Item, Paging, Thread, ThreadPage, entries};
