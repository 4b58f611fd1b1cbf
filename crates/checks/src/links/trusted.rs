//! What a trusted text lets a reply repeat: its URLs, and whatever else in it would be taken for a link.

use std::collections::BTreeSet;

use super::{Extent, Found, Kind, allowed, host, scan};
use crate::characters::{is_direction_mark, is_unspaced};

const PLACEHOLDER_BYTES_MAX: usize = 64;
const KOREAN_PARTICLES: &str = "에서 에 을 를 은 는 이 가 로 으로 와 과 의 입니다";

/// The URLs that trusted text allows, as written, without repeats. A `{placeholder}` stays in its URL.
///
/// A bare host counts, unless it reads as a file name (`report.md`) or as a missing space (`done.It`).
pub fn find_urls(text: &str) -> Vec<String> {
    let mut urls = finds(text, is_meant);
    // Where no space parts a URL from its sentence, a letter of another script may or may not belong to it.
    if !matches!(&urls[..], [only] if only == text && !only.contains(is_direction_mark))
        && let Some(parted) = parted_by_script(text)
    {
        urls.retain(|url| !url.contains(is_direction_mark) && !ends_in_particle(url));
        urls.extend(finds(&parted, is_meant));
    }
    without_repeats(urls)
}

/// The payment codes, file names and other words of trusted text that look like links and are not meant as any. A
/// reply may hold exact copies of them.
pub fn find_exact_texts(text: &str) -> Vec<String> {
    let chosen = |found: &Found, text: &str| {
        matches!(found.kind, Kind::Code | Kind::Address | Kind::Host) && !is_meant(found, text)
    };
    let mut texts = finds(text, chosen);
    texts.extend(parted_by_script(text).iter().flat_map(|parted| finds(parted, chosen)));
    without_repeats(texts)
}

/// Whether a link leads to the host and port of `page`, with or without `www.`. Anything unusual leads elsewhere.
pub fn is_on_site(link: &str, page: &str) -> bool {
    let site = |url: &str| {
        let url = url.to_ascii_lowercase();
        let rest = ["https://", "http://"].iter().find_map(|scheme| url.strip_prefix(scheme)).unwrap_or(&url);
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        authority.strip_prefix("www.").unwrap_or(authority).to_owned()
    };
    let is_path = link.starts_with('/') && !link[1..].starts_with(['/', '\\']);
    is_path || site(link) == site(page)
}

/// Whether its writer meant it as a link.
pub fn is_meant(found: &Found, text: &str) -> bool {
    match found.kind {
        Kind::Url => !allowed::runs_code(found.text(text)),
        Kind::Path => true,
        Kind::Host => !found.is_file_name(text) && !host::reads_as_prose(found.text(text)),
        Kind::Address | Kind::Embedded | Kind::Code => false,
    }
}

/// With a space for each direction mark, and wherever ASCII meets a script that has no spaces. `None` if the text has
/// neither.
pub fn parted_by_script(text: &str) -> Option<String> {
    if !text.contains(|c| is_unspaced(c) || is_direction_mark(c)) {
        return None;
    }
    let meet = |a: char, b: char| a.is_ascii_alphanumeric() && is_unspaced(b);
    let mut parted = String::with_capacity(text.len());
    for c in text.chars() {
        if parted.ends_with(|last| meet(last, c) || meet(c, last)) {
            parted.push(' ');
        }
        parted.push(if is_direction_mark(c) { ' ' } else { c });
    }
    Some(parted)
}

fn finds(text: &str, chosen: impl Fn(&Found, &str) -> bool) -> Vec<String> {
    let found = scan(text, Extent::Tight).into_iter().filter(|found| chosen(found, text));
    found.map(|found| text[placeholder_start(text, found.range.start)..found.range.end].to_owned()).collect()
}

fn without_repeats(mut texts: Vec<String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    texts.retain(|text| seen.insert(text.clone()));
    texts
}

/// Straight after a Latin word, hiragana is grammar, and so is a Korean particle.
fn ends_in_particle(url: &str) -> bool {
    let after_latin = |front: &str| front.ends_with(|c: char| c.is_ascii_alphanumeric());
    KOREAN_PARTICLES.split(' ').any(|particle| url.strip_suffix(particle).is_some_and(after_latin))
        || url.match_indices(|c| matches!(c, 'ぁ'..='ゖ')).any(|(at, _)| after_latin(&url[..at]))
}

/// In `{city}.shop.example` the host is found after the placeholder, which belongs to it.
fn placeholder_start(text: &str, start: usize) -> usize {
    let before = &text[..start];
    if !["}", "}.", "}-"].iter().any(|end| before.ends_with(end)) {
        return start;
    }
    before
        .bytes()
        .rev()
        .take(PLACEHOLDER_BYTES_MAX)
        .position(|byte| byte == b'{')
        .map_or(start, |back| start - back - 1)
}
