//! Whether a message holds some words, whatever their case and spacing.

use rust_decimal::Decimal;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Between two letters or digits these make one word, as in `ana.silva@mail.example` or `A-100`.
const JOINERS: &str = ".-_@+'/";

pub(crate) fn holds_words(message: &str, words: &str) -> bool {
    let wanted: String = folded(words).filter(|c| !c.is_whitespace()).collect();
    let message = Vec::from_iter(folded(message));
    // The message without its spaces, and the places in that where a word starts or ends.
    let (mut joined, mut edges) = (String::new(), Vec::new());
    for (index, c) in message.iter().enumerate() {
        edges.extend(is_edge(&message, index).then_some(joined.len()));
        joined.extend(Some(c).filter(|c| !c.is_whitespace()));
    }
    edges.push(joined.len());
    let fits =
        |start: &usize| edges.binary_search(&(start + wanted.len())).is_ok() && joined[*start..].starts_with(&wanted);
    wanted.contains(char::is_alphanumeric) && edges.iter().any(fits)
}

/// How people type a number: with either decimal mark, with or without cents, and with or without thousands marked.
pub(crate) fn spellings(number: Decimal) -> Vec<String> {
    let plain = number.normalize().to_string();
    let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
    let thousands = Vec::from_iter(whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy));
    let mut found = Vec::new();
    for (between, point) in [("", '.'), ("", ','), (",", '.'), (".", ',')] {
        let whole = thousands.join(between);
        found.push(format!("{whole}{point}{fraction:0<2}"));
        found.push(if fraction.is_empty() { whole } else { format!("{whole}{point}{fraction}") });
    }
    found.sort();
    found.dedup();
    found
}

fn folded(text: &str) -> impl Iterator<Item = char> {
    text.nfkc().flat_map(char::to_lowercase).map(|c| if c == '’' { '\'' } else { c })
}

/// Whether a word may start or end before the character at `index`.
fn is_edge(text: &[char], index: usize) -> bool {
    let at = |offset: isize| index.checked_add_signed(offset).and_then(|index| text.get(index)).copied().unwrap_or(' ');
    let joins = |[before, between, after]: [char; 3]| {
        (is_letter(before) && is_letter(after) && JOINERS.contains(between))
            || (before.is_numeric() && after.is_numeric() && matches!(between, ',' | ':'))
    };
    !(is_letter(at(-1)) && is_letter(at(0)) || joins([-2, -1, 0].map(at)) || joins([-1, 0, 1].map(at)))
}

/// Of a script that puts spaces between its words. Thai, Lao, Chinese and Japanese do not.
fn is_letter(c: char) -> bool {
    (c.is_alphanumeric() || is_combining_mark(c)) && !matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}')
}
