//! Staff read, correct and delete what the agent keeps about a person.

use prusik_conversation::{Actor, Fact, partition_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::request;
use crate::Role;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KeptFact {
    #[serde(flatten)]
    pub fact: Fact,
    /// In whose conversation it was learned. It is erased with them.
    pub contact: String,
    pub corrected_by: Option<Actor>,
}

/// Gives a contact's facts and those of whoever signed in as them, the oldest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadMemory(pub String);
request!(ReadMemory => Vec<KeptFact>, "read-memory", [Console] -> |_| Role::Orchestrator; in |this| partition_of(&this.0); repeatable: true);

/// Rewords one of those or, with no text, deletes it. Gives what is kept now, or nothing if there is no such fact.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChangeFact {
    pub contact: String,
    pub id: String,
    pub text: Option<String>,
    pub by: Actor,
}
request!(ChangeFact => Option<Vec<KeptFact>>, "change-fact", [Console] -> |_| Role::Orchestrator; in |this| partition_of(&this.contact));
