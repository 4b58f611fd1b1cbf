//! Numbers that a [`Value`](serde_json::Value) would round.
//!
//! Such a long number is carried as a string of its digits. The library's own exact numbers would change how every
//! stored `Value` is written.

use std::borrow::Cow;

/// Whether this is a JSON number that neither a 64-bit integer nor a float gives back as written.
pub fn is_long(text: &str) -> bool {
    let Some((whole, fraction, exponent)) = parts(text) else { return false };
    if fraction.is_none() && exponent.is_none() {
        return text.parse::<i64>().is_err() && text.parse::<u64>().is_err();
    }
    let digits = |text: &str| text.replace('.', "").trim_matches('0').to_owned();
    let kept = text.parse::<f64>().map(|float| format!("{:e}", float.abs())).unwrap_or_default();
    digits(kept.split('e').next().unwrap_or_default()) != digits(&format!("{whole}{}", fraction.unwrap_or_default()))
}

/// The same JSON, with each long number in quotes. Text that is not JSON stays so.
pub fn quote_long(json: &str) -> Cow<'_, str> {
    let (bytes, mut quoted, mut copied, mut at) = (json.as_bytes(), String::new(), 0, 0);
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        if byte == b'"' {
            while let Some(&inner) = bytes.get(at).filter(|inner| **inner != b'"') {
                at += if inner == b'\\' { 2 } else { 1 };
            }
            at += 1;
        } else if byte == b'-' || byte.is_ascii_digit() {
            at += bytes[at..].iter().take_while(|byte| byte.is_ascii_digit() || b".eE+-".contains(byte)).count();
            if is_long(&json[start..at]) && !json[at..].trim_start().starts_with(':') {
                quoted.extend([&json[copied..start], "\"", &json[start..at], "\""]);
                copied = at;
            }
        }
    }
    if copied == 0 { json.into() } else { (quoted + &json[copied..]).into() }
}

/// A long number lies between these two floats.
pub(crate) fn bounds(text: &str) -> Option<[f64; 2]> {
    let near = text.parse::<f64>().ok().filter(|_| is_long(text))?;
    Some([near.next_down(), near.next_up()]).filter(|bounds| bounds.iter().all(|bound| bound.is_finite()))
}

/// The digits before the point, those after it, and the exponent, if the text is a number in JSON's grammar.
fn parts(text: &str) -> Option<(&str, Option<&str>, Option<&str>)> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).map_or((unsigned, None), |(a, b)| (a, Some(b)));
    let (whole, fraction) = mantissa.split_once('.').map_or((mantissa, None), |(a, b)| (a, Some(b)));
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_number = is_digits(whole)
        && (whole == "0" || !whole.starts_with('0'))
        && fraction.is_none_or(is_digits)
        && exponent.is_none_or(|exponent| is_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent)));
    is_number.then_some((whole, fraction, exponent))
}
