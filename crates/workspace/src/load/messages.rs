//! Rewordings of the fixed lines.

use std::collections::{BTreeMap, BTreeSet};

use crate::limits::{BUTTON_CHARS_MAX, LINE_CHARS_MAX};
use crate::lines::Language;
use crate::syntax::At;
use crate::{Line, placeholder};

pub(super) fn rewordings(at: &At, mut written: BTreeMap<Line, String>, language: Language) {
    for line in Line::ALL.iter().filter(|line| at.key(line.key()).is_written()) {
        let text = written.entry(*line).or_default();
        *text = text.trim().to_owned();
        check(&at.key(line.key()), *line, text, language);
    }
    let label = |line: Line| written.get(&line).map_or(line.text(language), String::as_str).to_lowercase();
    for (one, other) in [(Line::Approve, Line::Deny), (Line::Yes, Line::No)] {
        if label(one) == label(other) {
            let reworded = if written.contains_key(&other) { other } else { one };
            let message = format!("`{}` and `{}` read the same", one.key(), other.key());
            at.key(reworded.key()).error(message, "Word them differently.");
        }
    }
}

fn check(at: &At, line: Line, text: &str, language: Language) {
    let standard = line.text(language);
    if !text.chars().any(|c| c.is_alphanumeric() || c > '\u{2100}' && !matches!(c, '\u{feff}' | '\u{2800}')) {
        return at
            .reject(format!("`{}` is empty", at.path), format!("Write the line, or remove it to keep \"{standard}\""));
    }
    let is_button = matches!(
        line,
        Line::Approve
            | Line::Deny
            | Line::Choose
            | Line::OpenLink
            | Line::RatingGood
            | Line::RatingOkay
            | Line::RatingBad
    );
    let limit = if is_button { BUTTON_CHARS_MAX } else { LINE_CHARS_MAX };
    if text.chars().count() > limit {
        at.error(format!("`{}` is over the limit of {limit} characters", at.path), "Shorten it.");
    }
    let (needed, used): (BTreeSet<_>, BTreeSet<_>) =
        (placeholder::arguments(standard).collect(), placeholder::arguments(text).collect());
    for name in needed.difference(&used) {
        at.error(format!("`{}` has lost `{{{name}}}`", at.path), format!("Put it back, as in \"{standard}\""));
    }
    for name in used.difference(&needed) {
        at.error(format!("nothing fills `{{{name}}}` in `{}`", at.path), "Remove it, or write the words themselves.");
    }
}
