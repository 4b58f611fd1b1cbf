//! Removes the thoughts that some servers leave in an answer's text.

const TAGS: [(&str, &str); 3] = [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("<thought>", "</thought>")];

pub(crate) fn strip(text: &str) -> String {
    let mut text = text.to_owned();
    for (opener, closer) in TAGS {
        if text.contains(opener) || text.contains(closer) {
            text = strip_tag(&text, opener, closer);
        }
    }
    without_header(text.trim()).to_owned()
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

fn strip_tag(text: &str, opener: &str, closer: &str) -> String {
    let mut kept = String::new();
    for piece in text.split_inclusive(closer) {
        match piece.split_once(opener) {
            // This also covers a thought that never ends.
            Some((before, _)) => kept.push_str(before),
            // The chat template supplied the opener, so all that came before was thought.
            None if piece.ends_with(closer) => kept.clear(),
            None => kept.push_str(piece),
        }
    }
    kept
}

#[test]
fn a_copied_date_header_is_dropped_and_other_brackets_stay() {
    assert_eq!(strip("[Friday 2026-12-25 21:10 Europe/London]\nHello."), "Hello.");
    assert_eq!(strip("[See our four classes](https://a.example)"), "[See our four classes](https://a.example)");
}
