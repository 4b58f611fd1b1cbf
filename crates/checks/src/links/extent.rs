//! Where a URL ends within its word.

use super::fold::is_wide_stop;
use crate::characters::is_invisible;

/// Link detectors disagree about quotes, dashes and stray brackets after a URL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// For text to be sent: such a mark ends the URL only if what follows could not lead somewhere else.
    Greedy,
    /// For reading what an author meant: such a mark always ends the URL.
    Tight,
}

/// What is measured once per word, so that a word with many links is still read in linear time.
pub struct Ends<'a> {
    word: &'a str,
    extent: Extent,
    last_structure: Option<usize>,
    last_inner_dot: Option<usize>,
}

impl<'a> Ends<'a> {
    pub fn new(word: &'a str, extent: Extent) -> Self {
        let body = word.trim_end_matches(|c: char| !c.is_alphanumeric());
        let last_structure = body.rfind(['/', '\\', '@', '%', '=', '#', '／', '＠']);
        let last_inner_dot = body.rfind(|c| matches!(c, '.' | '．') || is_wide_stop(c));
        Self { word, extent, last_structure, last_inner_dot }
    }

    /// The end of the URL whose text after the scheme starts at `from`: without and with its closing punctuation.
    pub fn of(&self, from: usize, in_italics: bool) -> (usize, usize) {
        let mut open = [0usize; 3];
        let (mut end, mut in_host) = (from, true);
        for (index, c) in self.word[from..].char_indices() {
            let at = from + index;
            let mut stray = false;
            if let Some(kind) = "([{".find(c) {
                open[kind] += 1;
            } else if let Some(kind) = ")]}".find(c) {
                stray = open[kind] == 0;
                open[kind] = open[kind].saturating_sub(1);
            }
            if (stray || self.breaks(at, c)) && !self.leads_on(at, in_host) {
                return (end, at);
            }
            in_host &= c != '/' || end == from;
            let closing = ".,;:!?'*~([".contains(c) || (c == '_' && in_italics) || stray || self.breaks(at, c);
            if !closing {
                end = at + c.len_utf8();
            }
        }
        (end, self.word.len())
    }

    fn breaks(&self, at: usize, c: char) -> bool {
        match c {
            '"' | '`' | '>' | '|' => true,
            ',' | ';' => self.extent == Extent::Tight && self.word[at + 1..].starts_with("http"),
            _ => !c.is_ascii() && !c.is_alphanumeric() && !is_invisible(c) && !is_mark(c),
        }
    }

    fn leads_on(&self, at: usize, in_host: bool) -> bool {
        self.extent == Extent::Greedy
            && (self.last_structure >= Some(at) || (in_host && self.last_inner_dot >= Some(at)))
    }
}

fn is_mark(c: char) -> bool {
    unicode_normalization::char::is_combining_mark(c)
}
