//! The handlers of `/api/v1`, apart from those for staff accounts.

pub mod actions;
pub mod conversations;
pub mod data;
pub mod evals;
pub mod events;
pub mod messages;
pub mod operating;
pub mod output;
mod phone;
pub mod preview;
pub mod reports;
pub mod terminal;
pub mod versions;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use self::phone::{contact_names, required_phone, searched_names};

/// A query parameter that may stand alone, as in `?blocked`.
fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    match String::deserialize(deserializer)?.as_str() {
        "" | "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(D::Error::custom("expected `true` or `false`")),
    }
}
