//! Hides chosen punctuation from the Markdown parser. A backslash would not do, since it shows inside code.
//!
//! Each mark is replaced by one of the 32 noncharacters that Unicode sets aside for a program's own use.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

const PUNCTUATION: &[u8; 32] = b"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";
const MASKS: RangeInclusive<char> = '\u{fdd0}'..='\u{fdef}';
/// A mask takes three bytes in place of one.
const ADDED_BYTES: usize = 2;

pub struct Masked {
    pub text: String,
    /// Where the masks are in `text`.
    places: Vec<usize>,
}

impl Masked {
    pub fn new(source: &str, hidden: &BTreeSet<usize>) -> Self {
        let mut masked = Self { text: String::with_capacity(source.len()), places: Vec::new() };
        let mut hidden = hidden.iter().peekable();
        for (at, c) in source.char_indices() {
            let mask = hidden.next_if_eq(&&at).and_then(|_| pairs().find(|&(_, mark)| mark == c));
            masked.places.extend(mask.map(|_| masked.text.len()));
            let own = if MASKS.contains(&c) { char::REPLACEMENT_CHARACTER } else { c };
            masked.text.push(mask.map_or(own, |(mask, _)| mask));
        }
        masked
    }

    /// Where a range of `text` is in the source.
    pub fn source(&self, range: &Range<usize>) -> Range<usize> {
        let place = |at: usize| at - ADDED_BYTES * self.places.partition_point(|&mask| mask < at);
        place(range.start)..place(range.end)
    }
}

pub fn unmasked(text: &str) -> String {
    let mark = |c: char| if MASKS.contains(&c) { pairs().find(|&(mask, _)| mask == c) } else { None };
    text.chars().map(|c| mark(c).map_or(c, |(_, mark)| mark)).collect()
}

fn pairs() -> impl Iterator<Item = (char, char)> {
    MASKS.zip(PUNCTUATION.map(char::from))
}
