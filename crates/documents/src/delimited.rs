//! CSV, with commas, semicolons, tabs or bars. Each cell stays as it is written, so no number or date is misread.

use std::collections::BTreeMap;

use crate::Problem;
use crate::grid::{self, Layout, Row};

/// Where two fit as well, the later wins, since a comma is often a decimal's.
const DELIMITERS: [u8; 4] = *b",|;\t";
const ROWS_SAMPLED: usize = 200;

/// With the line on which it starts.
type Record = (usize, Row);

pub(crate) fn convert(text: &str, notes: &mut Vec<String>) -> Result<String, Problem> {
    // Excel reads such a first line, and some exports write one for it.
    let named = text.strip_prefix("sep=").and_then(|rest| rest.split_once('\n')).filter(|(it, _)| it.len() == 1);
    let (delimiter, text) = match named {
        Some((delimiter, _)) => (delimiter.as_bytes()[0], &text["sep=;".len()..]),
        None => (DELIMITERS.into_iter().max_by_key(|it| fit(text, *it)).unwrap_or(b','), text),
    };
    let records = Vec::from_iter(records(text, delimiter));
    check_quotes(text, delimiter, &records)?;
    check_widths(&records, delimiter)?;
    let (mut rows, mut line) = (Vec::new(), 1);
    for (start, row) in records {
        // The reader passes over blank lines, which part one table from the next.
        rows.extend((start > line).then(Row::new));
        line = start + 1 + row.iter().map(|cell| cell.matches('\n').count()).sum::<usize>();
        rows.push(row);
    }
    Ok(grid::markdown_noting(rows, Layout::Sheet(1), notes))
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Record> {
    let reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // A `str` can be read without fault. A record's position is that of the blank lines before it.
    reader.into_records().flatten().map(|record| {
        let (line, byte) = record.position().map_or((1, 0), |it| (it.line() as usize, it.byte() as usize));
        let blank = text.as_bytes().iter().skip(byte).take_while(|byte| **byte == b'\n').count();
        (line + blank, record.iter().map(String::from).collect())
    })
}

/// How many rows have the most usual number of cells, if that is more than one.
fn fit(text: &str, delimiter: u8) -> usize {
    let mut counts = BTreeMap::<usize, usize>::new();
    records(text, delimiter).take(ROWS_SAMPLED).for_each(|(_, row)| *counts.entry(row.len()).or_default() += 1);
    let rows: usize = counts.values().sum();
    let best = counts.iter().filter(|(cells, _)| **cells > 1).map(|(_, rows)| *rows).max().unwrap_or(0);
    // Prose has commas too, and seldom the others.
    if delimiter == b',' {
        best
    } else if counts.get(&1).copied().unwrap_or(0) * 2 < rows {
        rows - counts.get(&1).unwrap_or(&0)
    } else {
        best
    }
}

/// The reader would take the lines that follow an open quotation mark for one cell.
fn check_quotes(text: &str, delimiter: u8, records: &[Record]) -> Result<(), Problem> {
    let is_closed = |cell: &&String| {
        let quoted = format!("\"{}\"", cell.replace('"', "\"\""));
        text.match_indices(&quoted).any(|(at, _)| {
            text.as_bytes().get(at + quoted.len()).is_none_or(|it| [delimiter, b'\n', b' '].contains(it))
        })
    };
    let spanning = records
        .iter()
        .filter(|(_, row)| row.iter().any(|cell| cell.contains('\n') && cell.contains(char::from(delimiter))));
    match spanning
        .take(ROWS_SAMPLED)
        .chain(records.last())
        .find(|(_, row)| !row.iter().filter(|cell| cell.contains('\n')).all(|cell| is_closed(&cell)))
    {
        Some((line, _)) => Err(Problem::OpenQuote(*line)),
        None => Ok(()),
    }
}

/// A cell too many moves each later one under the wrong name. A spreadsheet saves all rows at one width.
fn check_widths(records: &[Record], delimiter: u8) -> Result<(), Problem> {
    let (mut names, mut line) = (None, 0);
    for (start, row) in records {
        let used = row.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
        let has_digits = row.iter().any(|cell| cell.contains(char::is_numeric));
        // After a blank line, another table may start.
        let is_apart = *start > std::mem::replace(&mut line, *start) + 1;
        match names {
            Some(width) if used > width && !is_apart && (has_digits || delimiter == b',') && width > 1 => {
                return Err(Problem::TooManyCells(*start));
            }
            Some(width) if !is_apart && used <= width => {}
            _ if used > 1 => names = Some(row.len()),
            _ => {}
        }
    }
    Ok(())
}
