//! The `business` section.

use std::collections::BTreeMap;

use jiff::tz::TimeZoneDatabase;

use super::values::items;
use crate::hours::{parse_days, parse_spans};
use crate::lines::Language;
use crate::meaning::settings::{country, zone};
use crate::meaning::values::text;
use crate::syntax::{At, manifest};

pub(super) fn check(at: &At, written: manifest::Business) {
    if let Some(tag) = text(written.language).filter(|tag| Language::from_tag(tag).is_none()) {
        let remedy = "Use `en`, `es` or `pt`, or translate the lines under `agent.messages`.";
        at.key("language").warn(format!("fixed lines and dates are in English, as there are none in `{tag}`"), remedy);
    }
    if let Some(code) = text(written.country).filter(|code| country(code).is_none()) {
        let remedy = "Write its two letters from ISO 3166, such as `BR`, `MX` or, for the United Kingdom, `GB`.";
        at.key("country").error(format!("`{code}` is not a country's code"), remedy);
    }
    if let Some(name) = text(written.timezone).filter(|name| zone(name).is_none()) {
        let known: Vec<String> = TimeZoneDatabase::bundled().available().map(|name| name.to_string()).collect();
        let remedy = at.suggest(&name, known.iter().map(String::as_str), "Use an IANA name, such as `America/Lima`.");
        at.key("timezone").error(format!("there is no time zone `{name}`"), remedy);
    }
    if let Some(hours) = written.hours {
        if !at.key("timezone").is_written() {
            at.key("hours").warn("these hours are read as UTC", "Add `timezone:`, such as `timezone: Europe/London`.");
        }
        check_hours(&at.key("hours"), hours);
    }
}

fn check_hours(at: &At, written: BTreeMap<String, manifest::Texts>) {
    let mut ever_opens = false;
    let mut set_by: [Option<String>; 7] = Default::default();
    let mut understood = at.node.is_some_and(|node| node.entries().len() == written.len());
    for (key, value) in written {
        let at = at.key(&key);
        let mut spans = Vec::new();
        for (at, text) in items(&at, Some(value)) {
            spans.extend(parse_spans(&text).unwrap_or_else(|| {
                let remedy =
                    "Write `09:00-18:00`, `09:00-13:00, 15:00-19:00`, `22:00-02:00`, `00:00-24:00` or `closed`.";
                at.error(format!("`{text}` is not a span of hours"), remedy);
                understood = false;
                Vec::new()
            }));
        }
        let Some(days) = parse_days(&key) else {
            at.error(format!("`{key}` is not a day or a range of days"), "Write `mon`, `mon-fri` or `sat,sun`.");
            understood = false;
            continue;
        };
        for day in days {
            if let Some(other) = set_by[day].replace(key.clone()) {
                let remedy = "Name each day once. Several spans go in one value: `09:00-13:00, 15:00-19:00`.";
                at.error(format!("`{key}` and `{other}` share a day"), remedy);
            }
        }
        ever_opens |= !spans.is_empty();
    }
    if understood && !ever_opens {
        at.error("with these hours the business never opens", "Give hours for one day at least, or remove `hours`.");
    }
}
