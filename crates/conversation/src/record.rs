//! The unit of the log.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Event, Input, Millis};

/// Raised whenever the same input and state could give other events than before.
pub const RULES_VERSION: u32 = 1;

/// One decision, with everything that is needed to make it again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    /// The number of its first event. Events count from 1 in each conversation.
    pub seq: u64,
    pub at: Millis,
    pub seed: Seed,
    /// The workspace version that it was decided under.
    pub workspace: String,
    pub rules: u32,
    pub input: Input,
    pub events: Vec<Event>,
    /// The id of the turn's trace, when traces are exported.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub trace: Option<String>,
}

/// A conversation with everything that replaying it needs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recording {
    pub records: Vec<Record>,
    /// The files of each workspace version that the records name, by version and then by path.
    pub versions: BTreeMap<String, BTreeMap<String, String>>,
}

/// 128 random bits, as hex. Approval ids and codes are derived from it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Seed(String);

impl From<u128> for Seed {
    fn from(random: u128) -> Self {
        Self(format!("{random:032x}"))
    }
}

impl Seed {
    /// Bytes that reveal nothing of the seed or of what other labels give.
    pub fn derive(&self, label: &str) -> [u8; 32] {
        let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, self.0.as_bytes());
        let mut bytes = [0; 32];
        bytes.copy_from_slice(ring::hmac::sign(&key, label.as_bytes()).as_ref());
        bytes
    }
}
