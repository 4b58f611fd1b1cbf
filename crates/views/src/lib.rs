//! Lists, search, figures and threads, kept up to date from the log.
//!
//! Each conversation has a row in memory, with the summary that `prusik-projections` folds from its records. The store's
//! feed names the conversations that have changed. Their new records are folded in when a request needs them or once
//! they have gone quiet, so a commit does no work here and a request still sees every commit before it.
//!
//! Summaries are saved in `views/`, only to spare a restart the folding. One that is missing, behind or damaged is made
//! again from the log, by a thread of its own or by the first request that needs it.

mod accounts;
mod files;
mod index;
mod open;
mod paging;
mod queries;
mod rows;
#[cfg(test)]
mod tests;
mod views;

pub use paging::Gathered;
pub use views::Views;
