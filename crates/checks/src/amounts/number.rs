//! Numbers in digits, whichever way their thousands and decimals are marked.

use std::cmp::Ordering;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A number without sign or currency, in plain decimal form: `1,299.50` and `1.299,50` are both `1299.5`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Amount(String);

impl Amount {
    pub(super) fn from_decimal(decimal: &str) -> Self {
        let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
        Self::new(whole, fraction)
    }

    /// Multiplied by ten to the power of `places`.
    pub(super) fn shifted(&self, places: i32) -> Self {
        let (whole, fraction) = self.halves();
        let padding = "0".repeat(places.unsigned_abs() as usize);
        let digits = format!("{padding}{whole}{fraction}{padding}");
        let (whole, fraction) = digits.split_at((padding.len() + whole.len()).saturating_add_signed(places as isize));
        Self::new(whole, fraction)
    }

    pub(super) fn whole(&self) -> Option<u64> {
        self.0.parse().ok()
    }

    fn new(whole: &str, fraction: &str) -> Self {
        let whole = Some(whole.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0");
        match fraction.trim_end_matches('0') {
            "" => Self(whole.to_owned()),
            fraction => Self(format!("{whole}.{fraction}")),
        }
    }

    fn halves(&self) -> (&str, &str) {
        self.0.split_once('.').unwrap_or((&self.0, ""))
    }
}

impl Ord for Amount {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.halves().0.len(), &self.0).cmp(&(other.halves().0.len(), &other.0))
    }
}

impl PartialOrd for Amount {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// What digits and separators can mean. `1.299` is a thousand or a fuel price; `12.05.2026` is no number.
pub fn readings(written: &str) -> Vec<Amount> {
    let Some((front, back)) = written.rsplit_once(|c: char| !c.is_ascii_digit()) else {
        return vec![Amount::new(written, "")];
    };
    let mark = &written[front.len()..written.len() - back.len()];
    let thousands = ungrouped(written).map(|digits| Amount::new(&digits, ""));
    let may_be_decimal = thousands.is_none() || (mark == "." && !back.ends_with('0'));
    let decimal = ungrouped(front).filter(|_| may_be_decimal && matches!(mark, "." | ",") && !front.contains(mark));
    thousands.into_iter().chain(decimal.map(|whole| Amount::new(&whole, back))).collect()
}

/// Trusted text may also hold lists (`10,20,30`), neighbouring numbers (`2 150`) and padded decimals (`12.500`).
pub fn trusted_readings(written: &str) -> Vec<Amount> {
    let mut found = readings(written);
    if found.is_empty() {
        found.extend(written.split(',').flat_map(readings));
    }
    if written.contains(' ') {
        found.extend(written.split(' ').flat_map(readings));
    }
    if written.bytes().filter(|byte| !byte.is_ascii_digit()).eq([b'.']) {
        found.push(Amount::from_decimal(written));
    }
    found
}

/// The digits, if one kind of mark groups them in threes, or in the Indian way.
fn ungrouped(written: &str) -> Option<String> {
    let Some(mark) = written.chars().find(|c| !c.is_ascii_digit()) else { return Some(written.to_owned()) };
    let groups: Vec<&str> = written.split(mark).collect();
    let [first, middle @ .., last] = &groups[..] else { return None };
    let sized =
        (1..=3).contains(&first.len()) && last.len() == 3 && middle.iter().all(|group| matches!(group.len(), 2 | 3));
    Some(groups.concat())
        .filter(|digits| sized && !first.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit()))
}
