//! Tells phone numbers, and Pix keys made of digits, from dates, prices and order numbers.

use std::cell::LazyCell;
use std::ops::{Range, RangeInclusive};

use super::cues::{Cues, speaks_of_pix};
use super::{Detail, Kind};

/// Emergency and service numbers are shorter. E.164 sets the upper end.
pub(super) const DIGITS: RangeInclusive<usize> = 7..=15;
const GAP_BYTES_MAX: usize = 3;

pub(super) fn digit_groups(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    text.split(|c: char| !c.is_ascii_digit()).filter_map(move |digits| {
        let range = start..start + digits.len();
        start = range.end + 1;
        (!digits.is_empty()).then_some(range)
    })
}

pub(super) fn find(text: &str) -> Vec<Detail> {
    let gap = |one: &Range<usize>, next: &Range<usize>| &text[one.end..next.start];
    let is_tight = |one: &Range<usize>, next: &Range<usize>| matches!(gap(one, next), "-" | "." | "/" | ":" | ",");
    let groups = Vec::from_iter(digit_groups(text));
    let groups = Vec::from_iter(groups.chunk_by(is_tight).filter(|token| !is_other(text, token)).flatten().cloned());
    let is_joined = |one: &Range<usize>, next: &Range<usize>| {
        let gap = gap(one, next);
        gap == "/" || (gap.len() <= GAP_BYTES_MAX && !gap.starts_with(". ") && gap.chars().all(|c| " -.()".contains(c)))
    };
    let (mut found, pix) = (Vec::new(), LazyCell::new(|| speaks_of_pix(text)));
    for run in groups.chunk_by(is_joined) {
        // Too many digits for one number may be two, side by side.
        let is_one = run.iter().map(Range::len).sum::<usize>() <= *DIGITS.end();
        let is_close =
            |one: &Range<usize>, next: &Range<usize>| is_one || !matches!(gap(one, next), " - " | " (" | "/");
        found.extend(run.chunk_by(is_close).filter_map(|number| read(text, number, *pix)));
    }
    found
}

/// A date, a time, a span of years, a number with a comma, or part of a word.
fn is_other(text: &str, token: &[Range<usize>]) -> bool {
    let (start, end) = (token[0].start, token[token.len() - 1].end);
    let (written, front) = (&text[start..end], &text[..start]);
    let is_letter = |c: char| c.is_ascii_alphabetic() || c == '_';
    let after_word =
        front.ends_with(is_letter) || front.strip_suffix('-').is_some_and(|front| front.ends_with(is_letter));
    let numbers =
        Vec::from_iter(token.iter().map(|group| (text[group.clone()].parse().unwrap_or(u32::MAX), group.len())));
    let is_day = |one: u32, other: u32| one.min(other) <= 12 && one.min(other) > 0 && one.max(other) <= 31;
    let is_date = |date: &[(u32, usize)]| match *date {
        [(1900..2200, 4), (one, ..=2), (other, ..=2)] | [(one, ..=2), (other, ..=2), (1900..2200, 4) | (_, 2)] => {
            is_day(one, other)
        }
        [(from @ 1900..2200, 4), (to @ 1900..2200, 4)] => from < to,
        [(one, ..=2), (other, ..=2)] => written.contains('/') && is_day(one, other),
        _ => false,
    };
    let is_part = |part: &(u32, usize)| matches!(part, (1..=31, ..=2) | (1900..2200, 4));
    let is_dates = written.contains('/') && (numbers.iter().all(is_part) || numbers.chunks(3).all(is_date));
    let is_hour = |hour: &[(u32, usize)]| matches!(hour, [(..=24, ..=2), (0 | 15 | 30 | 45, 2)]);
    let is_hours = numbers.len() <= 4 && written.contains('.') && numbers.chunks(2).all(is_hour);
    let has_decimals = written.rsplit_once(',').is_some_and(|(_, last)| last.len() <= 3 && !last.contains(['-', '.']));
    let before_word = text[end..].starts_with(|c: char| is_letter(c) && c != 'x');
    after_word || before_word || written.contains(':') || has_decimals || is_date(&numbers) || is_dates || is_hours
}

fn read(text: &str, groups: &[Range<usize>], pix: bool) -> Option<Detail> {
    let (first, end) = (groups[0].start, groups[groups.len() - 1].end);
    let opened = text[..first].ends_with('(') && text[first..end].contains(')');
    let front = &text[..first - usize::from(opened)];
    let front = ["(+", "+", "+ "].iter().find_map(|plus| front.strip_suffix(plus)).unwrap_or(front);
    let (range, written) = (front.len()..end, &text[front.len()..end]);
    let key = key(written);
    if !DIGITS.contains(&key.trim_start_matches('+').len()) {
        return None;
    }
    let (cues, shaped) = (Cues::around(text, &range, pix), has_phone_shape(written, groups));
    let is_phone = match cues {
        Cues { money: true, .. } => false,
        _ if written.contains('+') => shaped || groups.len() == 1 || cues.phone,
        // No order number starts like these.
        Cues { labelled: true, .. } => {
            shaped && (cues.phone || ["(", "0800", "1-8"].iter().any(|it| written.starts_with(it)))
        }
        _ => cues.phone || shaped,
    };
    if cues.pix && !cues.money && (is_phone || matches!(key.len(), 11 | 14)) {
        return Some(Detail { kind: Kind::PixKey, key, range });
    }
    // As in "0800 123 456 24 hours a day".
    let loose = groups.iter().rev().take(2).take_while(|group| group.len() <= 2);
    let shorter = loose
        .filter(|group| text[..group.start].ends_with([' ', '(']))
        .map(|group| self::key(&text[range.start..group.start]));
    let kind = Kind::Phone { shorter: shorter.filter(|key| key.len() >= *DIGITS.start()).collect() };
    is_phone.then_some(Detail { kind, key, range })
}

/// Its digits, after a `+` if it starts with one.
fn key(written: &str) -> String {
    written.replace("(0)", "").chars().filter(|c| c.is_ascii_digit() || *c == '+').collect()
}

/// Whether it is a phone number by its shape alone.
fn has_phone_shape(written: &str, groups: &[Range<usize>]) -> bool {
    let lengths = Vec::from_iter(groups.iter().map(Range::len));
    let (digits, later) = (lengths.iter().sum::<usize>(), &lengths[1..]);
    let is_thousands = lengths[0] <= 3 && later.iter().all(|length| *length == 3) && written.contains('.');
    let is_tax_number = written.contains('.') && written.contains('-');
    match &lengths[..] {
        _ if written.contains('+') && lengths.len() > 1 => digits >= 8 && !is_thousands,
        _ if written.starts_with('(') => lengths[0] <= 5 && digits >= 8,
        _ if is_thousands || is_tax_number || written.matches('/').count() > 1 || !(9..=13).contains(&digits) => false,
        [_] => written.starts_with("0800"),
        // A ZIP code with its four more digits.
        [5, 4] => false,
        _ if written.starts_with('0') => true,
        // Pairs alone are a list, as of sizes.
        [_, _, _, ..] => {
            lengths.iter().any(|length| *length > 2) && later.iter().all(|length| (2..=5).contains(length))
        }
        _ => false,
    }
}
