//! Finds everything in literal text that some link detector would make tappable.

use std::ops::Range;

use super::allowed::embeds;
use super::codes::payment_codes;
use super::extent::{Ends, Extent};
use super::fold::{Cell, fold};
use super::host;
use crate::characters::{among, is_latin, is_unspaced, simplified};

/// Schemes that act without `//`. Any other word before a colon is a label, as in `Total:20`.
const OPAQUE_SCHEMES: &str = "http https ftp ws wss javascript vbscript mailto xmpp sip sips skype facetime intent \
    magnet bitcoin ethereum spotify blob cid";
const NUMBER_SCHEMES: &str = "tel telprompt callto sms smsto mms geo";
const PATH_SCHEMES: &str = "file sandbox attachment media content";
const VERSION_WORDS: &str = "v ver version versions versao firmware build release section seccion secao";
const LOOK_AHEAD_CHARS_MAX: usize = 16;
/// Instagram's longest user name.
const HANDLE_CHARS_MAX: usize = 30;
/// A host with digits is a piece of some code from this length on.
const CODE_CHARS_MIN: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Has a scheme.
    Url,
    /// Has a scheme that carries or names a file, such as `data:`.
    Embedded,
    /// A bare host with a port, path or query.
    Path,
    /// A bare host alone, which may be a file name.
    Host,
    /// A bare IPv4 address alone, which may be a version.
    Address,
    /// A payment code, with any link that is in it or runs into it.
    Code,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Found {
    pub range: Range<usize>,
    /// Where the punctuation after it ends. An allowed URL may own some of that.
    pub reach: usize,
    pub kind: Kind,
}

impl Found {
    pub fn text<'a>(&self, scanned: &'a str) -> &'a str {
        &scanned[self.range.clone()]
    }

    pub fn is_file_name(&self, scanned: &str) -> bool {
        self.kind == Kind::Host && host::has_file_suffix(self.text(scanned))
    }

    /// Whether it is a payment code, or what a mangled one leaves, such as `0014br.gov.bcb.pix0136`.
    pub fn is_of_code(&self, scanned: &str) -> bool {
        let text = self.text(scanned);
        let host = text.split('/').next().unwrap_or(text);
        let mangled = host.len() >= CODE_CHARS_MIN
            && host.contains(|c: char| c.is_ascii_digit())
            && (host::reads_as_prose(host) || host.starts_with("000"));
        self.kind == Kind::Code || (matches!(self.kind, Kind::Host | Kind::Path) && mangled)
    }

    /// The user name, if it is one that follows an `@`, as in `@kestrel.store`.
    pub fn handle<'a>(&self, scanned: &'a str) -> Option<&'a str> {
        let before = scanned[..self.range.start].trim_end_matches('_').strip_suffix('@')?;
        let name = self.text(scanned).trim_end_matches(is_unspaced);
        let is_name = name.len() <= HANDLE_CHARS_MAX
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte))
            && !name.to_ascii_lowercase().starts_with("www.");
        let starts_word = !before.ends_with(|c: char| c.is_alphanumeric() && !is_unspaced(c));
        (self.kind == Kind::Host && is_name && starts_word).then_some(name)
    }

    /// Whether it is four numbers after a word such as "version".
    pub fn is_version(&self, scanned: &str) -> bool {
        if self.kind != Kind::Address {
            return false;
        }
        let before: Vec<char> = scanned[..self.range.start].chars().rev().take(2 * LOOK_AHEAD_CHARS_MAX).collect();
        let before = simplified(&before.iter().rev().collect::<String>());
        let words = before.rsplit(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.take(2).any(|word| among(word, VERSION_WORDS))
    }
}

/// The links and payment codes in `text`, in order and without overlap.
pub fn scan(text: &str, extent: Extent) -> Vec<Found> {
    let mut all = scan_words(text, extent);
    let codes = payment_codes(text);
    if codes.is_empty() {
        return all;
    }
    all.extend(codes.into_iter().map(|range| Found { reach: range.end, range, kind: Kind::Code }));
    all.sort_by_key(|found| (found.range.start, found.kind != Kind::Code));
    all.dedup_by(|later, kept| {
        let overlaps = later.range.start < kept.range.end;
        // A code that is wholly within a URL is part of that URL.
        if overlaps && (kept.kind != Kind::Url || later.range.end > kept.range.end) {
            (kept.range.end, kept.reach) = (kept.range.end.max(later.range.end), kept.reach.max(later.reach));
            kept.kind = Kind::Code;
        }
        overlaps
    });
    all
}

/// The links alone, those within payment codes too.
pub fn scan_words(text: &str, extent: Extent) -> Vec<Found> {
    let mut links = Vec::new();
    let (mut offset, mut in_italics) = (0, false);
    // No detector reads past `<`, and stopping there keeps a URL apart from the tag that follows it.
    let separates = |c: char| c.is_whitespace() || c == '<';
    for piece in text.split_inclusive(separates) {
        let word = piece.strip_suffix(separates).unwrap_or(piece);
        in_italics |= word.bytes().take_while(u8::is_ascii_punctuation).any(|byte| byte == b'_');
        if may_hold_link(word) {
            let cells = fold(word);
            Word { text: word, offset, cells: &cells, ends: Ends::new(word, extent), in_italics }.scan(&mut links);
        }
        offset += piece.len();
    }
    links
}

/// The cheap test that nearly every word of a reply fails.
fn may_hold_link(word: &str) -> bool {
    let mut after_mark = false;
    word.chars().any(|c| {
        let hit = (after_mark && (c.is_alphanumeric() || c == '/' || c == ',' || c == ';')) || !is_latin(c);
        after_mark |= matches!(c, '.' | ':' | '&' | '%' | '\\');
        hit
    })
}

struct Word<'a> {
    text: &'a str,
    offset: usize,
    cells: &'a [Cell],
    ends: Ends<'a>,
    in_italics: bool,
}

impl Word<'_> {
    fn scan(&self, links: &mut Vec<Found>) {
        let (cells, before) = (self.cells, links.len());
        let mut index = 0;
        while index < cells.len() {
            if !cells[index].is_label() || matches!(cells[index].c, '_' | '-') {
                index += 1;
                continue;
            }
            // After a link, `name@host` could be that link's user and real host.
            if let Some(length) = host::email_length(&cells[index..]).filter(|_| links.len() == before) {
                index += length;
                continue;
            }
            let end = self.run_end(index);
            match self.url(index, end) {
                Some((scheme, url)) => {
                    links.extend(self.bare(index, scheme));
                    links.push(url);
                }
                None => links.extend(self.bare(index, end)),
            }
            let done = links[before..].last().map_or(0, |link| link.range.end - self.offset);
            index = end + cells[end..].iter().take_while(|cell| cell.start < done).count();
        }
    }

    /// The end of the labels and single dots that start at `start`.
    fn run_end(&self, start: usize) -> usize {
        let is_label = |index: usize| self.cells.get(index).is_some_and(Cell::is_label);
        let continues = |&index: &usize| is_label(index) || (self.cells[index].c == '.' && is_label(index + 1));
        start + (start..self.cells.len()).take_while(continues).count()
    }

    /// The URL whose scheme ends the run, and the cell where that scheme starts.
    fn url(&self, run: usize, colon: usize) -> Option<(usize, Found)> {
        let cells = self.cells;
        cells.get(colon).filter(|cell| cell.c == ':')?;
        let mut start = colon;
        while start > run && cells[start - 1].c.is_ascii_alphanumeric() {
            start -= 1;
            if cells[start].seam && ["http", "https"].iter().any(|web| host::spells(&cells[start..colon], web)) {
                break;
            }
        }
        start += cells[start..colon].iter().position(|cell| cell.c.is_ascii_alphabetic())?;
        let scheme: String = cells[start..colon].iter().map(|cell| cell.c).collect();
        let after: String = cells[colon + 1..].iter().take(LOOK_AHEAD_CHARS_MAX).map(|cell| cell.c).collect();
        if !acts_as_scheme(&scheme, &after) {
            return None;
        }
        let slashes = cells[colon + 1..].iter().take(2).take_while(|cell| cell.c == '/').count();
        let from = cells[colon + slashes].end;
        let (end, reach) = self.ends.of(from, self.is_in_italics(start));
        let kind = if embeds(&format!("{scheme}:")) { Kind::Embedded } else { Kind::Url };
        // A host of emoji or disguised letters has no extent of its own, yet it is a host.
        let end = match cells.get(colon + slashes + 1) {
            _ if end > from => end,
            Some(cell) if cell.is_label() && cell.c != '_' => self.text.len(),
            _ => return None,
        };
        Some((start, self.found(cells[start].start..end, reach.max(end), kind)))
    }

    fn bare(&self, start: usize, run_end: usize) -> Option<Found> {
        let cells = self.cells;
        let has_path = host::starts_path(&cells[run_end..]);
        let last = start + cells[start..run_end].iter().rposition(|cell| has_path || cell.c.is_alphanumeric())?;
        let run = &cells[start..=last];
        let kind = if host::is_host(run) || (has_path && host::spells(run, "localhost")) {
            Kind::Host
        } else if run.len() >= "0.0.0.0".len() && host::is_address(run, has_path) {
            Kind::Address
        } else {
            return None;
        };
        let (first, end) = (cells[start].start, cells[last].end);
        if !has_path {
            return Some(self.found(first..end, end, kind));
        }
        let (end, reach) = self.ends.of(cells[run_end].end, self.is_in_italics(start));
        Some(self.found(first..end, reach, Kind::Path))
    }

    fn is_in_italics(&self, start: usize) -> bool {
        self.in_italics || (start > 0 && self.cells[start - 1].c == '_')
    }

    fn found(&self, range: Range<usize>, reach: usize, kind: Kind) -> Found {
        Found { range: self.offset + range.start..self.offset + range.end, reach: self.offset + reach, kind }
    }
}

fn acts_as_scheme(scheme: &str, after: &str) -> bool {
    const MEDIA_TYPES: [&str; 8] = ["text/", "image/", "audio/", "video/", "font/", "application/", ",", ";"];
    match scheme {
        _ if after.starts_with("//") => true,
        // "Data" is Portuguese for date.
        "data" => MEDIA_TYPES.iter().any(|media_type| after.starts_with(media_type)),
        "whatsapp" => after.starts_with("send"),
        _ if among(scheme, NUMBER_SCHEMES) => after.starts_with(|c: char| c.is_ascii_digit() || "+-%".contains(c)),
        _ if among(scheme, PATH_SCHEMES) => after.starts_with(['/', '\\']),
        _ => among(scheme, OPAQUE_SCHEMES),
    }
}
