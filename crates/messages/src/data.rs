//! Backups, and what is held about a contact.

use prusik_conversation::{ConversationId, Envelope, SHARED_PARTITION, Standing, partition_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{File, Flag, KeptFact, OutboundMessage, request};
use crate::Role;

/// Gives the name under which the backup is read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BeginBackup;
request!(BeginBackup => String, "begin-backup", [Console] -> |_| Role::Orchestrator);

/// Gives the backup's next bytes, and none at its end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadBackup(pub String);
request!(ReadBackup => File, "read-backup", [Console] -> |_| Role::Orchestrator, 60 s);

/// Gives the contacts that these stand for: contacts' ids, conversations' ids, or a channel's names for a person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FindContacts(pub Vec<String>);
request!(FindContacts => Vec<String>, "find-contacts", [Console] -> |_| Role::Orchestrator, 120 s; in |find| {
    find.0.iter().find_map(|name| ConversationId::parse(name)).map_or(SHARED_PARTITION, |id| id.partition())
}; repeatable: true);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadContact(pub String);
request!(ReadContact => ContactData, "read-contact", [Console] -> |_| Role::Orchestrator, 120 s; in |read| partition_of(&read.0); repeatable: true);

/// What is held about one contact.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContactData {
    /// Absent for someone to whom a message was only scheduled.
    pub contact: Option<String>,
    pub standing: Standing,
    /// The oldest first.
    pub conversations: Vec<HeldConversation>,
    pub flags: Vec<Flag>,
    /// What the agent keeps about them.
    #[serde(default)]
    pub memory: Vec<KeptFact>,
    /// What the business has sent them first, or has scheduled.
    pub outreach: Vec<OutboundMessage>,
    /// Their inputs that could not be decided.
    pub parked: Vec<Envelope>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HeldConversation {
    pub id: ConversationId,
    /// The ids of its files.
    pub media: Vec<String>,
}

/// The business's messages to any of these aliases that have reached no conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReadUnsent(pub Vec<String>);
request!(ReadUnsent => Vec<OutboundMessage>, "read-unsent", [Console] -> |_| Role::Orchestrator, 120 s; repeatable: true);

/// Erases one of those by its id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EraseUnsent(pub String);
request!(EraseUnsent => (), "erase-unsent", [Console] -> |_| Role::Orchestrator);

/// Flags belong to the shared partition, so they go in a request of their own. Gives how many there were.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EraseFlags(pub String);
request!(EraseFlags => usize, "erase-flags", [Console] -> |_| Role::Orchestrator, 60 s);

/// Erases all else that is a contact's, and gives how many conversations they had.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EraseContact(pub String);
request!(EraseContact => usize, "erase-contact", [Console] -> |_| Role::Orchestrator, 120 s; in |erase| partition_of(&erase.0));

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Erased {
    /// Absent for someone to whom a message was only scheduled.
    pub contact: Option<String>,
    /// Scheduled or cancelled messages that had reached no conversation.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub messages: usize,
    pub conversations: usize,
    pub flags: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
