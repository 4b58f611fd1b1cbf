//! E-mail addresses.

use super::{Detail, Kind};

const PART_BYTES_MAX: usize = 255;

pub(super) fn find(text: &str) -> Vec<Detail> {
    text.match_indices('@').filter_map(|(at, _)| around(text, at)).collect()
}

fn around(text: &str, at: usize) -> Option<Detail> {
    // A space on one side alone makes a mention, as in "ask @ana.silva".
    let gap = usize::from(text[..at].ends_with(' ') && text[at + 1..].starts_with(' '));
    let (front, back) = (&text[..at - gap], &text[at + 1 + gap..]);
    let holds =
        |marks: &'static str| move |byte: &u8| byte.is_ascii_alphanumeric() || marks.contains(char::from(*byte));
    let name = &front[front.len() - front.bytes().rev().take(PART_BYTES_MAX).take_while(holds("._%+-'")).count()..];
    let host = &back[..back.bytes().take(PART_BYTES_MAX).take_while(holds(".-")).count()];
    let (name, host) = (name.trim_start_matches(['.', '\'', '-', '_']), host.trim_end_matches(['.', '-']));
    let key = format!("{name}@{host}").to_ascii_lowercase();
    let ending = key.rsplit_once('.').map(|(_, ending)| ending).filter(|_| host.contains('.'))?;
    let is_known = psl::suffix(ending.as_bytes()).is_some_and(|suffix| suffix.is_known()) || ending == "example";
    let is_ending = is_known || (gap == 0 && ending.len() > 1 && ending.bytes().all(|byte| byte.is_ascii_alphabetic()));
    let range = front.len() - name.len()..at + 1 + gap + host.len();
    (is_ending && !name.is_empty()).then_some(Detail { kind: Kind::Email, key, range })
}
