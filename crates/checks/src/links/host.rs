//! Telling a bare host from other text with dots in it.

use psl::Psl;

use super::fold::Cell;
use crate::characters::{among, is_latin};

const SUFFIX_CHARS_MAX: usize = 24;
const EMAIL_LOCAL_CHARS_MAX: usize = 64;
const HOST_CHARS_MAX: usize = 253;
const RESERVED_SUFFIXES: [&str; 6] = ["example", "test", "invalid", "localhost", "local", "internal"];
/// File endings that are public suffixes too.
const FILE_SUFFIXES: &str = "md sh py rs pl pm ps so cc tf ml mk am ac zip mov cab java map pub";
/// File endings that follow a reserved suffix in names such as `cart.test.js`.
const SOURCE_ENDINGS: &str = "js jsx ts tsx mjs json yml yaml toml env";

/// Whether any label after the first is a top-level domain: detectors link the front of `evil.com.pdf`.
pub fn is_host(run: &[Cell]) -> bool {
    let labels: Vec<&[Cell]> = run.split(|cell| cell.c == '.').collect();
    let [first, .., last] = labels[..] else { return false };
    if labels.len() > 2 && spells(first, "www") {
        return true;
    }
    let source_file = SOURCE_ENDINGS.split(' ').any(|ending| spells(last, ending));
    labels.windows(2).any(|pair| starts_with_suffix(pair[0], pair[1], !source_file))
}

/// Four numbers up to 255. With a leading zero they are a date, a price or a phone number, unless a path follows.
pub fn is_address(run: &[Cell], has_path: bool) -> bool {
    // A detector finds the address in `ip-203.0.113.9` too.
    run.split(|cell| !cell.c.is_ascii_alphanumeric() && cell.c != '.').any(|piece| {
        let text: String = piece.iter().map(|cell| cell.c).collect();
        let numbers: Vec<&str> = text.split('.').filter(|label| !label.starts_with(char::is_alphabetic)).collect();
        let is_byte =
            |number: &&str| number.parse::<u8>().is_ok() && (has_path || number.len() == 1 || !number.starts_with('0'));
        numbers.len() == 4 && numbers.iter().all(is_byte)
    })
}

/// The length of the plainly written e-mail address that `cells` starts with.
pub fn email_length(cells: &[Cell]) -> Option<usize> {
    let plain = |cell: &Cell, marks: &str| (cell.c.is_alphanumeric() && is_latin(cell.c)) || marks.contains(cell.c);
    let at = 1 + cells.iter().skip(1).take(EMAIL_LOCAL_CHARS_MAX).position(|cell| cell.seam || !plain(cell, "._+-"))?;
    if cells[at].c != '@' || cells[at].seam || cells.get(..4).is_some_and(|front| spells(front, "www.")) {
        return None;
    }
    let rest = &cells[at + 1..];
    let mut length = rest.iter().take(HOST_CHARS_MAX).take_while(|cell| !cell.seam && plain(cell, ".-")).count();
    while length > 0 && !rest[length - 1].c.is_alphanumeric() {
        length -= 1;
    }
    let domain = &rest[..length];
    let whole = !domain.windows(2).any(|pair| pair[0].c == '.' && pair[1].c == '.');
    (whole && is_host(domain) && !starts_path(&rest[length..])).then_some(at + 1 + length)
}

/// Whether a port, path, query or fragment follows a host.
pub fn starts_path(after: &[Cell]) -> bool {
    let next = after.get(1).map(|cell| cell.c);
    match after.first().map(|cell| cell.c) {
        Some('/') => true,
        Some(':') => next.is_some_and(|c| c.is_ascii_digit()),
        Some('?' | '#' | '\\' | '@') => next.is_some_and(|c| c.is_alphanumeric() || "/=&%{".contains(c)),
        _ => false,
    }
}

pub fn has_file_suffix(host: &str) -> bool {
    let name = host.to_ascii_lowercase();
    !name.starts_with("www.") && name.rsplit('.').next().is_some_and(|ending| among(ending, FILE_SUFFIXES))
}

/// `done.It` is two sentences, and `evil.com.pdf` is a file; nobody who means a site writes either.
pub fn reads_as_prose(host: &str) -> bool {
    let ending = host.rsplit('.').next().unwrap_or(host);
    let capitalised = ending.starts_with(char::is_uppercase) && ending.ends_with(char::is_lowercase);
    capitalised || !is_suffix(&ending.to_lowercase(), true)
}

pub fn spells(cells: &[Cell], word: &str) -> bool {
    cells.iter().map(|cell| cell.c).eq(word.chars())
}

/// Tries every place where a detector could take `label` to end.
fn starts_with_suffix(previous: &[Cell], label: &[Cell], reserved_too: bool) -> bool {
    let label = &label[label.iter().take_while(|cell| cell.c == '_').count()..];
    let among_latin = previous.iter().chain(label).any(|cell| cell.c.is_ascii_alphabetic());
    let (mut written, mut seen) = (String::new(), String::new());
    label.iter().take(SUFFIX_CHARS_MAX).enumerate().any(|(index, cell)| {
        written.push(cell.c);
        seen.push(look_alike(cell.c));
        let may_end = label.get(index + 1).is_none_or(|next| match next.c {
            '_' => label.get(index + 2).is_none_or(|after| !after.c.is_alphanumeric()),
            c => next.seam || !c.is_alphanumeric() || is_latin(cell.c) != is_latin(c),
        });
        may_end
            && (is_suffix(&written, reserved_too) || (among_latin && seen != written && is_suffix(&seen, reserved_too)))
    })
}

fn is_suffix(label: &str, reserved_too: bool) -> bool {
    // The label in front makes wildcard rules such as `*.ck` match.
    let public = || psl::List.find([label.as_bytes(), b"a"].into_iter()).typ.is_some();
    (reserved_too && RESERVED_SUFFIXES.contains(&label)) || label.starts_with("xn--") || public()
}

/// The Latin letter that a Cyrillic or Greek one passes for.
fn look_alike(c: char) -> char {
    const FOREIGN: &str = "авсԁеһніјкӏмпорԛгѕтѵԝхуαβεικμνορτυχϲ";
    const LATIN: &[u8] = b"abcdehhijklmnopqrstvwxyabeikmvoptuxc";
    if c.is_ascii() {
        return c;
    }
    FOREIGN.chars().zip(LATIN).find(|(foreign, _)| *foreign == c).map_or(c, |(_, latin)| char::from(*latin))
}
