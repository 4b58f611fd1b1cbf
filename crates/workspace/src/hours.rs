//! Opening hours: weekly spans of local time.

use std::fmt;

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::TimeZone};

const DAY_MINUTES: u16 = 24 * 60;
const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Displays as `mon 09:00-18:00; tue closed; ...`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Hours {
    /// From Monday.
    pub(crate) days: [Vec<Span>; 7],
}

/// Minutes from the midnight that starts its day. It may close on the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Span {
    opens: u16,
    closes: u16,
}

impl Hours {
    pub(crate) fn next_opening(&self, unix_ms: i64, zone: &TimeZone) -> Option<i64> {
        let now = Timestamp::from_millisecond(unix_ms).ok()?;
        let yesterday = zone.to_datetime(now).date().yesterday().ok()?;
        let mut next: Option<Timestamp> = None;
        // Yesterday's span may still be running, and a clock change can skip a weekly span once.
        for date in yesterday.series(jiff::Span::new().days(1)).take(16) {
            let at = |minutes: u16| {
                let local = DateTime::from(date).checked_add(SignedDuration::from_mins(minutes.into())).ok()?;
                instant(local, zone)
            };
            for span in &self.days[date.weekday().to_monday_zero_offset() as usize] {
                let (opens, closes) = (at(span.opens)?, at(span.closes)?);
                if (opens..closes).contains(&now) {
                    return None;
                }
                if now < opens && opens < closes && next.is_none_or(|next| opens < next) {
                    next = Some(opens);
                }
            }
        }
        next.map(Timestamp::as_millisecond)
    }
}

/// The first moment at which the wall clock reads `local` or later.
fn instant(local: DateTime, zone: &TimeZone) -> Option<Timestamp> {
    let earlier = zone.to_ambiguous_timestamp(local).earlier().ok()?;
    if zone.to_datetime(earlier) == local {
        return Some(earlier);
    }
    zone.following(earlier).next().map(|change| change.timestamp())
}

/// Reads `mon`, `mon-fri`, `fri-mon` or `sat,sun` into offsets from Monday.
pub(crate) fn parse_days(text: &str) -> Option<Vec<usize>> {
    let day = |name: &str| {
        let name = name.trim().to_lowercase();
        DAYS.iter().position(|day| name.len() >= 3 && day.starts_with(&name))
    };
    let mut days = Vec::new();
    for part in text.split(',') {
        let (first, last) = part.split_once(['-', '–']).unwrap_or((part, part));
        let (first, last) = (day(first)?, day(last)?);
        days.extend((0..=(last + 7 - first) % 7).map(|step| (first + step) % 7));
    }
    days.sort_unstable();
    days.dedup();
    Some(days)
}

/// Reads `closed`, or spans such as `09:00-13:00, 22:00-02:00`.
pub(crate) fn parse_spans(text: &str) -> Option<Vec<Span>> {
    if text.trim().eq_ignore_ascii_case("closed") {
        return Some(Vec::new());
    }
    let minutes = |time: &str| {
        let (hour, minute) = time.trim().split_once(':').filter(|(_, minute)| minute.len() == 2)?;
        let (hour, minute) = (u16::from(hour.parse::<u8>().ok()?), u16::from(minute.parse::<u8>().ok()?));
        Some(hour * 60 + minute).filter(|total| minute < 60 && *total <= DAY_MINUTES)
    };
    let span = |part: &str| {
        let (opens, closes) = part.split_once(['-', '–'])?;
        let (opens, closes) = (minutes(opens)?, minutes(closes)?);
        (opens != closes && opens < DAY_MINUTES)
            .then_some(Span { opens, closes: if closes < opens { closes + DAY_MINUTES } else { closes } })
    };
    text.split(',').map(span).collect()
}

impl fmt::Display for Hours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clock = |minutes: u16| {
            let minutes = if minutes > DAY_MINUTES { minutes - DAY_MINUTES } else { minutes };
            format!("{:02}:{:02}", minutes / 60, minutes % 60)
        };
        let days = DAYS.iter().zip(&self.days).map(|(day, spans)| {
            let spans: Vec<_> =
                spans.iter().map(|span| format!("{}-{}", clock(span.opens), clock(span.closes))).collect();
            format!("{} {}", &day[..3], if spans.is_empty() { "closed".to_owned() } else { spans.join(", ") })
        });
        f.write_str(&days.collect::<Vec<_>>().join("; "))
    }
}
