//! Classes of characters, and the escapes that stand for them.

use pulldown_cmark::{Event, Parser};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const ENTITY_BYTES_MAX: usize = 34;

/// Unicode's default-ignorable characters, the controls, and the blanks that are not classed as white space.
pub fn is_invisible(c: char) -> bool {
    (c.is_control() && !c.is_whitespace())
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffc}'
            | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

pub fn is_visible(c: char) -> bool {
    !c.is_whitespace() && !is_invisible(c)
}

pub fn is_latin(c: char) -> bool {
    c < '\u{250}' || matches!(c, '\u{1e00}'..='\u{1eff}')
}

/// Chinese, Japanese and Korean letters, which are written without a space after a full stop.
pub fn is_ideographic(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{3ffff}')
}

/// A letter of a script that puts no space between a Latin word and its own: those above, Thai, Lao, Burmese and Khmer.
pub fn is_unspaced(c: char) -> bool {
    is_ideographic(c)
        || matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
        || matches!(c, '\u{ff66}'..='\u{ff9f}')
}

/// What keeps a URL in order within Arabic or Hebrew. The two overrides, which reverse letters, are not among them.
pub fn is_direction_mark(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202c}' | '\u{2066}'..='\u{2069}')
}

/// An accent counts with its letter. The marks that make an emoji do not.
pub fn is_letter_or_digit(c: char) -> bool {
    c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c) && !is_invisible(c) && c != '\u{20e3}')
}

/// Lower case without accents or invisible characters, for matching words however they are typed.
pub fn simplified(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfkd().filter(|&c| !is_combining_mark(c) && !is_invisible(c)).flat_map(char::to_lowercase).collect()
}

/// Whether `word` is in a list of words separated by white space.
pub fn among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// The character of the HTML entity that `text` starts with, and the entity's length.
pub fn entity(text: &str) -> Option<(char, usize)> {
    let name = text.strip_prefix('&')?;
    let length = name.bytes().take(ENTITY_BYTES_MAX).position(|byte| !byte.is_ascii_alphanumeric() && byte != b'#')?;
    if !name[length..].starts_with(';') {
        return None;
    }
    let written = &text[..length + 2];
    Parser::new(written).find_map(|event| match event {
        Event::Text(decoded) if &*decoded != written => decoded.chars().next().map(|c| (c, written.len())),
        _ => None,
    })
}

/// Resolves HTML entities, Markdown's backslash escapes and JSON's `\u` escapes.
pub fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let (c, length) = entity(rest).or_else(|| backslash_escape(rest)).unwrap_or((first, first.len_utf8()));
        plain.push(c);
        rest = &rest[length..];
    }
    plain
}

/// The character of the backslash escape that `text` starts with, and the escape's length.
pub fn backslash_escape(text: &str) -> Option<(char, usize)> {
    match text.strip_prefix('\\')?.chars().next()? {
        'u' => Some((char::from_u32(u32::from_str_radix(text.get(2..6)?, 16).ok()?)?, 6)),
        c if c.is_ascii_punctuation() => Some((c, 2)),
        _ => None,
    }
}
