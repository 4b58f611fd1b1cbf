//! Word files, as they read with every tracked change accepted. Page headers, footers and comments are left out.

use std::collections::HashMap;

use itertools::Itertools;
use roxmltree::Node;

use crate::Problem;
use crate::grid::{self, Layout, Row};
use crate::office::{Package, attribute, children, descend, parse};
use crate::text::{escaped, has_price, one_line};

const COLUMNS_MAX: usize = 63;
/// A line in bold type that is no longer than this is how many people write a heading.
const BOLD_HEADING_CHARS_MAX: usize = 80;
const BOLD_HEADING_LEVEL: usize = 5;

struct Reader<'a> {
    links: HashMap<String, (String, String)>,
    /// The styles that make a heading, with its level.
    levels: HashMap<&'a str, usize>,
    footnotes: HashMap<&'a str, Node<'a, 'a>>,
}

pub(crate) fn convert(bytes: &[u8]) -> Result<String, Problem> {
    let mut package = Package::open(bytes)?;
    let (path, text) = package.main("document")?;
    let links = package.links(&path)?;
    let (styles, footnotes) = (package.linked(&links, "styles")?, package.linked(&links, "footnotes")?);
    let (document, styles, footnotes) = (parse(&text)?, parse(&styles)?, parse(&footnotes)?);
    let level = |style| {
        let name = value(style, &["name"])?.to_lowercase();
        let level = name
            .strip_prefix("heading ")
            .and_then(|number| number.parse::<usize>().ok())
            .or_else(|| outline_level(style));
        Some((attribute(style, "styleId")?, if name == "title" { 1 } else { level? + 1 }))
    };
    let reader = Reader {
        links,
        levels: children(styles.root_element(), "style").filter_map(level).collect(),
        footnotes: children(footnotes.root_element(), "footnote")
            .filter_map(|it| Some((attribute(it, "id")?, it)))
            .collect(),
    };
    Ok(reader.blocks(document.root_element()).join("\n\n"))
}

impl Reader<'_> {
    fn blocks(&self, node: Node) -> Vec<String> {
        let block = |child: Node| match child.tag_name().name() {
            "p" => vec![self.paragraph(child)],
            "tbl" => vec![self.table(child)],
            "del" | "moveFrom" => Vec::new(),
            _ => self.blocks(child),
        };
        // The items of a list stay together.
        let is_item = |text: &String| text.trim_start().starts_with("- ");
        let join = |one: String, next: String| {
            if is_item(&one) && is_item(&next) { Ok(one + "\n" + &next) } else { Err((one, next)) }
        };
        node.children().flat_map(block).filter(|text| !text.is_empty()).coalesce(join).collect()
    }

    fn paragraph(&self, paragraph: Node) -> String {
        let (text, style) =
            (escaped(self.inline(paragraph).trim()), value(paragraph, &["pPr", "pStyle"]).unwrap_or_default());
        let is_item = value(paragraph, &["pPr", "numPr", "numId"]).map_or(style.starts_with("List"), |id| id != "0");
        let mut runs = children(paragraph, "r").filter(|run| !self.inline(*run).trim().is_empty()).peekable();
        let is_bold = runs.peek().is_some() && runs.all(|run| is_set(run, "b"));
        let is_short = text.chars().count() <= BOLD_HEADING_CHARS_MAX && !text.contains('\n') && !text.ends_with('.');
        let level = self.levels.get(style).copied().or_else(|| Some(outline_level(paragraph)? + 1));
        match level.or((is_bold && is_short && !is_item && !has_price(&text)).then_some(BOLD_HEADING_LEVEL)) {
            _ if text.is_empty() || style.to_lowercase().starts_with("toc") => String::new(),
            Some(level) => format!("{} {}", "#".repeat(level.min(6)), one_line(&text)),
            None if is_item => {
                let depth =
                    value(paragraph, &["pPr", "numPr", "ilvl"]).and_then(|it| it.parse().ok()).unwrap_or(0usize);
                format!("{}- {}", "  ".repeat(depth.min(8)), one_line(&text))
            }
            None => text,
        }
    }

    fn inline(&self, node: Node) -> String {
        let part = |child: Node| match child.tag_name().name() {
            "t" => child.text().unwrap_or_default().into(),
            "tab" | "ptab" => " ".into(),
            "br" | "cr" => "\n".into(),
            "noBreakHyphen" => "-".into(),
            // The fallback repeats a text box for older programs.
            "pPr" | "rPr" | "del" | "moveFrom" | "Fallback" => String::new(),
            "r" if is_set(child, "vanish") => String::new(),
            "r" if is_set(child, "strike") => format!("~~{}~~", self.inline(child)),
            "p" => format!("\n{}\n", self.inline(child)),
            "footnoteReference" => match attribute(child, "id").and_then(|id| self.footnotes.get(id)) {
                Some(note) if !child.ancestors().any(|it| it.tag_name().name() == "footnote") => {
                    format!(" ({})", one_line(&self.inline(*note)))
                }
                _ => String::new(),
            },
            "hyperlink" => match (self.inline(child), attribute(child, "id").and_then(|id| self.links.get(id))) {
                (text, Some((_, url))) if url.starts_with("http") && !url.contains(text.trim()) => {
                    format!("[{text}]({})", url.replace(' ', "%20"))
                }
                (text, _) => text,
            },
            _ => self.inline(child),
        };
        node.children().map(part).collect::<String>().replace("~~~~", "")
    }

    fn table(&self, table: Node) -> String {
        let mut rows = Vec::<Row>::new();
        for row in parts(table, "tr").into_iter().filter(|row| descend(*row, &["trPr", "del"]).is_none()) {
            let count =
                |node, path| value(node, path).and_then(|it| it.parse::<usize>().ok()).map(|it| it.min(COLUMNS_MAX));
            let mut cells = vec![String::new(); count(row, &["trPr", "gridBefore"]).unwrap_or(0)];
            for cell in parts(row, "tc") {
                let continues =
                    descend(cell, &["tcPr", "vMerge"]).is_some_and(|it| attribute(it, "val") != Some("restart"));
                let above = rows.last().and_then(|above| above.get(cells.len())).filter(|_| continues).cloned();
                let text = above.unwrap_or_else(|| self.inline(cell));
                cells.extend(std::iter::repeat_n(text, count(cell, &["tcPr", "gridSpan"]).unwrap_or(1)));
            }
            rows.push(cells);
        }
        // One cell wide, it is a frame around ordinary text.
        if rows.iter().all(|row| row.len() <= 1) {
            return self.blocks(table).join("\n\n");
        }
        let has_names = children(table, "tr").next().is_some_and(|row| descend(row, &["trPr", "tblHeader"]).is_some());
        grid::markdown(rows, Layout::Table { has_names })
    }
}

/// Its rows or cells, also those inside a content control.
fn parts<'a, 'x>(node: Node<'a, 'x>, name: &'static str) -> Vec<Node<'a, 'x>> {
    let of = |child: Node<'a, 'x>| match child.tag_name().name() {
        "sdt" | "sdtContent" | "customXml" => parts(child, name),
        other => Vec::from_iter((other == name).then_some(child)),
    };
    node.children().flat_map(of).collect()
}

fn value<'a>(node: Node<'a, '_>, path: &[&'static str]) -> Option<&'a str> {
    attribute(descend(node, path)?, "val")
}

/// From 1. The file counts from 0, and has 9 for ordinary text.
fn outline_level(node: Node) -> Option<usize> {
    value(node, &["pPr", "outlineLvl"])?.parse::<usize>().ok().filter(|level| *level < 9).map(|level| level + 1)
}

fn is_set(run: Node, name: &'static str) -> bool {
    descend(run, &["rPr", name]).is_some_and(|it| !matches!(attribute(it, "val"), Some("0" | "false" | "off")))
}
