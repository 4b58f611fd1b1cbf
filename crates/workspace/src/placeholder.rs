//! The one grammar of `$env.NAME` and `{argument}`, so that what is validated is what gets expanded.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placeholder<'a> {
    Env(&'a str),
    Subject,
    Token,
    PhoneNumber,
    AccountName,
    /// `{name}`
    Argument(&'a str),
    /// Shaped like `$group.name` but none of the above. A loaded workspace has none.
    Unknown(&'a str),
}

/// Each placeholder in `text`, in order, with the bytes that it covers.
pub fn scan(text: &str) -> Vec<(Range<usize>, Placeholder<'_>)> {
    let found = text.match_indices(['$', '{']).filter_map(|(start, sign)| {
        let rest = &text[start..];
        let (length, found) = if sign == "$" { variable(rest) } else { argument(rest) }?;
        Some((start..start + length, found))
    });
    found.collect()
}

/// The names between braces in `text`.
pub(crate) fn arguments(text: &str) -> impl Iterator<Item = &str> {
    scan(text).into_iter().filter_map(|(_, found)| match found {
        Placeholder::Argument(name) => Some(name),
        _ => None,
    })
}

fn variable(text: &str) -> Option<(usize, Placeholder<'_>)> {
    let word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let group = leading(&text[1..], word);
    let name = leading(text[1 + group.len()..].strip_prefix('.')?, word);
    if name.is_empty() || !group.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return None;
    }
    let length = group.len() + name.len() + 2;
    let found = match (group, name) {
        ("env", _) => Placeholder::Env(name),
        ("auth", "subject") => Placeholder::Subject,
        ("auth", "token") => Placeholder::Token,
        ("contact", "phone_number") => Placeholder::PhoneNumber,
        ("account", "name") => Placeholder::AccountName,
        _ => Placeholder::Unknown(&text[..length]),
    };
    Some((length, found))
}

fn argument(text: &str) -> Option<(usize, Placeholder<'_>)> {
    let name = leading(&text[1..], |c| c.is_alphanumeric() || c == '_' || c == '-');
    let closed = text[1 + name.len()..].starts_with('}');
    (closed && name.starts_with(|c: char| c.is_alphabetic() || c == '_'))
        .then_some((name.len() + 2, Placeholder::Argument(name)))
}

fn leading(text: &str, keep: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !keep(c)).unwrap_or(text.len())]
}
