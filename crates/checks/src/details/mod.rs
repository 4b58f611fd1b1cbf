//! The details check: a phone number, e-mail address, IBAN or Pix key in a draft must have a source.
//!
//! Whoever holds the sources asks which of a draft's details they back. The check then refuses the others.

mod accounts;
mod cues;
mod emails;
mod known;
mod phones;
mod plain;

use std::ops::Range;

pub use known::KnownDetails;

use crate::Rule;
use crate::links::{Extent, payment_codes, scan};
use crate::verdict::{Violations, quoted};
use plain::Plain;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Detail {
    kind: Kind,
    /// What it is, however it is spaced.
    pub key: String,
    pub(crate) range: Range<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Kind {
    /// `shorter` are its readings without the digits at its end that may belong to the next words.
    Phone {
        shorter: Vec<String>,
    },
    /// Such as `1-800-FLOWERS`.
    SpeltPhone,
    Email,
    Iban,
    PixKey,
}

/// Whether the text is worth searching.
pub(crate) fn may_hold_details(text: &str) -> bool {
    text.chars().filter(|c| c.is_numeric()).nth(3).is_some() || text.contains(['@', '＠', '&'])
}

/// The details in the text whose keys are not among `backed`.
pub(crate) fn unbacked(text: &str, backed: &[String]) -> Vec<Detail> {
    if !may_hold_details(text) {
        return Vec::new();
    }
    let mut plain = Plain::of(text);
    let mut found = emails::find(&plain.text);
    // The link check judges these, with all that is in them.
    let links = scan(&plain.text, Extent::Greedy).into_iter().map(|link| link.range);
    let links = Vec::from_iter(links.chain(payment_codes(&plain.text)));
    found.retain(|email| !links.iter().any(|link| link.start <= email.range.start && email.range.end <= link.end));
    plain.blank(links.into_iter().chain(found.iter().map(|email| email.range.clone())));
    let accounts = accounts::find(&plain.text, false);
    plain.blank(accounts.iter().map(|account| account.range.clone()));
    found.extend(accounts.into_iter().chain(phones::find(&plain.text)));
    found.retain(|detail| !backed.contains(&detail.key));
    found.into_iter().map(|detail| Detail { range: plain.source(&detail.range), ..detail }).collect()
}

pub(crate) fn judge(visible_text: &str, backed: &[String], violations: &mut Violations) {
    for detail in unbacked(visible_text, backed) {
        let written = &visible_text[detail.range];
        let noun = match detail.kind {
            Kind::Phone { .. } | Kind::SpeltPhone => "phone number",
            Kind::Email => "e-mail address",
            Kind::Iban => "IBAN",
            Kind::PixKey => "Pix key",
        };
        violations.add(Rule::Detail, written, || {
            format!(
                "The {noun} {} is not in the instructions, a tool result or the visitor's messages. Copy one from \
                 there exactly, or leave it out. Do not make one up, even as an example.",
                quoted(written)
            )
        });
    }
}
