//! Values that several keys take.

use jiff::{Span, SpanRelativeTo};
use url::Url;

use crate::limits::{DURATION_DAYS_MAX, NAME_CHARS_MAX, URL_BYTES_MAX};
use crate::syntax::{At, manifest::Texts};

pub(super) const MINUTE_MS: i64 = 60_000;
pub(super) const HOUR_MS: i64 = 60 * MINUTE_MS;

/// Trimmed; blank counts as absent.
pub(super) fn text(written: Option<String>) -> Option<String> {
    written.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// Each text with its place.
pub(super) fn items<'a>(at: &At<'a>, written: Option<Texts>) -> Vec<(At<'a>, String)> {
    let texts = written.map(Texts::into_vec).unwrap_or_default().into_iter().enumerate();
    texts.map(|(index, text)| (at.item(index), text.trim().to_owned())).collect()
}

/// Fit for a NATS subject and for a model API's function name.
pub(super) fn is_name(name: &str) -> bool {
    (1..=NAME_CHARS_MAX).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

pub(super) fn duration_ms(at: &At, written: Option<String>) -> Option<i64> {
    let span = written?.trim().parse::<Span>().ok();
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    let ms = duration.and_then(|duration| i64::try_from(duration.as_millis()).ok());
    let ms = ms.filter(|ms| (1..=DURATION_DAYS_MAX * 24 * HOUR_MS).contains(ms));
    if ms.is_none() {
        let message = format!("`{}` must be a duration above zero, of {DURATION_DAYS_MAX} days at most", at.path);
        at.error(message, "Write a number with its unit, such as `90s`, `15m`, `12h` or `2d`.");
    }
    ms
}

pub(super) fn web_url(at: &At, written: &str) -> Option<Url> {
    // The URL parser forgives what a visitor's app would not, such as spaces or `https:host`.
    let spelled_out = written.contains("://") && !written.contains(|c: char| c.is_whitespace() || c.is_control());
    let url = Url::parse(written).ok().filter(|url| spelled_out && matches!(url.scheme(), "http" | "https"));
    if url.is_none() || written.len() > URL_BYTES_MAX {
        let remedy =
            format!("Write it in full, such as `https://shop.example`: no spaces, {URL_BYTES_MAX} bytes at most.");
        at.reject(format!("`{}` is not a web address", at.path), remedy);
        return None;
    }
    url
}
