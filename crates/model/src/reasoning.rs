//! Removes the thoughts that some servers leave in an answer's text.

const TAGS: [(&str, &str); 3] = [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("<thought>", "</thought>")];

pub(crate) fn strip(text: &str) -> String {
    let mut text = text.to_owned();
    for (opener, closer) in TAGS {
        if text.contains(opener) || text.contains(closer) {
            text = strip_tag(&text, opener, closer);
        }
    }
    text.trim().to_owned()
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
