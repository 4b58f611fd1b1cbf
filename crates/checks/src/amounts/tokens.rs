//! Cuts text into numbers, words and signs.

use std::borrow::Cow;
use std::ops::Range;

use crate::characters::{is_invisible, is_latin, simplified};

pub struct Token<'a> {
    pub kind: Kind<'a>,
    pub range: Range<usize>,
}

#[derive(PartialEq)]
pub enum Kind<'a> {
    /// With their separators, as in `1 299,50`.
    Digits(&'a str),
    /// In lower case and without accents.
    Word(Cow<'a, str>),
    Sign(char),
}

impl Token<'_> {
    pub fn word(&self) -> &str {
        if let Kind::Word(word) = &self.kind { word } else { "" }
    }
}

/// Drops invisible characters, and writes full-width and Arabic digits and signs in ASCII.
pub fn normalised(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let from = |c: char, first: char, ascii: char| char::from_u32(c as u32 - first as u32 + ascii as u32).unwrap_or(c);
    let plain = text.chars().filter(|&c| !is_invisible(c)).map(|c| match c {
        '\u{ff01}'..='\u{ff5e}' => from(c, '\u{ff01}', '!'),
        '\u{660}'..='\u{669}' => from(c, '\u{660}', '0'),
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' => ' ',
        _ => c,
    });
    Cow::Owned(plain.collect())
}

pub fn tokenise(text: &str) -> Vec<Token<'_>> {
    let is_letter = |c: char| c.is_alphabetic() && is_latin(c);
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let cents_alone =
            first == '.' && text[..start].ends_with('$') && rest[1..].starts_with(|c: char| c.is_ascii_digit());
        let (kind, length) = if first.is_ascii_digit() || cents_alone {
            let length = number_length(rest);
            (Kind::Digits(&rest[..length]), length)
        } else if is_letter(first) {
            let word = &rest[..rest.find(|c| !is_letter(c)).unwrap_or(rest.len())];
            let is_simple = word.bytes().all(|byte| byte.is_ascii_lowercase());
            (Kind::Word(if is_simple { word.into() } else { simplified(word).into() }), word.len())
        } else {
            (Kind::Sign(first), first.len_utf8())
        };
        // WhatsApp hides a `*` that Markdown leaves.
        if !matches!(first, ' ' | '*') {
            tokens.push(Token { kind, range: start..start + length });
        }
        start += length;
    }
    tokens
}

/// A dot or comma continues a number before any digit; a space or apostrophe only before exactly three.
fn number_length(text: &str) -> usize {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let mut length = digits(text);
    let mut in_thousands = length <= 3;
    while let Some(mark) = text[length..].chars().next() {
        let group = digits(&text[length + mark.len_utf8()..]);
        match mark {
            '.' | ',' if group > 0 => in_thousands = false,
            ' ' | '\'' | '’' if group == 3 && in_thousands => {}
            _ => break,
        }
        length += mark.len_utf8() + group;
    }
    length
}
