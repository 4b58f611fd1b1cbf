//! Markdown as a messenger shows it: with single marks such as `*bold*`, or with none.

use pulldown_cmark::{Event, Tag, TagEnd};

use crate::characters::is_visible;
use crate::document::{self, Node};
use crate::links::{Extent, scan};
use crate::single_marks::{self, BOLD, ITALIC, STRUCK};
use crate::{Markup, Surface, split};

const INDENT_LEVELS_MAX: usize = 6;
/// Longer column headings are written once, not before every cell.
const REPEATED_HEADING_BYTES_MAX: usize = 48;

/// Renders and splits without any check, for what staff and the engine write. Blank text gives no parts.
pub fn render(markdown: &str, surface: Surface) -> Vec<String> {
    match surface.markup {
        Markup::Markdown => split::split_plain(markdown, surface, false),
        Markup::SingleMarks | Markup::Plain => {
            split::split_rendered(&messenger_text(&document::parse(markdown), surface), surface)
        }
    }
}

pub fn messenger_text(nodes: &[Node], surface: Surface) -> String {
    let mut writer = Writer { markup: surface.markup == Markup::SingleMarks, ..Writer::default() };
    for node in nodes {
        match &node.event {
            Event::Start(Tag::Item) => writer.start_item(node.number.as_deref()),
            Event::Start(tag) => writer.start(tag),
            Event::End(tag) => writer.end(*tag),
            Event::Text(text) if node.is_code => writer.code_block(text),
            Event::Text(text) if writer.table.is_some() => writer.write(&text.replace("<br>", " ")),
            Event::Text(text) => writer.write(text),
            Event::Code(code) if writer.markup && !code.contains('`') && !has_link(code) => {
                writer.write(&single_marks::inline_code(code))
            }
            Event::Code(code) => writer.write(code),
            Event::SoftBreak | Event::HardBreak => writer.separate(1),
            _ => writer.separate(2),
        }
    }
    if writer.markup { single_marks::settled(&writer.text) } else { single_marks::with_marks(&writer.text) }
}

#[derive(Default)]
struct Writer {
    text: String,
    markup: bool,
    /// Line breaks owed before the next text, so that empty blocks leave no trace.
    breaks: usize,
    bullet: Option<String>,
    lists: usize,
    quotes: usize,
    /// For each style, how deeply it is open and where the outermost span starts.
    styles: [(usize, usize); 3],
    /// The target of each open link, and where its text starts.
    links: Vec<(String, usize)>,
    table: Option<Table>,
}

#[derive(Default)]
struct Table {
    rows: Vec<Vec<String>>,
    cell_start: usize,
}

impl Writer {
    fn start(&mut self, tag: &Tag) {
        match tag {
            Tag::Strong => self.open(BOLD),
            Tag::Emphasis => self.open(ITALIC),
            Tag::Strikethrough => self.open(STRUCK),
            Tag::Heading { .. } => {
                self.separate(2);
                self.open(BOLD);
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.begin_line();
                self.links.push((dest_url.to_string(), self.text.len()));
            }
            Tag::List(_) => {
                self.separate(2);
                self.lists += 1;
            }
            Tag::BlockQuote(_) => {
                self.separate(2);
                self.quotes += 1;
            }
            Tag::Table(_) => {
                self.separate(2);
                self.begin_line();
                self.table = Some(Table { rows: Vec::new(), cell_start: self.text.len() });
            }
            Tag::TableHead | Tag::TableRow => self.table.iter_mut().for_each(|table| table.rows.push(Vec::new())),
            Tag::TableCell => {}
            _ => self.separate(2),
        }
    }

    fn start_item(&mut self, number: Option<&str>) {
        self.end_item();
        self.separate(1);
        self.bullet = Some(format!("{} ", number.unwrap_or("-")));
    }

    /// An empty item leaves no dash, but it does leave its number.
    fn end_item(&mut self) {
        if self.bullet.as_ref().is_some_and(|bullet| bullet.starts_with(char::is_numeric)) {
            self.begin_line();
        }
        self.bullet = None;
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong => self.close(BOLD),
            TagEnd::Emphasis => self.close(ITALIC),
            TagEnd::Strikethrough => self.close(STRUCK),
            TagEnd::Heading(_) => {
                self.close(BOLD);
                self.separate(2);
            }
            TagEnd::Link | TagEnd::Image => self.end_link(),
            TagEnd::List(_) => {
                self.lists = self.lists.saturating_sub(1);
                self.separate(2);
            }
            TagEnd::Item => self.end_item(),
            TagEnd::BlockQuote(_) => self.quotes = self.quotes.saturating_sub(1),
            TagEnd::TableCell => {
                if let Some(Table { rows, cell_start }) = &mut self.table {
                    let cell = self.text.split_off(*cell_start);
                    rows.last_mut().into_iter().for_each(|row| row.push(cell.trim().to_owned()));
                }
            }
            TagEnd::TableHead | TagEnd::TableRow => {}
            TagEnd::Table => {
                let rows = self.table.take().unwrap_or_default().rows;
                self.write(&table_text(&rows));
                self.separate(2);
            }
            _ => self.separate(2),
        }
    }

    /// Blocks inside a list stay on neighbouring lines.
    fn separate(&mut self, breaks: usize) {
        self.breaks = self.breaks.max(if self.lists == 0 { breaks } else { 1 });
    }

    fn begin_line(&mut self) {
        let breaks = std::mem::take(&mut self.breaks);
        if breaks == 0 {
            return;
        }
        if !self.text.is_empty() {
            let written = self.text.bytes().rev().take(breaks).take_while(|&byte| byte == b'\n').count();
            self.text.push_str(&"\n".repeat(breaks - written));
        }
        if self.quotes > 0 {
            self.text.push_str("> ");
        }
        let levels = self.lists.saturating_sub(usize::from(self.bullet.is_some()));
        self.text.push_str(&"  ".repeat(levels.min(INDENT_LEVELS_MAX)));
        self.text.extend(self.bullet.take());
    }

    fn write(&mut self, text: &str) {
        self.begin_line();
        self.text.push_str(text);
    }

    fn code_block(&mut self, code: &str) {
        let code = code.trim_end_matches('\n');
        if self.markup && !code.contains(split::FENCE) {
            self.write(&single_marks::in_code(&format!("{0}\n{code}\n{0}", split::FENCE)));
        } else {
            self.write(code);
        }
    }

    fn open(&mut self, style: usize) {
        self.begin_line();
        let (depth, start) = &mut self.styles[style];
        if *depth == 0 {
            *start = self.text.len();
        }
        *depth += 1;
    }

    fn close(&mut self, style: usize) {
        let (depth, start) = self.styles[style];
        self.styles[style].0 = depth.saturating_sub(1);
        if depth != 1 {
            return;
        }
        let span = self.text.split_off(start);
        // WhatsApp shows the marks themselves inside a word. Struck text keeps them everywhere, or an old price
        // would read as a current one.
        let marked = style == STRUCK || (self.markup && !self.text.ends_with(char::is_alphanumeric));
        for line in span.split_inclusive('\n') {
            let words = line.trim().trim_start_matches("> ");
            // A mark that touches a URL can end up in it.
            let touches_link = ends_in_link(&single_marks::with_marks(words));
            if marked && !touches_link && words.contains(is_visible) {
                let mark = single_marks::OWN[style];
                self.text.push_str(&line.replacen(words, &format!("{mark}{words}{mark}"), 1));
            } else {
                self.text.push_str(line);
            }
        }
    }

    fn end_link(&mut self) {
        let Some((target, start)) = self.links.pop() else { return };
        let label = self.text[start..].trim();
        if label.is_empty() {
            self.write(&target);
        } else if label != target && Some(label) != target.strip_prefix("mailto:") && !target.is_empty() {
            self.write(&format!(" ({target})"));
        }
    }
}

/// Columns cannot line up in a narrow bubble, so a wide table becomes one labelled record for each row.
fn table_text(rows: &[Vec<String>]) -> String {
    let Some((headings, records)) = rows.split_first() else { return String::new() };
    let filled = |cells: &[String], separator: &str| {
        cells.iter().filter(|cell| !cell.is_empty()).map(String::as_str).collect::<Vec<_>>().join(separator)
    };
    let is_unused = |column: usize| records.iter().all(|row| row.get(column).is_none_or(String::is_empty));
    let is_long = headings.iter().any(|text| text.len() > REPEATED_HEADING_BYTES_MAX);
    if headings.len() <= 2 || is_long || (0..headings.len()).any(is_unused) {
        // An empty cell keeps its place, or the next would stand under the wrong heading.
        let line = |row: &Vec<String>| match row.len() {
            3.. if row.iter().any(|cell| !cell.is_empty()) => row.join(" | ").trim().to_owned(),
            _ => filled(row, ": "),
        };
        return filled(&rows.iter().map(line).collect::<Vec<_>>(), "\n");
    }
    let record = |row: &Vec<String>| {
        let cells = headings.iter().zip(row).filter(|(_, cell)| !cell.is_empty());
        filled(&cells.map(|(heading, cell)| filled(&[heading.clone(), cell.clone()], ": ")).collect::<Vec<_>>(), "\n")
    };
    filled(&records.iter().map(record).collect::<Vec<_>>(), "\n\n")
}

fn ends_in_link(text: &str) -> bool {
    let last_word = text.rfind(' ').unwrap_or(0);
    scan(text, Extent::Greedy).iter().any(|found| found.range.end > last_word && !found.is_file_name(text))
}

fn has_link(text: &str) -> bool {
    scan(text, Extent::Greedy).iter().any(|found| !found.is_file_name(text))
}
