//! A business's rules for tool calls, in CEL.
//!
//! Evaluation is pure and bounded. The `cel` crate parses and runs an expression. In between, `rewrite` replaces the
//! operators whose standard meaning would get money wrong, or would let a missing value pass.

mod expression;
mod facts;
mod mentions;
mod operators;
mod reader;
mod rewrite;
mod rule;
mod said;
#[cfg(test)]
mod tests;
mod values;

pub use expression::{Expression, LEVELS_MAX, Mistake};
pub use facts::{Facts, Fault, PastCall, Visitor};
pub use mentions::{Path, Step};
pub use operators::ITERATIONS_MAX;
pub use rewrite::FUNCTIONS;
pub use rule::{Finding, Given, Otherwise, Rule, Ruling, ValueRead, Verdict};

/// What every expression can name, beside its tool's `given` reads.
pub const NAMES: [&str; 5] = ["args", "calls", "visitor", "now", "today"];
