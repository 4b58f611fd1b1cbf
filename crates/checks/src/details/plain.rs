//! A text with its digits, dashes and spaces in their plain forms, which remembers where each came from.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::characters::{is_invisible, is_unspaced};

/// The zeros of the Arabic, Persian, Devanagari, Bengali and Thai digits.
const ZEROS: [u32; 5] = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50];

pub(super) struct Plain {
    /// All ASCII, so any byte is a place to cut.
    pub text: String,
    /// For each of its bytes, the source's character. Empty if the source is ASCII, where each byte is its own.
    places: Vec<Range<usize>>,
}

impl Plain {
    pub fn of(source: &str) -> Self {
        if source.is_ascii() {
            return Self { text: source.into(), places: Vec::new() };
        }
        let mut plain = Self { text: String::with_capacity(source.len()), places: Vec::with_capacity(source.len()) };
        for (at, written) in source.char_indices() {
            let place = at..at + written.len_utf8();
            let mut push = |c| {
                plain.text.push(ascii(c));
                plain.places.push(place.clone());
            };
            if written.is_ascii() {
                push(written);
            } else {
                written.nfkd().filter(|c| c.is_ascii() || !(is_invisible(*c) || is_combining_mark(*c))).for_each(push);
            }
        }
        plain
    }

    pub fn source(&self, range: &Range<usize>) -> Range<usize> {
        if self.places.is_empty() {
            return range.clone();
        }
        self.places[range.start].start..self.places[range.end - 1].end
    }

    pub fn blank(&mut self, ranges: impl Iterator<Item = Range<usize>>) {
        ranges.for_each(|range| self.text.replace_range(range.clone(), &"|".repeat(range.len())));
    }
}

fn ascii(c: char) -> char {
    let digit = ZEROS.iter().find_map(|zero| char::from_digit(u32::from(c).checked_sub(*zero)?, 10));
    match c {
        _ if c.is_ascii() => c,
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '·' => '.',
        '€' | '£' | '¥' | '₹' | '₡' | '₲' | '฿' => '$',
        // No text holds this control character, so it can stand for a picture of a telephone.
        '📞' | '☎' | '📱' | '📲' => super::cues::PHONE_SIGN,
        _ if c.is_whitespace() => ' ',
        _ => digit.unwrap_or(if c.is_alphabetic() && !is_unspaced(c) { 'x' } else { '|' }),
    }
}
