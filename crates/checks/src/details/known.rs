//! The details in trusted text. Here every run of digits counts, whatever stands around it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::phones::{DIGITS, digit_groups};
use super::plain::Plain;
use super::{Detail, Kind, accounts, emails, may_hold_details};

/// Room for a line break with its indent, or for Markdown's marks.
const GAP_BYTES_MAX: usize = 12;
/// The calling codes of two digits. Those that start with 1 or 7 have one, and the rest three.
const TWO_DIGIT_CODES: &str = "20 27 30 31 32 33 34 36 39 40 41 43 44 45 46 47 48 49 51 52 53 54 55 56 57 58 60 61 62 63 \
    64 65 66 81 82 84 86 90 91 92 93 94 95 98";

#[derive(Debug, Default)]
pub struct KnownDetails {
    keys: BTreeSet<String>,
    /// By their last digits: the digits up to the end of each group, and whether they were written after a `+`.
    numbers: BTreeMap<String, BTreeSet<(String, bool)>>,
}

impl KnownDetails {
    pub fn of<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Self {
        let mut known = Self::default();
        texts.into_iter().filter(|text| may_hold_details(text.as_ref())).for_each(|text| known.add(text.as_ref()));
        known
    }

    pub fn holds(&self, detail: &Detail) -> bool {
        match &detail.kind {
            Kind::Phone { shorter } => shorter.iter().chain([&detail.key]).any(|key| self.holds_number(key)),
            Kind::PixKey => self.keys.contains(&detail.key) || self.holds_number(&detail.key),
            Kind::SpeltPhone | Kind::Email | Kind::Iban => self.keys.contains(&detail.key),
        }
    }

    fn add(&mut self, text: &str) {
        let text = Plain::of(&text.replace("(0)", "").replace("\\_", "_")).text;
        let found = emails::find(&text).into_iter().chain(accounts::find(&text, true));
        self.keys.extend(found.map(|detail| detail.key));
        let is_joined = |one: &Range<usize>, next: &Range<usize>| {
            let gap = &text[one.end..next.start];
            gap.len() <= GAP_BYTES_MAX && gap.chars().all(|c| " -.()/*_\\\n".contains(c))
        };
        for run in Vec::from_iter(digit_groups(&text)).chunk_by(is_joined) {
            let (mut digits, mut international) = (String::new(), text[..run[0].start].ends_with('+'));
            for group in run {
                digits.push_str(&text[group.clone()]);
                international &= digits.len() <= *DIGITS.end();
                digits.drain(..digits.len().saturating_sub(*DIGITS.end()));
                if let Some(last) = last_digits(&digits) {
                    self.numbers.entry(last.into()).or_default().insert((digits.clone(), international));
                }
            }
        }
    }

    /// A reply may leave out a country or an area code. It may add a country code only where none was written.
    fn holds_number(&self, key: &str) -> bool {
        let digits = key.trim_start_matches(['+', '0']);
        let has_code = key.starts_with('+')
            || key.starts_with("00")
            || digits.len() > 11
            || (digits.len() == 11 && key.starts_with('1'));
        let code = match digits.get(..2) {
            Some(code) if code.starts_with(['1', '7']) => 1,
            Some(code) if crate::characters::among(code, TWO_DIGIT_CODES) => 2,
            _ => 3,
        };
        let national = digits.get(code..).filter(|national| has_code && national.len() >= *DIGITS.start());
        let mut candidates = last_digits(key).and_then(|last| self.numbers.get(last)).into_iter().flatten();
        candidates.any(|(known, international)| {
            known.ends_with(digits) || (!international && national.is_some_and(|national| known.ends_with(national)))
        })
    }
}

fn last_digits(digits: &str) -> Option<&str> {
    digits.get(digits.len().checked_sub(*DIGITS.start())?..)
}
