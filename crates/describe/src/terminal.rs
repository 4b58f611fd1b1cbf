//! Text for a terminal. Whatever someone else wrote goes through [`printable`] or [`block`].

use std::fmt;

use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use prusik_conversation::Millis;
use serde::Serialize;

const LINE_CHARS_MAX: usize = 100;

/// One line with no control character and nothing that reorders text. A line break shows as `↵`.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        match character {
            '\n' => shown.push('↵'),
            '\t' => shown.push(' '),
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.extend(character.escape_unicode()),
            _ if character.is_control() => shown.extend(character.escape_unicode()),
            _ => shown.push(character),
        }
    }
    shown
}

/// Every line stands behind a bar, so that none can pass for one of the report's own.
pub fn block(f: &mut fmt::Formatter<'_>, indent: usize, text: &str) -> fmt::Result {
    text.lines().try_for_each(|line| writeln!(f, "{:indent$}│ {}", "", printable(line)))
}

/// The start of `text`, to stand in a line.
pub fn clipped(text: &str) -> String {
    match text.char_indices().nth(LINE_CHARS_MAX) {
        Some((end, _)) => format!("{}…", printable(&text[..end])),
        None => printable(text),
    }
}

pub fn duration(ms: Millis) -> String {
    match ms {
        ..1_000 => format!("{ms} ms"),
        1_000..60_000 => format!("{:.1} s", ms as f64 / 1000.0),
        60_000..3_600_000 => format!("{} min {} s", ms / 60_000, ms % 60_000 / 1000),
        _ => format!("{} h {} min", ms / 3_600_000, ms % 3_600_000 / 60_000),
    }
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// An enum's name in JSON, which is the one that people filter and search by.
pub fn name_of(value: &impl Serialize) -> String {
    let json = serde_json::to_value(value).unwrap_or_default();
    json.as_str().or(json["type"].as_str()).unwrap_or_default().into()
}

/// Shows times in a business's zone.
pub struct Clock {
    zone: TimeZone,
    day: String,
}

impl Clock {
    pub fn new(zone: &str) -> Self {
        Self { zone: TimeZoneDatabase::bundled().get(zone).unwrap_or(TimeZone::UTC), day: String::new() }
    }

    pub fn format(&self, at: Millis, pattern: &str) -> String {
        Timestamp::from_millisecond(at)
            .unwrap_or_default()
            .to_zoned_datetime(self.zone.clone())
            .strftime(pattern)
            .to_string()
    }

    pub fn full(&self, at: Millis) -> String {
        self.format(at, "%Y-%m-%d %H:%M:%S %Z")
    }

    /// Writes a heading when `at` is on another day than the time before it.
    pub fn head_day(&mut self, f: &mut fmt::Formatter<'_>, at: Millis) -> fmt::Result {
        let day = self.format(at, "%A %Y-%m-%d (%:Q)");
        if day != self.day {
            writeln!(f, "\n{day}")?;
            self.day = day;
        }
        Ok(())
    }
}
