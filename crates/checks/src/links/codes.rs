//! Payment codes in EMVCo's format for QR codes, which Pix, PromptPay, QRIS and PayNow share. One holds dots, spaces
//! and stars, and is useless unless it arrives whole.

use std::ops::Range;

/// The first field gives the format's version.
const START: &str = "000201";
/// The last field is a checksum of four hexadecimal digits.
const CHECKSUM: &str = "6304";
const CHECKSUM_DIGITS: usize = 4;
const CODE_CHARS_MAX: usize = 512;

/// In order and without overlap. The lengths and the checksum are not verified: a code that was copied wrongly must
/// be found too.
pub fn payment_codes(text: &str) -> Vec<Range<usize>> {
    let mut codes: Vec<Range<usize>> = Vec::new();
    for (start, _) in text.match_indices(START) {
        let is_free = codes.last().is_none_or(|last| last.end <= start);
        if is_free && !text[..start].ends_with(|c: char| c.is_ascii_alphanumeric()) {
            codes.extend(length(&text[start..]).map(|length| start..start + length));
        }
    }
    codes
}

fn length(text: &str) -> Option<usize> {
    if !text[START.len()..].starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let mut line = text.char_indices().take(CODE_CHARS_MAX).take_while(|(_, c)| !c.is_control());
    line.find_map(|(at, _)| {
        let (digits, after) = text[at..].strip_prefix(CHECKSUM)?.split_at_checked(CHECKSUM_DIGITS)?;
        // A key such as `6304ab12-…` goes on after its hyphen.
        let goes_on = after.strip_prefix('-').unwrap_or(after).starts_with(|c: char| c.is_ascii_alphanumeric());
        (digits.bytes().all(|byte| byte.is_ascii_hexdigit()) && !goes_on).then_some(text.len() - after.len())
    })
}
