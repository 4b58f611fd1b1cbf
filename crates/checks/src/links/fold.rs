//! A word as a reader or a lenient URL parser sees it, with every character traced back to where it is written.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::characters::{backslash_escape, entity, is_ideographic, is_invisible};

#[derive(Debug, Clone, Copy)]
pub struct Cell {
    /// In lower case and compatibility form.
    pub c: char,
    pub start: usize,
    pub end: usize,
    /// Written in disguise or after something dropped, so a stricter detector sees a break before it.
    pub seam: bool,
}

impl Cell {
    /// Whether it can stand in a host's label. Emoji can: `i❤.ws` resolves.
    pub fn is_label(&self) -> bool {
        self.c.is_alphanumeric()
            || matches!(self.c, '-' | '_' | '\u{2600}'..='\u{27bf}' | '\u{1f000}'..='\u{1faff}')
            || (!self.c.is_ascii() && is_combining_mark(self.c))
    }
}

pub fn fold(word: &str) -> Vec<Cell> {
    let mut cells: Vec<Cell> = Vec::with_capacity(word.len());
    let (mut start, mut dropped) = (0, false);
    while let Some(written) = word[start..].chars().next() {
        let rest = &word[start..];
        let escape = entity(rest).or_else(|| backslash_escape(rest)).or_else(|| encoded_dot(rest));
        let (c, length) = escape.unwrap_or((written, written.len_utf8()));
        let end = start + length;
        let seam = dropped || escape.is_some();
        // WhatsApp hides these three marks, which joins what stands on either side.
        dropped = is_invisible(c) || matches!(c, '*' | '~' | '`');
        if c.is_ascii() && !dropped {
            cells.push(Cell { c: c.to_ascii_lowercase(), start, end, seam });
        } else if is_wide_stop(c) {
            let c = if ends_sentence(cells.last(), &word[end..]) { '。' } else { '.' };
            cells.push(Cell { c, start, end, seam: true });
        } else if !dropped {
            for normal in std::iter::once(c).nfkc() {
                cells.extend(normal.to_lowercase().map(|lower| Cell {
                    c: lower,
                    start,
                    end,
                    seam: seam || normal != c,
                }));
            }
        }
        start = end;
    }
    cells
}

/// Browsers read these as the dot of a host.
pub fn is_wide_stop(c: char) -> bool {
    matches!(c, '。' | '｡' | '︒')
}

fn ends_sentence(before: Option<&Cell>, after: &str) -> bool {
    before.is_some_and(|cell| is_ideographic(cell.c)) && !after.starts_with(|c: char| c.is_ascii_lowercase())
}

fn encoded_dot(text: &str) -> Option<(char, usize)> {
    (text.starts_with("%2e") || text.starts_with("%2E")).then_some(('.', 3))
}
