//! Removes from an answer's text what was never meant for the visitor.

pub(crate) fn strip(text: &str) -> String {
    without_header(prusik_checks::without_reasoning(text).trim()).to_owned()
}

/// Small models copy the line that dates each visitor message.
fn without_header(text: &str) -> &str {
    let dated = |header: &str| match header.split(' ').collect::<Vec<_>>()[..] {
        [_, date, time, _] => date.parse::<jiff::civil::Date>().is_ok() && time.parse::<jiff::civil::Time>().is_ok(),
        _ => false,
    };
    let split = text.strip_prefix('[').and_then(|rest| rest.split_once(']')).filter(|(header, _)| dated(header));
    split.map_or(text, |(_, rest)| rest.trim_start())
}

#[test]
fn a_copied_date_header_is_dropped_and_other_brackets_stay() {
    assert_eq!(strip("[Friday 2026-12-25 21:10 Europe/London]\nHello."), "Hello.");
    assert_eq!(strip("[See our four classes](https://a.example)"), "[See our four classes](https://a.example)");
}
