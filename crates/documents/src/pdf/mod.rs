//! PDFs. They hold only letters at places, from which rows, tables and headings are worked out.

mod blocks;
mod rows;
mod runs;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use itertools::Itertools;
use pdf_extract::Document;

use self::runs::{Page, Run};
use crate::Problem;

/// The share of a page's height, at its top and at its bottom, where a header or a footer can be.
const MARGIN: f64 = 0.12;
/// A scanner's stamp or a page number is less than this.
const PAGE_CHARS_MIN: usize = 8;

pub(crate) fn convert(bytes: &[u8], notes: &mut Vec<String>) -> Result<String, Problem> {
    let names_a_lock = || bytes.windows(b"/Encrypt".len()).any(|part| part == b"/Encrypt");
    let mut document = Document::load_mem(bytes).map_err(|it| if names_a_lock() { Problem::Encrypted } else { Problem::damaged(it) })?;
    // One that only forbids printing or copying opens with no password.
    if document.is_encrypted() && document.decrypt("").is_err() || document.get_pages().is_empty() && names_a_lock() {
        return Err(Problem::Encrypted);
    }
    let (mut pages, mut blank, mut broken) = (Vec::new(), Vec::new(), Vec::new());
    for number in document.get_pages().into_keys() {
        let mut page = Page::default();
        match catch_unwind(AssertUnwindSafe(|| pdf_extract::output_doc_page(&document, &mut page, number))) {
            Ok(Ok(())) if page.is_unspelt() => broken.push((number, Problem::Unspelt)),
            Ok(Ok(())) if page.runs.iter().map(|run| run.text.len()).sum::<usize>() < PAGE_CHARS_MIN => blank.push(number),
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
        notes.push(format!("these pages do not convert, and are left out: {}", broken.iter().map(|it| it.0).join(", ")));
    }
    drop_margins(&mut pages);
    Ok(blocks::markdown(pages.into_iter().flat_map(|page| rows::of(page.runs)).collect()))
}

/// Page numbers go, and so does a line that most pages have at the same place. Its first time stays if it is at the top,
/// where it may be the title or a table's column names.
fn drop_margins(pages: &mut [Page]) {
    let key = |run: &Run, (page, height): (usize, f64)| {
        let in_margin = run.y < height * MARGIN || run.y > height * (1.0 - MARGIN);
        let words = run.text.split(' ').map(|word| if word.parse() == Ok(page + 1) { "#" } else { word }).join(" ");
        in_margin.then(|| (words, (run.y / 2.0).round() as i64))
    };
    let mut counts = HashMap::<_, usize>::new();
    for (number, page) in pages.iter().enumerate() {
        page.runs.iter().filter_map(|run| key(run, (number, page.height))).unique().for_each(|key| *counts.entry(key).or_default() += 1);
    }
    let count = pages.len();
    for (number, page) in pages.iter_mut().enumerate() {
        let repeats = |run: &Run| key(run, (number, page.height)).is_some_and(|key| counts[&key] >= 2 && counts[&key] * 2 > count);
        // Prices repeat too, so all of a line must.
        let is_furniture = |run: &Run| repeats(run) && page.runs.iter().filter(|it| (it.y - run.y).abs() < 1.0).all(repeats);
        let kept = page.runs.iter().filter(|run| !is_furniture(run) || number == 0 && run.y < page.height / 2.0);
        page.runs = kept.cloned().collect();
    }
}
