//! Between JSON, CEL's values, exact decimals and times.

use std::collections::{BTreeMap, HashMap};

use cel::common::types::{
    CelBool, CelDouble, CelDuration, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelTimestamp, CelUInt,
    Kind,
};
use cel::common::value::Val;
use chrono::{DateTime, FixedOffset};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rust_decimal::Decimal;
use serde_json::Value;

pub(crate) type Boxed = Box<dyn Val>;

pub(crate) fn from_json(value: &Value) -> Boxed {
    match value {
        Value::Null => Box::new(CelNull),
        Value::Bool(value) => Box::new(CelBool::from(*value)),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(whole), _) => Box::new(CelInt::from(whole)),
            (_, Some(whole)) => Box::new(CelUInt::from(whole)),
            _ => Box::new(CelDouble::from(number.as_f64().unwrap_or_default())),
        },
        Value::String(text) => Box::new(CelString::from(text.clone())),
        Value::Array(items) => Box::new(CelList::from(Vec::from_iter(items.iter().map(from_json)))),
        Value::Object(fields) => map(fields.iter().map(|(name, value)| (&**name, from_json(value)))),
    }
}

pub(crate) fn map<'a>(fields: impl IntoIterator<Item = (&'a str, Boxed)>) -> Boxed {
    let fields = fields.into_iter().map(|(name, value)| (CelMapKey::from(name.to_owned()), value));
    Box::new(CelMap::from(fields.collect::<HashMap<_, _>>()))
}

/// A map's keys are sorted, so that the same values always give the same record.
pub(crate) fn to_json(value: &dyn Val) -> Value {
    if let Some(text) = text(value) {
        text.into()
    } else if let Some(whole) = value.downcast_ref::<CelInt>() {
        (*whole.inner()).into()
    } else if let Some(whole) = value.downcast_ref::<CelUInt>() {
        (*whole.inner()).into()
    } else if let Some(number) = value.downcast_ref::<CelDouble>() {
        (*number.inner()).into()
    } else if let Some(value) = value.downcast_ref::<CelBool>() {
        (*value.inner()).into()
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.inner().iter().map(|item| to_json(item.as_ref())).collect()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        let fields = map.inner().iter().map(|(key, value)| (key_text(key), to_json(value.as_ref())));
        Value::Object(BTreeMap::from_iter(fields).into_iter().collect())
    } else if let Some(time) = value.downcast_ref::<CelTimestamp>() {
        time.inner().to_rfc3339_opts(chrono::SecondsFormat::Secs, true).into()
    } else if let Some(span) = value.downcast_ref::<CelDuration>() {
        format!("{}s", span.inner().num_seconds()).into()
    } else {
        Value::Null
    }
}

pub(crate) fn key_text(key: &CelMapKey<'_>) -> String {
    text(key.inner()).map_or_else(|| to_json(key.inner()).to_string(), str::to_owned)
}

pub(crate) fn text<'b, 'v>(value: &'b (dyn Val + 'v)) -> Option<&'b str> {
    value.downcast_ref::<CelString>().map(CelString::inner)
}

/// Values of one kind can be compared.
pub(crate) fn kind(value: &dyn Val) -> &'static str {
    match value.get_type().kind() {
        Kind::Int | Kind::UInt | Kind::Double => "a number",
        Kind::String => "text",
        Kind::Boolean => "true or false",
        Kind::List => "a list",
        Kind::Map => "a map",
        Kind::Timestamp => "a time",
        Kind::Duration => "a duration",
        Kind::NullType => "null",
        Kind::Type => "a type",
        _ => "another kind of value",
    }
}

/// A float stands for its shortest digits, which are the ones that someone wrote.
pub(crate) fn decimal(value: &dyn Val) -> Option<Decimal> {
    let whole = value.downcast_ref::<CelInt>().map(|whole| Decimal::from(*whole.inner()));
    let whole = whole.or_else(|| value.downcast_ref::<CelUInt>().map(|whole| Decimal::from(*whole.inner())));
    whole.or_else(|| value.downcast_ref::<CelDouble>()?.inner().to_string().parse().ok())
}

pub(crate) fn from_decimal(number: Decimal) -> Boxed {
    match i64::try_from(number) {
        Ok(whole) if number.is_integer() => Box::new(CelInt::from(whole)),
        _ => Box::new(CelDouble::from(number.to_string().parse().unwrap_or(f64::NAN))),
    }
}

/// A date, or a time with no offset, is in the business's zone.
pub(crate) fn parse_time(text: &str, zone: &TimeZone) -> Result<Timestamp, String> {
    let local = || zone.to_timestamp(text.parse().ok()?).ok();
    let time = text.parse().ok().or_else(local);
    time.ok_or_else(|| format!("{text:.60?} is not a time such as \"2026-03-14T09:30\" or \"2026-03-14\""))
}

/// With the zone's offset, so that its hours and days are the business's.
pub(crate) fn time(time: Timestamp, zone: &TimeZone) -> Boxed {
    let offset = FixedOffset::east_opt(zone.to_offset(time).seconds());
    let utc = DateTime::from_timestamp_millis(time.as_millisecond()).unwrap_or_default();
    Box::new(CelTimestamp::from(offset.map_or(utc.fixed_offset(), |offset| utc.with_timezone(&offset))))
}
