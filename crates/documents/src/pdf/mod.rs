//! PDFs. They hold only letters at places, from which rows, tables and headings are worked out.

mod blocks;
mod margins;
mod rows;
mod runs;

use std::panic::{AssertUnwindSafe, catch_unwind};

use itertools::Itertools;
use pdf_extract::Document;

use self::runs::Page;
use crate::Problem;

/// A scanner's stamp or a page number is less than this.
const PAGE_CHARS_MIN: usize = 8;

pub(crate) fn convert(bytes: &[u8], notes: &mut Vec<String>) -> Result<String, Problem> {
    let names_a_lock = || bytes.windows(b"/Encrypt".len()).any(|part| part == b"/Encrypt");
    let mut document = Document::load_mem(bytes)
        .map_err(|it| if names_a_lock() { Problem::Encrypted } else { Problem::damaged(it) })?;
    // One that only forbids printing or copying opens with no password.
    if document.is_encrypted() && document.decrypt("").is_err() || document.get_pages().is_empty() && names_a_lock() {
        return Err(Problem::Encrypted);
    }
    let (mut pages, mut blank, mut broken) = (Vec::new(), Vec::new(), Vec::new());
    for number in document.get_pages().into_keys() {
        let mut page = Page::numbered(number);
        match catch_unwind(AssertUnwindSafe(|| pdf_extract::output_doc_page(&document, &mut page, number))) {
            Ok(Ok(())) if page.is_unspelt() => broken.push((number, Problem::Unspelt)),
            Ok(Ok(())) if page.runs.iter().map(|run| run.text.len()).sum::<usize>() < PAGE_CHARS_MIN => {
                blank.push(number)
            }
            Ok(Ok(())) => pages.push(page),
            _ => broken.push((number, Problem::Unconvertible)),
        }
    }
    if pages.is_empty() {
        let without_text = if blank.is_empty() { Problem::damaged("it has no pages") } else { Problem::Scanned };
        return Err(broken.pop().map_or(without_text, |(_, problem)| problem));
    }
    if !blank.is_empty() {
        notes.push(format!("these pages are scanned or blank, and left out: {}", blank.iter().join(", ")));
    }
    if !broken.is_empty() {
        notes
            .push(format!("these pages do not convert, and are left out: {}", broken.iter().map(|it| it.0).join(", ")));
    }
    margins::clear(&mut pages);
    Ok(blocks::markdown(pages.into_iter().flat_map(|page| rows::of(page.runs)).collect()))
}
