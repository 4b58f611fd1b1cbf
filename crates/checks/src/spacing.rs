//! Adds the space without which a link detector would misread an honest draft. The result is judged like any draft, so
//! a space in the wrong place lets no link through.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use crate::characters::{among, is_direction_mark, is_unspaced};
use crate::document::edited;
use crate::links::{Extent, Kind, is_wide_stop, scan};

/// How much of a word is read to see whether a URL at its start ends where it should.
const TAIL_CHARS_MAX: usize = 256;
/// After a wide stop, these are a host's ending and never a sentence's start.
const HOST_ENDINGS: &str = "com net org cn jp kr";

/// Parts each of `wholes`, such as an allowed URL, from words that would run into it, and one sentence from the next.
pub fn spaced<'m, 'w>(markdown: &'m str, wholes: impl Iterator<Item = &'w String>) -> Cow<'m, str> {
    if !markdown.contains(|c| is_unspaced(c) || is_direction_mark(c) || is_wide_stop(c)) {
        return Cow::Borrowed(markdown);
    }
    let places =
        occurrences(markdown, wholes).into_iter().flat_map(|url| [before(markdown, &url), after(markdown, &url)]);
    let parted = with_spaces(markdown, places.flatten());
    Cow::Owned(with_spaces(&parted, sentence_starts(&parted)))
}

fn with_spaces(text: &str, places: impl IntoIterator<Item = usize>) -> String {
    edited(text, places.into_iter().map(|at| (at..at, " ".to_owned())).collect())
}

/// Of those that overlap, the first and longest.
fn occurrences<'w>(text: &str, wholes: impl Iterator<Item = &'w String>) -> Vec<Range<usize>> {
    let wholes = wholes.map(|whole| whole.trim_end_matches('/')).filter(|whole| !whole.is_empty());
    let mut found: Vec<Range<usize>> = (wholes.flat_map(|whole| text.match_indices(whole)))
        .map(|(at, whole)| at..at + whole.len() + usize::from(text[at + whole.len()..].starts_with('/')))
        .collect();
    found.sort_by_key(|range| (range.start, Reverse(range.end)));
    found.dedup_by(|later, kept| later.start < kept.end);
    found
}

/// A scheme shows where a URL starts. A bare host takes in the letters before it.
fn before(text: &str, url: &Range<usize>) -> Option<usize> {
    (text[..url.start].ends_with(is_unspaced) && !text[url.clone()].contains("://")).then_some(url.start)
}

fn after(text: &str, url: &Range<usize>) -> Option<usize> {
    let rest = text[url.end..].trim_start_matches(['*', '~', '`', '>', ')', ']', '"', '\'', '.', ',', '!', ':', ';']);
    let at = text.len() - rest.len();
    let tail: String = rest.chars().take_while(|c| !c.is_whitespace()).take(TAIL_CHARS_MAX).collect();
    let words = tail.trim_start_matches(|c: char| !c.is_alphanumeric());
    let gap = &tail[..tail.len() - words.len()];
    let ends_it = match words.chars().next() {
        _ if tail.starts_with(|c: char| c.is_ascii()) => false,
        Some(next) if next.is_ascii() => {
            !next.is_ascii_lowercase() && gap.contains(['。', '、', '，', '（', '）', '」'])
        }
        next => next.is_some_and(is_unspaced) || gap.contains(is_direction_mark),
    };
    if !ends_it {
        return None;
    }
    // Markup is not shown, but for the bracket after a link that has words of its own.
    let label = text[..url.start].strip_suffix("](").filter(|label| !label.ends_with(|c: char| c.is_ascii()));
    let closing = text[url.end..at].chars().filter(|&c| !"*~`>])".contains(c) || (c == ')' && label.is_some()));
    let shown = format!("{}{}{tail}", &text[url.clone()], closing.collect::<String>());
    let runs_on = scan(&shown, Extent::Greedy).first().is_some_and(|found| found.range.end > url.len());
    (runs_on || tail.chars().count() == TAIL_CHARS_MAX).then_some(at)
}

/// The places after a wide stop that reads as a host's dot, as in `100。Black色`.
fn sentence_starts(text: &str) -> Vec<usize> {
    let mut places = Vec::new();
    for found in scan(text, Extent::Greedy).iter().filter(|found| matches!(found.kind, Kind::Host | Kind::Path)) {
        let written = found.text(text);
        let is_prose = written.contains(is_unspaced);
        for (at, stop) in written.match_indices(is_wide_stop) {
            let (front, back) = (&written[..at], &written[at + stop.len()..]);
            let word = &back[..back.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(back.len())];
            let (after_letter, lower) =
                (front.ends_with(|c: char| c.is_ascii_alphabetic()), word.starts_with(char::is_lowercase));
            let is_host = if is_prose { after_letter && lower } else { lower || !front.ends_with(char::is_numeric) };
            if !is_host && !among(&word.to_ascii_lowercase(), HOST_ENDINGS) {
                places.push(found.range.start + at + stop.len());
            }
        }
    }
    places
}
