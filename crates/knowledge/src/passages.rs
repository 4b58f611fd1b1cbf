//! Cuts a Markdown document into passages: at headings, then at paragraphs, lines or words to fit the limit.

use std::ops::Range;
use std::path::Path;

use prusik_workspace::{Document, FrontMatter};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ring::digest;
use serde::Serialize;

pub const PASSAGE_BYTES_MAX: usize = 1_500;
const HEADING_CHARS_MAX: usize = 120;
/// A table's column names are repeated in each of its passages, and must leave room for rows.
const LEAD_BYTES_MAX: usize = PASSAGE_BYTES_MAX * 2 / 3;
const ITEM_BYTES_MAX: usize = 120;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Passage {
    /// The document's path in the workspace.
    pub source: String,
    /// The page that it was imported from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The headings above it, such as `Returns > Sale items`.
    pub title: String,
    /// Markdown as written, after the column names if it starts within a table.
    pub text: String,
    /// Where the document has that text.
    #[serde(skip)]
    pub written: Range<usize>,
}

/// Equal for passages that read the same, in any document or version.
pub type PassageKey = [u8; 16];

impl Passage {
    /// Its headings and text, without the addresses behind its links. This is what is searched and embedded.
    pub fn readable(&self) -> String {
        let mut parts = self.text.split("](");
        let first = format!("{}\n{}", self.title, parts.next().unwrap_or_default());
        parts.fold(first, |read, part| read + "]" + part.split_once(')').map_or(part, |(_, after)| after))
    }

    pub(crate) fn key(&self) -> PassageKey {
        digest::digest(&digest::SHA256, self.readable().as_bytes()).as_ref().first_chunk().copied().unwrap_or_default()
    }
}

struct Heading {
    level: HeadingLevel,
    range: Range<usize>,
    text: String,
}

struct Table {
    /// The column names, and the line below them.
    head: Range<usize>,
    end: usize,
}

pub(crate) fn split(document: &Document) -> Vec<Passage> {
    let (text, front) = (&*document.text, FrontMatter::of(&document.text));
    let (url, start) = (front.crawled_url(), front.end());
    let (headings, tables) = outline(text, start);
    let mut passages = Vec::new();
    let mut add = |title: &str, section: Range<usize>| {
        for (lead, written) in pieces(text, section, &tables) {
            let (source, text) = (document.path.clone(), lead + &text[written.clone()]);
            passages.push(Passage { source, url: url.clone(), title: title.into(), text, written });
        }
    };
    let end_before = |index: usize| headings.get(index).map_or(text.len(), |next| next.range.start);
    let name = Path::new(&document.path).file_stem().unwrap_or_default().to_string_lossy().replace(['-', '_'], " ");
    add(&name, start..end_before(0));

    let mut above: Vec<&Heading> = Vec::new();
    for (index, heading) in headings.iter().enumerate() {
        above.retain(|outer| outer.level < heading.level);
        above.push(heading);
        let titles: Vec<String> = above.iter().map(|h| h.text.chars().take(HEADING_CHARS_MAX).collect()).collect();
        let body = heading.range.end..end_before(index + 1).max(heading.range.end);
        // A heading with nothing under it may be the fact itself: "Closed on 1 May".
        let alone = text[body.clone()].trim().is_empty()
            && headings.get(index + 1).is_none_or(|next| next.level <= heading.level);
        let own = heading.range.end - text[heading.range.clone()].trim_start_matches('#').len()..heading.range.end;
        add(&titles.join(" > "), if alone { own } else { body });
    }
    passages
}

fn outline(text: &str, start: usize) -> (Vec<Heading>, Vec<Table>) {
    // Pasted text often has a no-break space after `#`. Two plain ones keep every offset the same.
    let body = &text[start..].replace("#\u{a0}", "#  ");
    let (mut headings, mut tables, mut open) = (Vec::new(), Vec::new(), None::<Heading>);
    for (event, range) in Parser::new_ext(body, Options::ENABLE_TABLES).into_offset_iter() {
        let range = start + range.start..start + range.end;
        match (event, &mut open) {
            (Event::Start(Tag::Heading { level, .. }), _) => open = Some(Heading { level, range, text: String::new() }),
            (Event::End(TagEnd::Heading(_)), _) => headings.extend(open.take()),
            (Event::Text(words) | Event::Code(words), Some(heading)) => heading.text.push_str(&words),
            (Event::SoftBreak, Some(heading)) => heading.text.push(' '),
            (Event::Start(Tag::Table(_)), _) => {
                let bytes: usize = text[range.clone()].split_inclusive('\n').take(2).map(str::len).sum();
                tables.push(Table { head: range.start..range.start + bytes, end: range.end });
            }
            _ => {}
        }
    }
    (headings, tables)
}

/// Each with what must stand before it to be understood.
fn pieces(text: &str, Range { start: mut at, end }: Range<usize>, tables: &[Table]) -> Vec<(String, Range<usize>)> {
    let table_at =
        |at: usize| tables.get(tables.partition_point(|table| table.end <= at)).filter(|it| it.head.start < at);
    let (end, mut pieces) = (at + text[at..end].trim_end().len(), Vec::new());
    loop {
        at = end - text[at..end].trim_start().len();
        if at == end {
            return pieces;
        }
        let lead = table_at(at).filter(|table| table.head.end <= at).map_or_else(String::new, |it| lead(text, it, at));
        let room = PASSAGE_BYTES_MAX - lead.len();
        let mut stop = at + cut(&text[at..end], room);
        if let Some(table) = table_at(stop).filter(|_| stop < end) {
            // After the last whole row, or else before the table.
            let row_end = text[at..text.floor_char_boundary(table.end.min(at + room))].rfind('\n').map(|it| at + it);
            let before = Some(table.head.start).filter(|start| *start > at);
            stop = row_end.filter(|row_end| *row_end > table.head.end.max(at)).or(before).unwrap_or(stop);
        }
        pieces.push((lead, at..at + text[at..stop].trim_end().len()));
        at = stop;
    }
}

/// The column names, and within a row that is too long for one passage, its first cell.
fn lead(text: &str, table: &Table, at: usize) -> String {
    let shortened = |text: &str, bytes_max| text[..text.floor_char_boundary(bytes_max)].trim_end().to_owned();
    // Editors pad a table so that its columns line up.
    let names = text[table.head.clone()].lines().next().unwrap_or_default().trim();
    let names = Vec::from_iter(names.split(' ').filter(|word| !word.is_empty())).join(" ");
    let rule = "|---".repeat(names.trim_matches('|').replace("\\|", "").split('|').count());
    let head = shortened(&format!("{names}\n{rule}|"), LEAD_BYTES_MAX) + "\n";
    let row = text[table.head.start..at].rsplit('\n').next().unwrap_or_default();
    match row.split('|').map(str::trim).find(|cell| !cell.is_empty() && *cell != ">") {
        Some(item) => format!("{head}| {} | … ", shortened(item, ITEM_BYTES_MAX)),
        None => head,
    }
}

/// The last good place to cut within `room`. White space is never inside a URL.
fn cut(text: &str, room: usize) -> usize {
    if text.len() <= room {
        return text.len();
    }
    let head = &text[..text.floor_char_boundary(room)];
    let late = |gap: &&str| {
        let places = head.rmatch_indices(*gap).map(|(at, _)| at + gap.len());
        places.take_while(|at| *at > head.len() / 3).find(|at| !is_a_figure(&text[*at..]))
    };
    let space = || head.rfind(char::is_whitespace).filter(|at| *at > 0);
    ["\n\n", "\n", ". ", "。"].iter().find_map(late).or_else(space).unwrap_or(head.len())
}

/// Whether the next line is little more than a number, such as the price of what the line before names.
fn is_a_figure(rest: &str) -> bool {
    let line = rest[..rest.floor_char_boundary(ITEM_BYTES_MAX)].trim_start().lines().next().unwrap_or_default();
    line.contains(char::is_numeric) && line.chars().filter(|c| c.is_alphabetic()).count() <= 8
}
