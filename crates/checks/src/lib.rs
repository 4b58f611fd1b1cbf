//! Reply checks, link finding and rendering for each channel.
//!
//! Everything here is pure: no clock, randomness or I/O. A draft is parsed once (`document`), and the same events feed
//! the checks, the messenger text and the HTML, so nothing is shown that was not judged.

mod amounts;
mod characters;
mod check;
mod details;
mod document;
mod format;
mod html;
mod links;
mod literal;
mod mask;
mod person;
mod reasoning;
mod render;
mod salvage;
mod single_marks;
mod spacing;
mod split;
mod surface;
mod tags;
#[cfg(test)]
mod tests;
mod verdict;

pub use amounts::{Amount, known_amounts};
pub use check::{DRAFT_BYTES_MAX, backed_details, check};
pub use details::{Detail, KnownDetails};
pub use document::reads_as_markup;
pub use html::{sent_to_html, to_html};
pub use links::{
    Provenance, bad_links, bad_links_in_command, find_exact_texts, find_urls, is_laundered, is_on_site, link_marks,
    untappable_file_names,
};
pub use person::asks_for_person;
pub use reasoning::without_reasoning;
pub use render::render;
pub use salvage::salvage;
pub use split::split_plain;
pub use surface::{Length, Markup, Surface};
pub use verdict::{Rule, Rules, Verdict, Violation};
