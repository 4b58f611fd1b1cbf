//! Leaving out page numbers, and the lines that pages repeat at their top or bottom.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::runs::{Page, Run};
use crate::text::has_price;

/// The share of a page's height, at its top and at its bottom, where such a line can be.
const MARGIN: f64 = 0.12;
/// A chapter's name, beside which a section's may change.
const NAME_BYTES_MIN: usize = 12;

/// A text, and its height on the page.
type Key = (String, i64);

/// A line at the top stays the first time, since it may be the title or a table's column names.
pub(super) fn clear(pages: &mut [Page]) {
    let mut counts = HashMap::<Key, usize>::new();
    for page in pages.iter() {
        page.runs.iter().flat_map(|run| keys(run, page)).unique().for_each(|key| *counts.entry(key).or_default() += 1);
    }
    let (enough, mut seen) = ((pages.len() / 2 + 1).clamp(2, 3), HashSet::new());
    for page in pages {
        let repeats = |run: &&Run| keys(run, page).iter().any(|key| counts[key] >= enough);
        let mut lines = Vec::new();
        for (height, line) in page.runs.iter().into_group_map_by(|run| height(run)) {
            // Prices repeat too, and so do the first words of rows.
            let names_a_chapter = line.len() == 2
                && line[0].text.len() >= NAME_BYTES_MIN
                && repeats(&line[0])
                && line[1].text.len() >= NAME_BYTES_MIN;
            let is_furniture =
                (line.iter().all(repeats) || names_a_chapter) && !line.iter().any(|run| has_price(&run.text));
            let is_first = line[0].y < page.height / 2.0
                && line[0].text.contains(char::is_alphabetic)
                && seen.insert(keys(line[0], page).pop());
            lines.extend((is_furniture && !is_first).then_some(height));
        }
        page.runs.retain(|run| !lines.contains(&height(run)));
    }
}

/// The first is the same for numbers that count up with the pages, and the last for equal texts.
fn keys(run: &Run, page: &Page) -> Vec<Key> {
    if run.y > page.height * MARGIN && run.y < page.height * (1.0 - MARGIN) {
        return Vec::new();
    }
    let counted = run.text.split(' ').enumerate().find_map(|(at, word)| Some((at, word.parse::<i32>().ok()?)));
    let counted = counted.map(|(at, number)| {
        let start = format!("#{}", i64::from(number) - i64::from(page.number));
        run.text.split(' ').enumerate().map(|(place, word)| if place == at { &start } else { word }).join(" ")
    });
    counted.into_iter().chain([run.text.clone()]).map(|text| (text, height(run))).collect()
}

fn height(run: &Run) -> i64 {
    (run.y / 2.0).round() as i64
}
