//! Cuts a Markdown document into passages: at headings, then at paragraphs, lines or words to fit the limit.

use std::ops::Range;
use std::path::Path;

use prusik_workspace::Document;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::{PASSAGE_BYTES_MAX, Passage};

const HEADING_CHARS_MAX: usize = 120;

struct Heading {
    level: HeadingLevel,
    range: Range<usize>,
    text: String,
}

pub(crate) fn split(document: &Document) -> Vec<Passage> {
    let (start, headings) = outline(&document.text);
    let mut passages = Vec::new();
    let mut add = |title: &str, text: &str| {
        let passage = |text: &str| Passage { source: document.path.clone(), title: title.into(), text: text.into() };
        passages.extend(pieces(text).map(passage));
    };
    let end_before = |index: usize| headings.get(index).map_or(document.text.len(), |next| next.range.start);
    let name = Path::new(&document.path).file_stem().unwrap_or_default().to_string_lossy().replace(['-', '_'], " ");
    add(&name, document.text.get(start..end_before(0)).unwrap_or_default());

    let mut above: Vec<&Heading> = Vec::new();
    for (index, heading) in headings.iter().enumerate() {
        above.retain(|outer| outer.level < heading.level);
        above.push(heading);
        let titles: Vec<String> = above.iter().map(|h| h.text.chars().take(HEADING_CHARS_MAX).collect()).collect();
        let body = document.text.get(heading.range.end..end_before(index + 1)).unwrap_or_default();
        // A heading with nothing under it may be the fact itself: "Closed on 1 May".
        let alone = body.trim().is_empty() && headings.get(index + 1).is_none_or(|next| next.level <= heading.level);
        add(&titles.join(" > "), if alone { &heading.text } else { body });
    }
    passages
}

/// Where the text starts after any front matter, and its headings.
fn outline(text: &str) -> (usize, Vec<Heading>) {
    // Pasted text often has a no-break space after `#`. Two plain ones keep every offset the same.
    let text = &text.replace("#\u{a0}", "#  ");
    let mut start = 0;
    let mut headings = Vec::new();
    let mut open: Option<Heading> = None;
    // Further down, two `---` lines are rules, and what stands between them is knowledge.
    let options = if text.starts_with("---") { Options::ENABLE_YAML_STYLE_METADATA_BLOCKS } else { Options::empty() };
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::MetadataBlock(_)), _) if range.start == 0 => start = range.end,
            (Event::Start(Tag::Heading { level, .. }), _) => open = Some(Heading { level, range, text: String::new() }),
            (Event::End(TagEnd::Heading(_)), _) => headings.extend(open.take()),
            (Event::Text(words) | Event::Code(words), Some(heading)) => heading.text.push_str(&words),
            (Event::SoftBreak, Some(heading)) => heading.text.push(' '),
            _ => {}
        }
    }
    (start, headings)
}

fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text.trim();
    std::iter::from_fn(move || {
        let (piece, after) = rest.split_at(cut(rest));
        rest = after.trim_start();
        Some(piece.trim_end()).filter(|piece| !piece.is_empty())
    })
}

/// The last good place to cut within the limit. White space is never inside a URL.
fn cut(text: &str) -> usize {
    if text.len() <= PASSAGE_BYTES_MAX {
        return text.len();
    }
    let end = (0..=PASSAGE_BYTES_MAX).rev().find(|end| text.is_char_boundary(*end)).unwrap_or_default();
    let head = &text[..end];
    let late = |gap: &&str| head.rfind(*gap).filter(|at| *at > end / 3).map(|at| at + gap.len());
    ["\n\n", "\n", ". ", "。"].iter().find_map(late).or_else(|| head.rfind(char::is_whitespace)).unwrap_or(end)
}
