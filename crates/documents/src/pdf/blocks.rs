//! Rows to headings, paragraphs and tables.

use std::collections::BTreeMap;

use super::rows::{Cell, Row};
use crate::grid::{self, Layout};
use crate::text::{escaped, is_only_price, one_line};

/// A heading's type is this much larger than the usual, and it is short.
const HEADING_SIZE_MIN: f64 = 1.12;
const HEADING_CHARS_MAX: usize = 150;
/// In multiples of the type's size, from one row of a table to the next.
const GAP_MIN: f64 = 3.0;
/// A lone cell between two rows of a table is one of its rows, unless it is longer than this.
const LONE_CELL_CHARS_MAX: usize = 60;

pub(super) fn markdown(rows: Vec<Row>) -> String {
    let points = |cell: &Cell| (cell.size() * 2.0).round() as u32;
    let mut chars = BTreeMap::<u32, usize>::new();
    rows.iter().flatten().for_each(|cell| *chars.entry(points(cell)).or_default() += cell.text().len());
    let usual = chars.iter().max_by_key(|(_, chars)| **chars).map_or(0, |(points, _)| *points);
    let heading = |row: &Row| match &row[..] {
        [cell]
            if f64::from(points(cell)) >= f64::from(usual) * HEADING_SIZE_MIN || is_numbered(&cell.lines[0].text) =>
        {
            let text = cell.text();
            (text.chars().count() <= HEADING_CHARS_MAX && text.contains(char::is_alphabetic) && !is_only_price(&text))
                .then(|| points(cell))
        }
        _ => None,
    };
    let mut sizes = Vec::from_iter(rows.iter().filter_map(heading));
    sizes.sort_by(|a, b| b.cmp(a));
    sizes.dedup();

    let (mut blocks, mut rest) = (Vec::new(), &rows[..]);
    while let Some(row) = rest.first() {
        let is_inside = |at: usize| {
            let is_short = || rest[at][0].text().chars().count() <= LONE_CELL_CHARS_MAX && heading(&rest[at]).is_none();
            rest[at].len() > 1
                || at > 0
                    && rest.get(at + 1).is_some_and(|next| next.len() == rest[at - 1].len() && next.len() > 1)
                    && is_short()
        };
        let count = (0..rest.len()).take_while(|at| is_inside(*at)).count();
        blocks.push(match heading(row).and_then(|size| sizes.iter().position(|it| *it == size)) {
            _ if count > 1 => grid::markdown(columns(&rest[..count]), Layout::Table { has_names: false }),
            Some(rank) => format!("{} {}", "#".repeat(rank.min(5) + 1), one_line(&row[0].text())),
            None => escaped(&Vec::from_iter(row.iter().map(Cell::text)).join(" · ")),
        });
        rest = &rest[count.max(1)..];
    }
    blocks.join("\n\n")
}

/// Puts each cell under the column that it is nearest to, so that a blank cell moves no other.
fn columns(rows: &[Row]) -> Vec<grid::Row> {
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let full = || rows.iter().filter(|row| row.len() == width);
    let span = |at: usize| {
        full().fold((f64::MAX, f64::MIN), |(left, right), row| (left.min(row[at].left()), right.max(row[at].right())))
    };
    let mut spans = Vec::from_iter((0..width).map(span));
    // No row need fill every column.
    for cell in rows.iter().filter(|row| row.len() > 1).flatten() {
        let at = spans.partition_point(|(_, right)| *right + cell.size() * 3.0 < cell.left());
        if spans.get(at).is_none_or(|(left, _)| cell.right() + cell.size() * 3.0 < *left) {
            spans.insert(at, (cell.left(), cell.right()));
        }
    }
    let place = |row: &Row| {
        let (mut cells, mut first) = (vec![String::new(); spans.len()], 0);
        for (index, cell) in row.iter().enumerate() {
            let overlap = |at: &usize| spans[*at].1.min(cell.right()) - spans[*at].0.max(cell.left());
            let possible = first..=spans.len() - (row.len() - index);
            let at = possible.rev().max_by(|a, b| overlap(a).total_cmp(&overlap(b))).unwrap_or(first);
            (cells[at], first) = (cell.text(), at + 1);
        }
        cells
    };
    let mut placed = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        // Another table may start below a gap, or on the next page.
        let step = at
            .checked_sub(1)
            .map(|above| row[0].lines[0].y - rows[above].iter().map(|cell| cell.last().y).fold(f64::MIN, f64::max));
        placed
            .extend(step.filter(|step| !(-row[0].size()..row[0].size() * GAP_MIN).contains(step)).map(|_| Vec::new()));
        placed.push(place(row));
    }
    placed
}

/// Such as "3.1.2 Refunds", which is often in bold type of the usual size.
fn is_numbered(line: &str) -> bool {
    let (number, rest) = line.split_once(' ').unwrap_or_default();
    let parts = Vec::from_iter(number.trim_end_matches('.').split('.'));
    parts.len() > 2
        && parts.iter().all(|part| part.parse::<u8>().is_ok() && !part.starts_with('0'))
        && rest.starts_with(char::is_uppercase)
        && !rest.ends_with('.')
}
