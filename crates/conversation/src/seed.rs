//! The randomness that a decision is given.

use std::fmt;

use schemars::JsonSchema;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// 128 random bits, as hex. Approval ids and codes are derived from it.
#[derive(Debug, Clone, PartialEq, Eq, JsonSchema)]
#[schemars(with = "String")]
pub struct Seed(u128);

impl From<u128> for Seed {
    fn from(random: u128) -> Self {
        Self(random)
    }
}

impl Seed {
    /// Bytes that reveal nothing of the seed or of what other labels give.
    pub fn derive(&self, label: &str) -> [u8; 32] {
        let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, self.hex().as_bytes());
        let mut bytes = [0; 32];
        bytes.copy_from_slice(ring::hmac::sign(&key, label.as_bytes()).as_ref());
        bytes
    }

    fn hex(&self) -> String {
        format!("{:032x}", self.0)
    }
}

/// The log takes the bytes themselves: every record has a seed, and no seed compresses.
impl Serialize for Seed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.serialize_str(&self.hex()),
            false => serializer.serialize_bytes(&self.0.to_be_bytes()),
        }
    }
}

impl<'de> Deserialize<'de> for Seed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(HexOrBytes).map(Self)
    }
}

struct HexOrBytes;

impl Visitor<'_> for HexOrBytes {
    type Value = u128;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a seed of 32 hex digits")
    }

    fn visit_str<E: Error>(self, hex: &str) -> Result<u128, E> {
        u128::from_str_radix(hex, 16).map_err(E::custom)
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<u128, E> {
        bytes.try_into().map(u128::from_be_bytes).map_err(E::custom)
    }
}
