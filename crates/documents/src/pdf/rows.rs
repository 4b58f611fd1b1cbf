//! A page's runs, gathered into cells that stand side by side. A paragraph is a row with one cell.

use super::runs::Run;

/// In multiples of the type's size: how far below a line the next of its paragraph can be.
const LINE_STEP_MAX: f64 = 1.45;
/// With more lines than this, what stands beside it is the page's next column.
const CELL_LINES_MAX: usize = 8;
const BULLETS: [char; 8] = ['•', '◦', '▪', '■', '●', '–', '-', '·'];

pub(super) struct Cell {
    pub lines: Vec<Run>,
}

pub(super) type Row = Vec<Cell>;

impl Cell {
    pub fn left(&self) -> f64 {
        self.lines.iter().map(|line| line.left).fold(f64::MAX, f64::min)
    }

    pub fn right(&self) -> f64 {
        self.lines.iter().map(|line| line.right).fold(f64::MIN, f64::max)
    }

    pub fn size(&self) -> f64 {
        self.lines[0].size
    }

    pub fn last(&self) -> &Run {
        &self.lines[self.lines.len() - 1]
    }

    /// A line that ended only because it was full goes on with a space, and any other with a line end.
    pub fn text(&self) -> String {
        let (right, mut text) = (self.right(), self.lines[0].text.clone());
        for [above, line] in self.lines.array_windows() {
            let first_word = line.text.split(' ').next().unwrap_or_default().chars().count() + 1;
            let width = first_word as f64 * (line.right - line.left) / line.text.chars().count().max(1) as f64;
            let is_lower = line.text.starts_with(char::is_lowercase);
            let was_full =
                above.right + width > right && (is_lower || above.text.len() > 60) && !line.text.starts_with("- ");
            text.push_str(if text.ends_with('-') && is_lower && !text.ends_with(" -") {
                ""
            } else if was_full {
                " "
            } else {
                "\n"
            });
            text.push_str(&line.text);
        }
        text
    }

    fn is_continued_by(&self, run: &Run) -> bool {
        let (last, size) = (self.last(), self.size());
        let is_below = (size * 0.5..size * LINE_STEP_MAX).contains(&(run.y - last.y));
        is_below && (run.size - size).abs() < size * 0.1 && run.left < self.right() && run.right > self.left()
    }
}

pub(super) fn of(runs: Vec<Run>) -> Vec<Row> {
    let (runs, mut rows) = (with_bullets(runs), Vec::<Row>::new());
    for (at, run) in runs.iter().enumerate() {
        let Some(row) = rows.last_mut() else {
            rows.push(vec![Cell { lines: vec![run.clone()] }]);
            continue;
        };
        let (count, top) = (row.len(), row.iter().map(|cell| cell.lines[0].y).fold(f64::MAX, f64::min));
        let bottom = row.iter().map(|cell| cell.last().y).fold(f64::MIN, f64::max);
        // Its own first line is higher when the row's cells are centred or stand on its bottom.
        let own_bottom = runs[at..]
            .windows(2)
            .take(CELL_LINES_MAX)
            .take_while(|pair| Cell { lines: vec![pair[0].clone()] }.is_continued_by(&pair[1]));
        let own_bottom = own_bottom.last().map_or(run.y, |pair| pair[1].y);
        let last = &row[count - 1];
        let is_level = run.y < bottom + run.size * 0.6 && own_bottom > top - run.size * 0.6;
        let is_beside = run.left > last.last().right && is_level && last.lines.len() <= CELL_LINES_MAX;
        // Where a whole line is drawn before the next, a wrapped cell's next line comes after the other cells.
        let starts_a_row =
            runs.get(at + 1).is_some_and(|next| (next.y - run.y).abs() < run.size * 0.5 && next.left > run.right);
        let is_wrapped = |cell: &Cell| {
            cell.is_continued_by(run) && !starts_a_row && run.text.starts_with(|c: char| c.is_lowercase() || c == '(')
        };
        if is_beside {
            row.push(Cell { lines: vec![run.clone()] });
        } else if last.is_continued_by(run)
            && (count == 1 || run.left > row[count - 2].right())
            && !(count == 1 && starts_a_row && is_heading_of(last, run))
        {
            row[count - 1].lines.push(run.clone());
        } else if let Some(cell) = row.iter_mut().find(|cell| is_wrapped(cell)) {
            cell.lines.push(run.clone());
        } else {
            rows.push(vec![Cell { lines: vec![run.clone()] }]);
        }
    }
    rows
}

/// Whether a line that has cells beside it starts anew, and is not the end of the cell above it.
fn is_heading_of(cell: &Cell, run: &Run) -> bool {
    cell.last().text.ends_with(['.', ':'])
        || (run.left - cell.left()).abs() > run.size
        || run.text.starts_with(char::is_uppercase)
}

/// A bullet or a number is set apart from its item, and is no cell.
fn with_bullets(runs: Vec<Run>) -> Vec<Run> {
    let mut joined = Vec::<Run>::new();
    for mut run in runs {
        run.text = without_leaders(&run.text);
        if run.text.is_empty() {
            continue;
        }
        let is_first = joined.len() < 2 || (joined[joined.len() - 2].y - run.y).abs() > run.size * 0.5;
        if let Some(mark) = joined.pop_if(|mark| {
            is_first
                && is_mark(&mark.text)
                && (mark.y - run.y).abs() < run.size * 0.5
                && run.left - mark.right < run.size * 3.0
        }) {
            (run.text, run.left) = (format!("{} {}", mark.text, run.text), mark.left);
        }
        if let Some(item) = run.text.strip_prefix(&BULLETS[..5]) {
            run.text = format!("- {}", item.trim_start());
        }
        joined.push(run);
    }
    joined
}

fn is_mark(text: &str) -> bool {
    let is_number = (text.ends_with(['.', ')']) || text.matches('.').count() > 1)
        && text.starts_with(|c: char| c.is_ascii_digit())
        && text.split(['.', ')']).all(|part| part.len() <= 2 && part.bytes().all(|byte| byte.is_ascii_digit()));
    text.trim_start_matches(BULLETS).trim().is_empty() || is_number
}

/// The dots that lead the eye from an item to its price.
fn without_leaders(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(at) = ["....", ". . . .", "……", "____"].iter().filter_map(|dots| rest.find(dots)).min() {
        kept += rest[..at].trim_end();
        rest = rest[at..].trim_start_matches(['.', ' ', '…', '_']);
        kept += if kept.is_empty() || rest.is_empty() { "" } else { " · " };
    }
    kept + rest
}
