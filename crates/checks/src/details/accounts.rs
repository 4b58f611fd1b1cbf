//! IBANs, random Pix keys, and phone numbers that are spelt with letters.

use std::cell::LazyCell;
use std::ops::Range;

use super::cues::{speaks_of, speaks_of_pix, words};
use super::{Detail, Kind};

/// Each country with the length of its IBANs, from ISO 13616's registry.
const IBAN_LENGTHS: &str = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 \
    EE20 EG29 ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 \
    LI21 LT20 LU20 LV21 MC27 MD24 ME22 MK19 MR27 MT31 MU30 NL18 NO15 PK24 PL28 PS29 PT25 QA29 RO24 RS22 SA24 SC31 SE24 \
    SI19 SK24 SM27 ST25 SV28 TN24 TR26 UA29 VA22 VG24 XK20";
const IBAN_CHARS_MIN: usize = 14;
const IBAN_CHARS_MAX: usize = 34;
const IBAN_DIGITS_MIN: usize = 8;
/// One that a model made up is often a little too long or too short.
const IBAN_SLACK: usize = 2;
const UUID_GROUPS: [usize; 5] = [8, 4, 4, 4, 12];

/// In a source every shape counts. In a draft, a UUID is a Pix key only if the draft speaks of Pix.
pub(super) fn find(text: &str, is_source: bool) -> Vec<Detail> {
    let words = Vec::from_iter(words(text));
    let pix = LazyCell::new(|| is_source || speaks_of_pix(text));
    let iban = LazyCell::new(|| is_source || speaks_of(text, "iban"));
    let (mut found, mut index) = (Vec::new(), 0);
    while index < words.len() {
        let rest = &words[index..];
        let kinds = [
            (Kind::Iban, self::iban(text, rest, || *iban)),
            (Kind::PixKey, uuid(text, rest).filter(|_| *pix)),
            (Kind::SpeltPhone, spelt_phone(text, rest)),
        ];
        let Some((kind, count)) = kinds.into_iter().find_map(|(kind, count)| Some((kind, count?))) else {
            index += 1;
            continue;
        };
        let key = String::from_iter(rest[..count].iter().map(|word| text[word.clone()].to_ascii_uppercase()));
        found.push(Detail { kind, key, range: rest[0].start..rest[count - 1].end });
        index += count;
    }
    found
}

/// The first word, and those that follow it with only such marks between.
fn joined<'t>(text: &'t str, words: &'t [Range<usize>], marks: &'static str) -> impl Iterator<Item = &'t str> {
    let follows = move |pair: &&[Range<usize>]| text[pair[0].end..pair[1].start].chars().all(|c| marks.contains(c));
    let later = words.windows(2).take_while(follows).map(|pair| &pair[1]);
    words.first().into_iter().chain(later).map(|word| &text[word.clone()])
}

/// Each of these three gives how many words the detail takes.
fn iban(text: &str, words: &[Range<usize>], any_length: impl Fn() -> bool) -> Option<usize> {
    let mut start = text[words[0].start..].bytes().filter(|byte| *byte != b' ');
    let country = &[start.next()?, start.next()?];
    let has_check = start.take(2).take_while(u8::is_ascii_digit).count() == 2;
    (has_check && country.iter().all(u8::is_ascii_alphabetic)).then_some(())?;
    let listed = IBAN_LENGTHS.split_whitespace().find(|listed| listed.as_bytes()[..2].eq_ignore_ascii_case(country));
    let expected = listed.and_then(|listed| listed[2..].parse().ok());
    let (mut count, mut chars, mut digits) = (0, 0, 0);
    for word in joined(text, words, " -.\n") {
        let own = word.bytes().filter(u8::is_ascii_digit).count();
        // Only the bank's code, near the start, is all letters.
        if chars >= expected.unwrap_or(IBAN_CHARS_MAX) || (own == 0 && (chars > 4 || word.len() > 4)) {
            break;
        }
        (count, chars, digits) = (count + 1, chars + word.len(), digits + own);
    }
    // "es 91 123 45 67" and "de 11 98765 4321" are words before phone numbers.
    let is_word = words[0].len() == 2 && country.iter().any(u8::is_ascii_lowercase);
    let fits = any_length() || expected.is_some_and(|expected| chars.abs_diff(expected) <= IBAN_SLACK);
    (fits && !is_word && chars >= IBAN_CHARS_MIN && digits >= IBAN_DIGITS_MIN).then_some(count)
}

fn uuid(text: &str, words: &[Range<usize>]) -> Option<usize> {
    let is_hex = |word: &&str| word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let lengths = || joined(text, words, "- ").take_while(is_hex).map(str::len);
    let is_whole = lengths().next() == Some(UUID_GROUPS.iter().sum());
    if is_whole { Some(1) } else { lengths().take(UUID_GROUPS.len()).eq(UUID_GROUPS).then_some(UUID_GROUPS.len()) }
}

fn spelt_phone(text: &str, words: &[Range<usize>]) -> Option<usize> {
    (&text[words[0].clone()] == "1").then_some(())?;
    let groups = Vec::from_iter(joined(text, words, "-").take(5));
    let [_, code, rest @ ..] = &groups[..] else { return None };
    let is_spelt = rest.concat().len() >= 7 && rest.concat().contains(|c: char| c.is_ascii_uppercase());
    (code.len() == 3 && code.starts_with('8') && is_spelt).then_some(groups.len())
}
