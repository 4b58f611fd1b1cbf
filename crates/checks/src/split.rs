//! Splits text into messages that a channel accepts.

use unicode_segmentation::UnicodeSegmentation;

use crate::links::{Extent, scan};
use crate::{Length, Markup, Surface};

pub const FENCE: &str = "```";
/// Room for a code fence and some text. A recording may name any limit, and every part must hold something.
const LIMIT_UNITS_MIN: usize = 16;

/// Splits literal text. The parts join up to the text, less any that would be white space alone.
///
/// With `with_buttons`, the last part fits a message that has buttons.
pub fn split_plain(text: &str, surface: Surface, with_buttons: bool) -> Vec<String> {
    let mut parts = pieces(text, Limit::of(surface.text_max));
    if with_buttons
        && surface.text_with_buttons_max.is_some()
        && let Some(last) = parts.pop()
    {
        let limit = Limit::of(surface.text_with_buttons_max);
        let mut end = 0;
        let mut body = 0..0;
        for piece in cut(last, limit) {
            end += piece.len();
            if !piece.trim().is_empty() {
                body = end - piece.len()..end;
            }
        }
        parts.extend([&last[..body.start], &last[body]].into_iter().filter(|part| !part.trim().is_empty()));
    }
    parts.into_iter().map(str::to_owned).collect()
}

/// Splits rendered text, trimming the parts and carrying an open code block over to the next.
pub fn split_rendered(text: &str, surface: Surface) -> Vec<String> {
    let mut limit = Limit::of(surface.text_max);
    let fenced = surface.markup == Markup::SingleMarks && text.contains(FENCE) && limit.fit(text) < text.len();
    if fenced {
        limit.size -= 2 * (FENCE.len() + 1);
    }
    let mut in_code = false;
    let finish = |piece: &str| {
        let mut part = piece.trim_end().trim_start_matches('\n').to_owned();
        let starts_in_code = in_code;
        in_code ^= fenced && part.lines().filter(|line| line.trim_start() == FENCE).count() % 2 == 1;
        if starts_in_code {
            part = format!("{FENCE}\n{part}");
        }
        if in_code {
            part = format!("{part}\n{FENCE}");
        }
        part
    };
    pieces(text, limit).into_iter().map(finish).collect()
}

#[derive(Clone, Copy)]
struct Limit {
    size: usize,
    width: fn(char) -> usize,
}

impl Limit {
    fn of(length: Option<Length>) -> Self {
        let size = |size: u32| (size as usize).max(LIMIT_UNITS_MIN);
        match length {
            None => Self { size: usize::MAX, width: char::len_utf8 },
            Some(Length::Bytes(bytes)) => Self { size: size(bytes), width: char::len_utf8 },
            Some(Length::Utf16Units(units)) => Self { size: size(units), width: char::len_utf16 },
        }
    }

    /// How many bytes at the front of `text` fit.
    fn fit(self, text: &str) -> usize {
        if text.len() <= self.size {
            return text.len();
        }
        let mut used = 0;
        let overflow = text.char_indices().find(|&(_, c)| {
            used += (self.width)(c);
            used > self.size
        });
        overflow.map_or(text.len(), |(index, _)| index)
    }
}

fn pieces(text: &str, limit: Limit) -> Vec<&str> {
    cut(text, limit).into_iter().filter(|piece| !piece.trim().is_empty()).collect()
}

fn cut(text: &str, limit: Limit) -> Vec<&str> {
    if limit.fit(text) == text.len() {
        return vec![text];
    }
    let links = scan(text, Extent::Greedy);
    let mut pieces = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let rest = &text[start..];
        let fit = limit.fit(rest);
        let mut end = start + if fit == rest.len() { fit } else { boundary(rest, fit) };
        // Only a URL that is longer than a whole message is cut.
        let next = links.get(links.partition_point(|link| link.range.end <= end));
        if let Some(link) = next.filter(|link| (start + 1..end).contains(&link.range.start)) {
            end = link.range.start;
        }
        pieces.push(&text[start..end]);
        start = end;
    }
    pieces
}

/// The best place to cut within the first `fit` bytes. Every part is billed, so a paragraph or sentence is preferred
/// only if it leaves the part at least a third full.
fn boundary(text: &str, fit: usize) -> usize {
    let window = &text[..fit];
    let after = |pattern: &str| window.rfind(pattern).map(|index| index + pattern.len());
    let sentence = || {
        // The dot of "2." in a list ends no sentence.
        let ends = [". ", "! ", "? ", "。", "！", "？"].iter().flat_map(|stop| window.match_indices(stop));
        ends.filter(|(index, _)| !window[..*index].ends_with(|c: char| c.is_ascii_digit()))
            .map(|(index, stop)| index + stop.len())
            .max()
    };
    let full_enough = |end: &usize| *end >= fit / 3;
    let word = || {
        let (index, space) =
            window.char_indices().rfind(|&(_, c)| matches!(c, ' ' | '\n' | '\t' | '\r' | '\u{3000}'))?;
        Some(if text[fit..].starts_with([' ', '\n']) { fit } else { index + space.len_utf8() })
    };
    let grapheme = || {
        let one_more = fit + text[fit..].chars().next().map_or(0, char::len_utf8);
        text[..one_more].grapheme_indices(true).next_back().map(|(index, _)| index).filter(|&index| index > 0)
    };
    (after("\n\n").filter(full_enough))
        .or_else(|| after("\n").filter(full_enough))
        .or_else(|| sentence().filter(full_enough))
        .or_else(word)
        .or_else(grapheme)
        .unwrap_or(fit)
}
