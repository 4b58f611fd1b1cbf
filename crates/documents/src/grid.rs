//! Cells as people lay them out, with titles, blank rows and sections, to Markdown tables.

use itertools::Itertools;

use crate::text::{escaped, has_price, one_line};

/// A merged cell's text stands in each cell that it covers.
pub(crate) type Row = Vec<String>;

const TITLE_CHARS_MAX: usize = 100;
const TITLE_ROWS_MAX: usize = 10;
/// How far ahead further sections are looked for.
const SECTION_ROWS_MAX: usize = 500;
const UNIT_CHARS_MAX: usize = 12;
/// What stands where a price would.
const NO_PRICE: [&str; 9] =
    ["free", "gratis", "grátis", "gratuito", "on request", "a consultar", "sob consulta", "n/a", "-"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Layout {
    /// Its first title is a heading of this level.
    Sheet(usize),
    /// A table within a text. It says whether the format marks the first row as the column names.
    Table { has_names: bool },
}

#[derive(Default)]
struct Table {
    names: Option<Row>,
    /// Each with the section that it stands in.
    rows: Vec<(String, Row)>,
    section: String,
    /// A row with one cell starts a section here. Otherwise it is an item whose other cells are blank.
    has_sections: bool,
}

pub(crate) fn markdown(rows: Vec<Row>, layout: Layout) -> String {
    markdown_noting(rows, layout, &mut Vec::new())
}

/// Notes the column names that it had to guess.
pub(crate) fn markdown_noting(rows: Vec<Row>, layout: Layout, notes: &mut Vec<String>) -> String {
    let rows = squared(rows);
    let (mut blocks, mut table, mut has_heading) = (Vec::new(), None::<Table>, false);
    let widest = rows.iter().map(filled).max().unwrap_or(0);
    let (mut at, mut after_gap) = (0, false);
    while let Some(row) = rows.get(at) {
        at += 1;
        let mut rest = rows[at..].iter().filter(|row| filled(row) > 0);
        let (next, second) = (rest.clone().next(), rest.nth(1));
        if filled(row) == 0 {
            after_gap = true;
            continue;
        }
        let (was_after_gap, lone) = (std::mem::take(&mut after_gap), lone(row));
        let is_merged = lone.is_some() && filled(row) > 1;
        if let Some(open) = &mut table {
            let starts_another = |row: &Row, next: Option<&Row>| open.is_followed_by_names(row, next);
            let ends = match lone {
                Some(_) => {
                    (was_after_gap || is_merged)
                        && next.is_none_or(|it| self::lone(it).is_some() || starts_another(it, second))
                }
                None => was_after_gap && starts_another(row, next),
            };
            if !ends {
                if open.rows.is_empty() && lone.is_some_and(|text| !is_marked(text)) && !was_after_gap && !is_merged {
                    open.has_sections = open.has_sections || has_more_sections(&rows[at..]);
                }
                open.add(
                    row,
                    lone.filter(|_| next.is_some_and(|next| self::lone(next).is_none())),
                    was_after_gap || is_merged,
                );
                continue;
            }
            blocks.extend(table.take().map(Table::markdown));
        }
        let is_sparse = matches!(layout, Layout::Sheet(_)) && at <= TITLE_ROWS_MAX && filled(row) * 2 <= widest;
        let names_a_group =
            next.is_some_and(|next| has_groups(row, next) || second.is_some_and(|data| has_units(next, data)));
        let names_one_column = row[0].is_empty() && widest == 2 && next.is_some_and(|next| filled(next) == 2);
        let is_label = matches!(layout, Layout::Sheet(_)) && at <= TITLE_ROWS_MAX && is_label(row, &rows[at..], widest);
        if (lone.is_some() || is_label || is_sparse && !names_a_group && !is_data(row)) && !names_one_column {
            let text = escaped(&row.iter().filter(|cell| !cell.is_empty()).dedup().join(" · "));
            let titles = next.is_some() && widest > 1 && text.chars().count() <= TITLE_CHARS_MAX && lone.is_some();
            blocks.push(match layout {
                Layout::Sheet(level)
                    if titles
                        && (blocks.is_empty()
                            || has_heading && was_after_gap && next.is_some_and(|it| filled(it) > 1)) =>
                {
                    format!("{} {text}", "#".repeat(level + usize::from(has_heading)))
                }
                _ => text,
            });
            has_heading = true;
            continue;
        }
        let mut new = Table::default();
        match next.filter(|_| names_a_group) {
            Some(below) => {
                at += 1 + rows[at..].iter().take_while(|row| filled(row) == 0).count();
                let names = joined(row, below);
                // Without merged cells, nothing says how far a group's name reaches.
                if (1..row.len()).any(|at| row[at].is_empty() && !below[at].is_empty()) {
                    notes.push(format!(
                        "its column names take two rows, with blank cells in the upper one, and were read as \"{}\". \
                         If that is wrong, write each group's name above every column of the group",
                        names.join(" | ")
                    ));
                }
                new.names = Some(names);
            }
            None if layout == (Layout::Table { has_names: true }) || !is_data(row) => new.names = Some(row.clone()),
            None => new.add(row, None, false),
        }
        table = Some(new);
    }
    blocks.extend(table.map(Table::markdown));
    blocks.join("\n\n")
}

impl Table {
    fn add(&mut self, row: &Row, lone: Option<&String>, stands_out: bool) {
        match lone.filter(|text| stands_out || self.has_sections || is_marked(text)) {
            Some(section) => section.clone_into(&mut self.section),
            // They are repeated at the top of each printed page.
            None if self.names.as_ref() == Some(row) => {}
            None => self.rows.push((self.section.clone(), row.clone())),
        }
    }

    /// Whether a row after a gap has the column names of another table.
    fn is_followed_by_names(&self, row: &Row, next: Option<&Row>) -> bool {
        let has_digits = |row: &Row| row.iter().any(|cell| cell.contains(char::is_numeric));
        let is_words = !has_digits(row) && !row.iter().any(|cell| NO_PRICE.contains(&&*cell.to_lowercase()));
        let had_digits = self.rows.iter().rev().take(3).any(|(_, row)| has_digits(row));
        self.names.as_ref() != Some(row)
            && filled(row) > 1
            && is_words
            && next.is_some_and(|next| has_digits(next) || had_digits)
            && (had_digits || self.rows.is_empty() || next.is_some_and(has_digits))
    }

    /// A section becomes a column, so that every row has it wherever the table is cut.
    fn markdown(self) -> String {
        let with_sections = self.rows.iter().any(|(section, _)| !section.is_empty());
        let lead =
            |section: String, row: Row| Vec::from_iter(Some(section).filter(|_| with_sections).into_iter().chain(row));
        let rows = Vec::from_iter(self.rows.into_iter().map(|(section, row)| lead(section, row)));
        let names = self
            .names
            .map_or_else(|| vec![String::new(); rows.first().map_or(0, Vec::len)], |it| lead(String::new(), it));
        let used =
            Vec::from_iter((0..names.len()).filter(|at| rows.iter().chain([&names]).any(|row| !row[*at].is_empty())));
        let line = |row: &Row| format!("| {} |", used.iter().map(|at| row[*at].replace('|', "\\|")).join(" | "));
        if rows.is_empty() {
            return escaped(&used.iter().map(|at| &names[*at]).join(" · "));
        }
        [line(&names), "|---".repeat(used.len()) + "|"].into_iter().chain(rows.iter().map(line)).join("\n")
    }
}

fn is_marked(text: &str) -> bool {
    text.ends_with(':') || text.len() > 3 && !text.contains(|c: char| !c.is_uppercase() && c != ' ')
}

/// Whether the rows below show that a first row with one cell starts a section, and is no item without a price.
fn has_more_sections(below: &[Row]) -> bool {
    let starts = below.iter().take(SECTION_ROWS_MAX).tuple_windows();
    let starts = starts.filter(|(_, row, next)| lone(row).is_some() && filled(next) > 1 && lone(next).is_none());
    starts.map(|(above, ..)| if filled(above) == 0 { 2 } else { 1 }).sum::<usize>() >= 2
}

/// Whether it is a line such as "Valid from | 04/03/2026", above the row that names every column.
fn is_label(row: &Row, below: &[Row], widest: usize) -> bool {
    let has_digits = |row: &Row| row.iter().any(|cell| cell.contains(char::is_numeric));
    let mut full = below.iter().take(TITLE_ROWS_MAX).filter(|row| filled(row) == widest);
    let are_names = |row: &Row| !has_digits(row) && !row.iter().any(|cell| NO_PRICE.contains(&&*cell.to_lowercase()));
    filled(row) == 2
        && widest > 2
        && !row[0].is_empty()
        && (has_digits(row) || row[0].ends_with(':'))
        && full.next().is_some_and(are_names)
        && full.next().is_some_and(has_digits)
}

/// All of one width, each cell on one line, and without the columns that are blank throughout.
fn squared(rows: Vec<Row>) -> Vec<Row> {
    let mut used = vec![false; rows.iter().map(Vec::len).max().unwrap_or(0)];
    rows.iter().flat_map(|row| row.iter().enumerate()).for_each(|(at, cell)| used[at] |= !cell.trim().is_empty());
    let used = Vec::from_iter(used.into_iter().positions(|used| used));
    rows.into_iter()
        .map(|row| used.iter().map(|at| row.get(*at).map_or_else(String::new, |it| one_line(it))).collect())
        .collect()
}

fn filled(row: &Row) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

/// The row's one text, in one cell or merged over several.
fn lone(row: &Row) -> Option<&String> {
    row.iter().filter(|cell| !cell.is_empty()).all_equal_value().ok()
}

/// A year or a size can name a column, and a price or a time cannot.
fn is_data(row: &Row) -> bool {
    let is_figure = |cell: &String| {
        let is_plain = cell.parse::<u32>().is_ok_and(|number| filled(row) > 2 || (1990..2100).contains(&number));
        let is_numeric = cell.starts_with(char::is_numeric) && cell.chars().filter(|c| c.is_alphabetic()).count() <= 1;
        has_price(cell) && cell.chars().filter(|c| c.is_alphabetic()).count() <= 3 || is_numeric && !is_plain
    };
    row.iter().skip(1).any(is_figure)
}

/// Whether the column names take two rows: one name, such as "Price", stands above several, such as "Adult" and "Child".
fn has_groups(above: &Row, below: &Row) -> bool {
    let spans =
        (1..above.len()).any(|at| (above[at].is_empty() || above[at] == above[at - 1]) && !below[at].is_empty());
    let shares_first = below[0].is_empty() || below[0] == above[0] || above[0].is_empty() && filled(above) > 1;
    let starts_merged = above.len() > 2 && above[0] == above[1] && filled(below) == below.len();
    spans
        && (shares_first || starts_merged)
        && !is_data(above)
        && !is_data(below)
        && !below.iter().any(|cell| cell.parse::<f64>().is_ok())
}

/// Whether a row below the column names gives their units, such as "kg" or "(EUR)".
fn has_units(row: &Row, data: &Row) -> bool {
    let is_unit = |(cell, below): (&String, &String)| {
        let is_short = cell.chars().count() <= UNIT_CHARS_MAX && !cell.contains(|c: char| c.is_ascii_digit());
        cell.is_empty() || is_short && !NO_PRICE.contains(&&*cell.to_lowercase()) && below.contains(char::is_numeric)
    };
    row[0].is_empty() && row.iter().zip(data).all(is_unit)
}

fn joined(above: &Row, below: &Row) -> Row {
    let mut group = "";
    let name = |at: usize| {
        group = if above[at].is_empty() { group } else { &above[at] };
        [group, &below[at]].into_iter().filter(|part| !part.is_empty()).dedup().join(" ")
    };
    (0..above.len()).map(name).collect()
}
