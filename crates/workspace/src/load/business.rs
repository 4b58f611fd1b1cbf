//! The `business` section.

use std::collections::BTreeMap;

use jiff::tz::{TimeZone, TimeZoneDatabase};

use super::values::{items, text};
use crate::hours::{parse_days, parse_spans};
use crate::lines::Language;
use crate::syntax::{At, manifest};
use crate::{Business, Hours};

pub(super) fn business(at: &At, written: manifest::Business, fallback_name: &str) -> (Business, Language) {
    let tag = text(written.language).unwrap_or_else(|| "en".to_owned());
    let language = Language::from_tag(&tag).unwrap_or_else(|| {
        let remedy = "Use `en`, `es` or `pt`, or translate the lines under `agent.messages`.";
        at.key("language").warn(format!("fixed lines and dates are in English, as there are none in `{tag}`"), remedy);
        Language::English
    });
    if written.hours.is_some() && !at.key("timezone").is_written() {
        at.key("hours").warn("these hours are read as UTC", "Add `timezone:`, such as `timezone: Europe/London`.");
    }
    let business = Business {
        name: text(written.name).unwrap_or_else(|| fallback_name.to_owned()),
        description: text(written.description),
        language: tag,
        timezone: text(written.timezone).and_then(|name| zone(&at.key("timezone"), &name)).unwrap_or(TimeZone::UTC),
        hours: written.hours.map(|written| hours(&at.key("hours"), written)),
    };
    (business, language)
}

fn zone(at: &At, name: &str) -> Option<TimeZone> {
    // The bundled rules are the same on every machine, which replay relies on.
    let zones = TimeZoneDatabase::bundled();
    let zone = zones.get(name).ok().filter(|zone| !zone.is_unknown());
    if zone.is_none() {
        let known: Vec<String> = zones.available().map(|name| name.to_string()).collect();
        let remedy = at.suggest(name, known.iter().map(String::as_str), "Use an IANA name, such as `America/Lima`.");
        at.error(format!("there is no time zone `{name}`"), remedy);
    }
    zone
}

fn hours(at: &At, written: BTreeMap<String, manifest::Texts>) -> Hours {
    let mut hours = Hours::default();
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
            hours.days[day].clone_from(&spans);
        }
    }
    if understood && hours.days.iter().all(Vec::is_empty) {
        at.error("with these hours the business never opens", "Give hours for one day at least, or remove `hours`.");
    }
    hours
}
