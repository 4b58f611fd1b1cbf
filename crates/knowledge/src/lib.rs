//! Search over a workspace's knowledge, by keywords and by meaning, and the grouping of what it could not answer.

mod gaps;
mod index;
mod keywords;
mod meaning;
mod passages;
mod query;
mod ranking;
mod shard;
#[cfg(test)]
mod tests;
mod words;

pub use gaps::group;
pub use index::Index;
pub use meaning::{Meaning, PROBES, Scale, Vector};
pub use passages::{PASSAGE_BYTES_MAX, Passage, PassageKey};
pub use query::QUERY_CHARS_MAX;
pub use ranking::{Found, Hit, RESULTS_MAX, search};
