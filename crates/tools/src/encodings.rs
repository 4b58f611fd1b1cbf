//! Undoes the ways in which a backend may have escaped or encoded a text.

use std::ops::Range;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use percent_encoding::percent_decode_str;

/// It starts and stops anywhere in a run, so the last character's spare bits may be set.
const BASE64: GeneralPurpose = GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
const ENTITY_BYTES_MAX: usize = 12;

/// Reads one escape at the start of the text: its character, and its length in bytes.
type Unescape = fn(&str) -> Option<(char, usize)>;

/// Each kind of escape, with the sign that starts it.
pub(crate) const ESCAPES: [(char, Unescape); 3] = [('%', percent_escape), ('\\', json_escape), ('&', html_escape)];

/// Each stretch that could be base64 or hex of at least `bytes_min` bytes, with all that it could stand for. Other
/// characters of the same alphabet may come before the encoded ones, so it is read from every alignment.
pub(crate) fn encoded_runs(text: &str, bytes_min: usize) -> impl Iterator<Item = (Range<usize>, Vec<Vec<u8>>)> {
    let in_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/-_\r\n".contains(&byte);
    let base64 = runs(text, in_base64, bytes_min * 4 / 3).map(|run| {
        let padding = text[run.end..].bytes().take(2).take_while(|byte| *byte == b'=').count();
        let digits = text[run.clone()].replace(['\r', '\n'], "").replace('-', "+").replace('_', "/");
        let readings = (0..4).filter_map(|skipped| {
            let digits = digits.get(skipped..)?;
            BASE64.decode(&digits[..digits.len() - usize::from(digits.len() % 4 == 1)]).ok()
        });
        (run.start..run.end + padding, readings.collect())
    });
    let hex = runs(text, |byte| byte.is_ascii_hexdigit(), bytes_min * 2).map(|run| {
        let readings = (0..2).filter_map(|skipped| {
            let digits = text[run.clone()].get(skipped..)?;
            hex::decode(&digits[..digits.len() / 2 * 2]).ok()
        });
        (run.clone(), readings.collect())
    });
    base64.chain(hex)
}

fn runs(text: &str, belongs: fn(u8) -> bool, bytes_min: usize) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    text.as_bytes().chunk_by(move |one, next| belongs(*one) == belongs(*next)).filter_map(move |run| {
        end += run.len();
        (run.len() >= bytes_min && belongs(run[0])).then_some(end - run.len()..end)
    })
}

/// The text without its escapes, and where each of its bytes (and its end) stood in the original.
pub(crate) fn decode(text: &str, unescape: Unescape) -> (String, Vec<usize>) {
    let (mut plain, mut origins, mut at) = (String::new(), Vec::new(), 0);
    while let Some(next) = text[at..].chars().next() {
        let (character, length) = unescape(&text[at..]).unwrap_or((next, next.len_utf8()));
        plain.push(character);
        origins.resize(plain.len(), at);
        at += length;
    }
    origins.push(at);
    (plain, origins)
}

fn percent_escape(text: &str) -> Option<(char, usize)> {
    text.strip_prefix('%')?;
    (1..=4).find_map(|bytes| {
        let plain = percent_decode_str(text.get(..3 * bytes)?).decode_utf8().ok()?;
        Some((plain.parse().ok()?, 3 * bytes))
    })
}

fn json_escape(text: &str) -> Option<(char, usize)> {
    text.strip_prefix('\\')?;
    // `\n`, `\u00e9`, or a surrogate pair.
    [2, 6, 12].into_iter().find_map(|length| {
        let character = serde_json::from_str(&format!("\"{}\"", text.get(..length)?)).ok()?;
        Some((character, length))
    })
}

fn html_escape(text: &str) -> Option<(char, usize)> {
    let rest = text.strip_prefix('&')?;
    let name = &rest[..rest.bytes().take(ENTITY_BYTES_MAX).position(|byte| byte == b';')?];
    let character = match name {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        _ => {
            let number = name.strip_prefix('#')?;
            let (digits, radix) = number.strip_prefix(['x', 'X']).map_or((number, 10), |digits| (digits, 16));
            char::from_u32(u32::from_str_radix(digits, radix).ok()?)?
        }
    };
    Some((character, name.len() + 2))
}
