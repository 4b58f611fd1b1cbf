//! Turns what a business already has into Markdown: its site, PDFs, Word files and spreadsheets.
//!
//! Only commands use it. The engine fetches and converts nothing.

mod conversion;
mod convert;
mod crawl;
mod delimited;
mod docx;
mod grid;
mod html;
mod imported;
mod office;
mod pdf;
mod problem;
#[cfg(test)]
mod tests;
mod text;
mod xlsx;

pub use conversion::{Conversion, Converted, FILE_BYTES_MAX, Kind, title_of};
pub use convert::convert;
pub use crawl::{Crawl, Crawler, PAGES_DEFAULT, PAGES_MAX};
pub use imported::{Change, Imported, Origin, Shelf};
pub use problem::Problem;
