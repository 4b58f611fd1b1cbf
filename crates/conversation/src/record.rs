//! The unit of the log.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::prompt::Brief;
use crate::{Event, Input, Millis, Seed};

/// Raised whenever the same input and state could give other events than before.
pub const RULES_VERSION: u32 = 3;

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
    pub versions: BTreeMap<String, BTreeMap<String, prusik_workspace::Text>>,
    /// Those that its requests to the model name. They are needed only to show a request.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub briefs: BTreeMap<String, Brief>,
}

impl Recording {
    pub fn of_records_only(records: Vec<Record>) -> Self {
        Self { records, versions: BTreeMap::new(), briefs: BTreeMap::new() }
    }
}
