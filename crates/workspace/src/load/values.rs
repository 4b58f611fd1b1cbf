//! Values that several keys take.

use url::Url;

use crate::limits::{DURATION_DAYS_MAX, NAME_CHARS_MAX, URL_BYTES_MAX};
use crate::meaning::values::{HOUR_MS, duration_ms, texts};
use crate::syntax::{At, manifest::Texts};

/// Each text with its place.
pub(super) fn items<'a>(at: &At<'a>, written: Option<Texts>) -> Vec<(At<'a>, String)> {
    texts(written).into_iter().enumerate().map(|(index, text)| (at.item(index), text)).collect()
}

/// Fit for a NATS subject and for a model API's function name.
pub fn is_name(name: &str) -> bool {
    (1..=NAME_CHARS_MAX).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

pub(super) fn check_duration(at: &At, written: Option<&str>) {
    let fits = duration_ms(written).is_some_and(|ms| (1..=DURATION_DAYS_MAX * 24 * HOUR_MS).contains(&ms));
    if written.is_some() && !fits {
        let message = format!("`{}` must be a duration above zero, of {DURATION_DAYS_MAX} days at most", at.path);
        at.error(message, "Write a number with its unit, such as `90s`, `15m`, `12h` or `2d`.");
    }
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
