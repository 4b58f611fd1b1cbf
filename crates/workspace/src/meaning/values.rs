//! Values that several keys take.

use jiff::{Span, SpanRelativeTo};

use crate::syntax::manifest::Texts;

pub(crate) const MINUTE_MS: i64 = 60_000;
pub(crate) const HOUR_MS: i64 = 60 * MINUTE_MS;

/// Trimmed; blank counts as absent.
pub(crate) fn text(written: Option<String>) -> Option<String> {
    written.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// Each one trimmed.
pub(crate) fn texts(written: Option<Texts>) -> Vec<String> {
    written.into_iter().flat_map(Texts::into_vec).map(|text| text.trim().to_owned()).collect()
}

pub(crate) fn duration_ms(written: Option<&str>) -> Option<i64> {
    let duration = written?.trim().parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    duration.as_millis().try_into().ok()
}
