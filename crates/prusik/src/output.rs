//! Printing, for people and for scripts.

use std::fmt::Display;
use std::io::Write;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use prusik_replay::printable;
use serde::Serialize;
use serde_json::json;

use crate::refusal::Refusal;

/// A wrong use of a command, which exits with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// A reader that has gone away, as `head` does, is no error.
pub fn line(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{}", text.to_string().trim_end());
}

pub fn report(json: bool, value: &impl Serialize, for_people: impl Display) {
    if json {
        line(serde_json::to_string_pretty(value).unwrap_or_default());
    } else {
        line(for_people);
    }
}

pub fn error(error: &anyhow::Error, json: bool) {
    let (text, refusal) = (format!("{error:#}"), error.downcast_ref::<Refusal>());
    if json {
        line(refusal.map_or_else(
            || json!({"error": text}),
            |refusal| json!({"error": text, "code": refusal.code, "request_id": refusal.request_id}),
        ));
    }
    eprintln!("error: {}", lines(&text));
    if let Some(Refusal { request_id: Some(id), .. }) = refusal.filter(|refusal| refusal.status.is_server_error()) {
        eprintln!("The console's log has this under request {}.", printable(id));
    }
}

/// Several lines of someone else's text, with nothing that a terminal would obey.
pub fn lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// Every line stands behind a bar, so that none can pass for the report's own.
pub fn quoted(text: &str) -> String {
    lines(text).lines().map(|line| format!("  │ {line}")).collect::<Vec<_>>().join("\n")
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn time(at: i64, zone: &TimeZone) -> String {
    zone.to_datetime(Timestamp::from_millisecond(at).unwrap_or_default()).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>, when_empty: &str) -> String {
    let rows: Vec<[String; N]> =
        [head.map(String::from)].into_iter().chain(rows).map(|row| row.map(|cell| printable(&cell))).collect();
    if rows.len() == 1 {
        return when_empty.into();
    }
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let render =
        |row: &[String; N]| row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>();
    rows.iter().map(|row| render(row).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// The word that JSON has for an enum's value.
pub fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(String::from)).unwrap_or_default()
}
