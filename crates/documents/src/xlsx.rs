//! Excel workbooks, with each cell as the sheet shows it.
//!
//! The libraries that read workbooks do not say which rows and columns are hidden, and that is where costs are kept.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use roxmltree::Node;
use ssfmt::{DateSystem, FormatOptions, NumberFormat};

use crate::Problem;
use crate::grid::{self, Layout};
use crate::office::{Package, attribute, children, descend, parse};
use crate::text::escaped;

const CELLS_MAX: usize = 5_000_000;

/// The row and the column, from 0.
type Place = (usize, usize);

struct Book {
    strings: Vec<String>,
    /// By the number of a cell's style.
    formats: Vec<Format>,
    options: FormatOptions,
}

enum Format {
    General,
    Number(NumberFormat),
}

pub(crate) fn convert(bytes: &[u8], notes: &mut Vec<String>) -> Result<String, Problem> {
    let mut package = Package::open(bytes)?;
    let (path, text) = package.main("workbook")?;
    let (workbook, links) = (parse(&text)?, package.links(&path)?);
    let from_1904 = descend(workbook.root_element(), &["workbookPr"]).is_some_and(|it| is_on(it, "date1904"));
    let date_system = if from_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
    let book = Book {
        strings: children(parse(&package.linked(&links, "sharedStrings")?)?.root_element(), "si").map(string).collect(),
        formats: formats(parse(&package.linked(&links, "styles")?)?.root_element()),
        options: FormatOptions { date_system, ..FormatOptions::default() },
    };
    let mut sheets = Vec::new();
    for sheet in descend(workbook.root_element(), &["sheets"]).into_iter().flat_map(|it| children(it, "sheet")) {
        let name = attribute(sheet, "name").unwrap_or_default();
        if attribute(sheet, "state").is_some_and(|state| state != "visible") {
            notes.push(format!("the hidden sheet {name} is left out"));
            continue;
        }
        let Some((_, path)) = attribute(sheet, "id").and_then(|id| links.get(id)) else { continue };
        let (text, links) = (package.text(path)?, package.links(path)?);
        let rows = book.rows(name, parse(&text)?.root_element(), &links, notes)?;
        sheets.extend((!rows.is_empty()).then_some((name, rows)));
    }
    let is_alone = sheets.len() == 1;
    let markdown = |(name, rows): (&str, _)| match is_alone && name.ends_with('1') {
        // Sheet1, Hoja1 or Planilha1.
        true => grid::markdown_noting(rows, Layout::Sheet(1), notes),
        false => format!("## {}\n\n{}", escaped(name), grid::markdown_noting(rows, Layout::Sheet(3), notes)),
    };
    Ok(Vec::from_iter(sheets.into_iter().map(markdown)).join("\n\n"))
}

impl Book {
    fn rows(
        &self,
        name: &str,
        sheet: Node,
        links: &HashMap<String, (String, String)>,
        notes: &mut Vec<String>,
    ) -> Result<Vec<grid::Row>, Problem> {
        let within = |list, item| descend(sheet, &[list]).into_iter().flat_map(move |it| children(it, item));
        let number = |node, name| attribute(node, name).and_then(|text| text.parse::<usize>().ok()?.checked_sub(1));
        let hidden = within("cols", "col").filter(|column| is_on(*column, "hidden"));
        let hidden = Vec::from_iter(hidden.filter_map(|column| Some(number(column, "min")?..=number(column, "max")?)));
        let (mut cells, mut hidden_rows, mut row_at) = (BTreeMap::<Place, String>::new(), BTreeSet::new(), 0);
        for row in within("sheetData", "row") {
            let (at, mut column) = (number(row, "r").unwrap_or(row_at), 0);
            hidden_rows.extend(is_on(row, "hidden").then_some(at));
            for cell in children(row, "c") {
                column = attribute(cell, "r").and_then(place).map_or(column, |(_, column)| column);
                let uncalculated = || Problem::Uncalculated(format!("{name}!{}", attribute(cell, "r").unwrap_or("?")));
                let text = self.shown(cell).ok_or_else(uncalculated)?;
                cells.extend((!text.trim().is_empty()).then_some(((at, column), text)));
                column += 1;
            }
            row_at = at + 1;
        }
        for link in within("hyperlinks", "hyperlink") {
            let target = attribute(link, "id").and_then(|id| links.get(id)).filter(|(_, it)| it.starts_with("http"));
            let cell = attribute(link, "ref").and_then(place).and_then(|place| cells.get_mut(&place));
            if let Some((text, (_, url))) = cell.zip(target).filter(|(text, (_, url))| !url.contains(text.trim())) {
                *text = format!("[{text}]({})", url.replace(' ', "%20"));
            }
        }
        let (rows, columns): (BTreeSet<usize>, BTreeSet<usize>) = cells.keys().copied().unzip();
        if rows.len().saturating_mul(columns.len()) > CELLS_MAX {
            return Err(Problem::TooLarge(format!("{CELLS_MAX} cells in a sheet")));
        }
        for merged in within("mergeCells", "mergeCell").filter_map(|it| attribute(it, "ref")?.split_once(':')) {
            let Some((from, to)) = place(merged.0).zip(place(merged.1)).filter(|(a, b)| a.0 <= b.0 && a.1 <= b.1)
            else {
                continue;
            };
            let Some(text) = cells.get(&from).cloned() else { continue };
            for row in rows.range(from.0..=to.0) {
                cells.extend(columns.range(from.1..=to.1).map(|column| ((*row, *column), text.clone())));
            }
        }
        let shown = Vec::from_iter(columns.iter().filter(|column| !hidden.iter().any(|range| range.contains(column))));
        let left_out = [
            ("rows", Vec::from_iter(rows.intersection(&hidden_rows).map(|row| (row + 1).to_string()))),
            (
                "columns",
                Vec::from_iter(columns.iter().filter(|it| shown.binary_search(it).is_err()).map(|it| letters(*it))),
            ),
        ];
        for (what, places) in left_out.into_iter().filter(|(_, places)| !places.is_empty()) {
            let (first, more) =
                (places[..places.len().min(10)].join(", "), if places.len() > 10 { " and more" } else { "" });
            notes.push(format!(
                "hidden or filtered {what} of the sheet {name} are left out: {first}{more}. Show them if you want them"
            ));
        }
        let mut grid = Vec::new();
        for row in rows.difference(&hidden_rows) {
            let is_after_gap =
                row.checked_sub(1).is_some_and(|above| !rows.contains(&above) && !hidden_rows.contains(&above));
            grid.extend(is_after_gap.then(Vec::new));
            grid.push(shown.iter().map(|column| cells.remove(&(*row, **column)).unwrap_or_default()).collect());
        }
        Ok(grid)
    }

    /// `None` for a formula that was never worked out.
    fn shown(&self, cell: Node) -> Option<String> {
        let (value, kind) = (descend(cell, &["v"]).and_then(|value| value.text()), attribute(cell, "t"));
        let value = match value {
            _ if kind == Some("inlineStr") => return Some(descend(cell, &["is"]).map(string).unwrap_or_default()),
            None if kind != Some("str") && descend(cell, &["f"]).is_some() => return None,
            value => value.unwrap_or_default(),
        };
        let format = attribute(cell, "s").and_then(|style| self.formats.get(style.parse::<usize>().ok()?));
        Some(match (kind, value.parse::<f64>(), format) {
            (Some("s"), ..) => {
                value.parse().ok().and_then(|at: usize| self.strings.get(at)).cloned().unwrap_or_default()
            }
            (Some("b"), ..) => if value == "1" { "TRUE" } else { "FALSE" }.into(),
            (Some("str" | "e" | "d"), ..) | (_, Err(_), _) => value.into(),
            (_, Ok(number), Some(Format::Number(format))) => format.format(number, &self.options),
            // A spreadsheet keeps 15 digits, which hides that 0.1 + 0.2 is not quite 0.3.
            (_, Ok(number), _) => format!("{number:.14e}").parse().unwrap_or(number).to_string(),
        })
    }
}

fn formats(styles: Node) -> Vec<Format> {
    let own = descend(styles, &["numFmts"]).into_iter().flat_map(|it| children(it, "numFmt"));
    let own = HashMap::<&str, &str>::from_iter(
        own.filter_map(|it| attribute(it, "numFmtId").zip(attribute(it, "formatCode"))),
    );
    let format = |style: Node| {
        let id = attribute(style, "numFmtId")?;
        let code = own.get(id).copied().or_else(|| match id.parse().ok()? {
            // Dates of East Asia and Thailand.
            27..=31 | 34..=36 | 50..=58 | 71..=74 | 81 => Some("yyyy-mm-dd"),
            id => ssfmt::format_code_from_id(id),
        })?;
        NumberFormat::parse(&unambiguous(code)?).ok()
    };
    let all = descend(styles, &["cellXfs"]).into_iter().flat_map(|it| children(it, "xf"));
    all.map(|style| format(style).map_or(Format::General, Format::Number)).collect()
}

/// The file does not say which country it was seen in, so 03/04 and 1,200 could each mean two things. `None` for no format.
fn unambiguous(code: &str) -> Option<String> {
    if ["general", "@"].contains(&&*code.to_lowercase()) {
        return None;
    }
    if !NumberFormat::parse(code).ok()?.is_date_format() {
        return Some(code.replace("#,#", "##").replace("0,0", "00"));
    }
    // What stands in quotation marks or brackets is text, a colour or a language.
    let letters = code.split(['"', '[', ']']).step_by(2).collect::<String>().to_lowercase().replace("am/pm", "");
    let (has_day, has_time) =
        (letters.replace("dddd", "").replace("ddd", "").contains('d'), letters.contains(['h', 's']));
    Some(
        match (has_day, has_time) {
            _ if code.to_lowercase().contains("[h") => code,
            (true, true) => "yyyy-mm-dd hh:mm",
            (true, false) => "yyyy-mm-dd",
            (false, true) if letters.contains('h') => "hh:mm",
            (false, false) if letters.contains('y') && letters.contains('m') => "yyyy-mm",
            (false, _) => code,
        }
        .into(),
    )
}

/// Without its pronunciation guide, which Japanese text has.
fn string(node: Node) -> String {
    let texts = node
        .descendants()
        .filter(|it| it.tag_name().name() == "t" && it.parent().is_none_or(|it| it.tag_name().name() != "rPh"));
    texts.filter_map(|it| it.text()).collect::<String>().replace("_x000D_", "").replace("_x000A_", "\n")
}

/// Such as `B7`.
fn place(name: &str) -> Option<Place> {
    let (letters, digits) =
        name.split_at(name.find(|c: char| !c.is_ascii_uppercase()).filter(|at| (1..=3).contains(at))?);
    let column = letters.bytes().fold(0, |sum, letter| sum * 26 + usize::from(letter - b'A' + 1));
    Some((digits.parse::<usize>().ok()?.checked_sub(1)?, column - 1))
}

fn is_on(node: Node, name: &str) -> bool {
    matches!(attribute(node, name), Some("1" | "true"))
}

/// Column 0 is A, and column 26 is AA.
fn letters(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    (column / 26).checked_sub(1).map_or(last.into(), |before| format!("{}{last}", letters(before)))
}
