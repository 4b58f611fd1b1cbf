//! The handlers of `/api/v1`, apart from those for staff accounts.

pub mod actions;
pub mod conversations;
pub mod data;
pub mod evals;
pub mod events;
pub mod messages;
pub mod operating;
pub mod output;
pub mod preview;
pub mod reports;
pub mod terminal;
pub mod versions;

use prusik_conversation::Address;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// E.164 allows 15 digits, and the shortest numbers in use have 7.
const PHONE_DIGITS: std::ops::RangeInclusive<usize> = 7..=15;

/// The one in the body or in the header.
fn idempotency_key(call: &crate::route::Call, in_body: Option<String>) -> crate::error::Result<Option<String>> {
    const CHARS_MAX: usize = 512;
    let in_header = crate::access::header(&call.headers, "idempotency-key").map(String::from);
    if in_body.is_some() && in_header.is_some() && in_body != in_header {
        let remedy = "`idempotency_key` and the Idempotency-Key header differ. Give only one";
        return Err(crate::error::Error::bad_request(remedy));
    }
    let key = in_body.or(in_header);
    key.iter().try_for_each(|key| crate::intake::check_line("the idempotency key", key, CHARS_MAX)).map(|()| key)
}

/// A query parameter that may stand alone, as in `?blocked`.
fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    match String::deserialize(deserializer)?.as_str() {
        "" | "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(D::Error::custom("expected `true` or `false`")),
    }
}

/// A phone number as people type it, with its country code.
fn phone_address(typed: &str) -> Option<Address> {
    let is_phone = typed.chars().all(|c| c.is_ascii_digit() || c.is_whitespace() || "+-.()".contains(c));
    let digits: String = typed.replace("(0)", "").chars().filter(char::is_ascii_digit).collect();
    let digits = digits.strip_prefix("00").unwrap_or(&digits);
    (is_phone && PHONE_DIGITS.contains(&digits.len()) && !digits.starts_with('0'))
        .then(|| Address { user_id: None, phone: Some(digits.into()) })
}

fn required_phone(typed: &str) -> crate::error::Result<Address> {
    let remedy = "that is not a phone number. Give it with its country code, as in +44 7700 900123";
    phone_address(typed).ok_or_else(|| crate::error::Error::bad_request(remedy))
}

/// Every name under which a typed contact may be known.
fn contact_names(typed: Option<&str>) -> Vec<String> {
    let Some(typed) = typed.map(str::trim).filter(|typed| !typed.is_empty()) else { return Vec::new() };
    let aliases = phone_address(typed).map(|address| prusik_meta::whatsapp_aliases(&address));
    aliases.into_iter().flatten().chain([typed.to_owned()]).collect()
}
