//! The handlers of `/api/v1`, apart from those for staff accounts.

pub mod accounts;
pub mod actions;
pub mod backends;
pub mod backtest;
pub mod conversations;
pub mod data;
pub mod evals;
pub mod events;
pub mod explain;
pub mod files;
pub mod knowledge;
pub mod memory;
pub mod messages;
pub mod operating;
pub mod output;
mod phone;
pub mod preview;
pub mod reports;
pub mod templates;
pub mod terminal;
pub mod versions;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use self::phone::{contact_names, required_phone, searched_names};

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
