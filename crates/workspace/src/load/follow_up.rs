//! What the engine does when a visitor goes quiet: `agent.follow_up` and `agent.rating`.

use super::values::check_duration;
use crate::hours::parse_spans;
use crate::meaning::values::{HOUR_MS, duration_ms, text};
use crate::syntax::At;
use crate::syntax::manifest::{self, SwitchOr};

pub(super) fn check(at: &At, written: Option<manifest::FollowUp>, has_zone: bool) {
    let Some(written) = written else { return };
    check_wait(&at.key("after"), written.after.as_deref());
    let Some(hours) = text(written.hours) else { return };
    if parse_spans(&hours).is_none_or(|spans| spans.is_empty()) {
        let remedy = "Write `\"09:00-20:00\"` or `\"09:00-13:00, 15:00-19:00\"`.";
        at.key("hours").error(format!("`{hours}` is not a span of hours"), remedy);
    } else if !has_zone {
        at.key("hours").warn("these hours are read as UTC", "Add `business.timezone`, such as `Europe/London`.");
    }
}

pub(super) fn check_rating(at: &At, written: Option<SwitchOr<manifest::Rating>>) {
    if let Some(SwitchOr::Full(rating)) = written {
        check_wait(&at.key("after"), rating.after.as_deref());
    }
}

fn check_wait(at: &At, written: Option<&str>) {
    if duration_ms(written).is_some_and(|ms| ms >= 24 * HOUR_MS) {
        let remedy = "Write less than `24h`. For a later message, use `prusik send --template NAME --unless-replied`.";
        at.error("after a day the reply window has closed, so this would never be sent", remedy);
    } else {
        check_duration(at, written);
    }
}
