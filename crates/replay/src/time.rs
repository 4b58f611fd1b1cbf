//! Times as people report them.

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};
use prusik_conversation::Millis;
use prusik_describe::terminal::clipped;

/// Reads `14:02` or `2pm` (the latest such), `yesterday 14:02`, `2026-12-24 14:02`, `2026-12-24`, RFC 3339, or how long ago, as in `2h`.
pub fn parse_time(text: &str, now: Millis, zone: &TimeZone) -> Result<Millis, String> {
    let now = Timestamp::from_millisecond(now).ok().map(|now| now.to_zoned_datetime(zone.clone()));
    now.and_then(|now| read(text.trim(), &now)).map(Timestamp::as_millisecond).ok_or_else(|| {
        format!(
            "\"{}\" is not a time. Write it as 14:02, \"2026-12-24 14:02\", 2026-12-24, 2026-12-24T14:02:00Z, or as \
             how long ago: 30m, 2h, 7d",
            clipped(text)
        )
    })
}

fn read(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let local = |time: DateTime| now.time_zone().to_timestamp(time).ok();
    if let Ok(exact) = text.parse::<Timestamp>() {
        return Some(exact);
    }
    if let Ok(time) = text.parse::<DateTime>() {
        return local(time);
    }
    let words = text.to_lowercase();
    for (word, day) in [("today", Some(now.date())), ("yesterday", now.date().yesterday().ok())] {
        if words.contains(word) {
            let rest = words.replace(word, "").replace("at ", "");
            return local(day?.to_datetime(if rest.trim().is_empty() { Time::midnight() } else { clock(&rest)? }));
        }
    }
    if let Some(time) = clock(&words) {
        let today = local(now.date().to_datetime(time)).filter(|today| *today <= now.timestamp());
        return today.or_else(|| local(now.date().yesterday().ok()?.to_datetime(time)));
    }
    Some(now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()?.timestamp())
}

fn clock(text: &str) -> Option<Time> {
    let text = text.replace(' ', "");
    ["%H:%M", "%H:%M:%S", "%I:%M%p", "%I%p"].into_iter().find_map(|format| Time::strptime(format, &text).ok())
}
