//! Removes the reasoning that some models write into their answer.

use std::borrow::Cow;

const TAG_NAMES: [&str; 4] = ["think>", "thinking>", "thought>", "reasoning>"];

/// An unclosed block runs to the end. A closing tag alone ends a block that the model's prompt template opened.
pub fn without_reasoning(draft: &str) -> Cow<'_, str> {
    let mut answer = String::new();
    let (mut kept_from, mut seen) = (Some(0), false);
    for (start, _) in draft.match_indices('<') {
        let inside = &draft[start + 1..];
        let named = inside.strip_prefix('/').unwrap_or(inside);
        let is_named = |name: &&&str| named.get(..name.len()).is_some_and(|front| front.eq_ignore_ascii_case(name));
        let Some(name) = TAG_NAMES.iter().find(is_named) else { continue };
        let after = draft.len() - named.len() + name.len();
        if draft[..start].ends_with('`') && draft[after..].starts_with('`') {
            continue;
        }
        let closes = named.len() < inside.len();
        if let Some(from) = kept_from.filter(|_| seen || !closes) {
            answer.push_str(&draft[from..start]);
        }
        kept_from = closes.then_some(after);
        seen = true;
    }
    if !seen {
        return Cow::Borrowed(draft);
    }
    answer.push_str(kept_from.map_or("", |from| &draft[from..]));
    Cow::Owned(answer.trim().to_owned())
}
