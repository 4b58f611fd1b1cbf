//! All that a partition stores, and how it reads it back. This is the boundary between it and the store.

use prusik_conversation::{Channel, Consent, ConversationId, Env, Envelope, Marks, Millis, Record, Standing};
use prusik_messages::{Fault, FormerAccount, KeptFact, OutboundMessage, Skipped};
use prusik_workspace::Workspace;
use serde::{Deserialize, Serialize};

/// A transaction. Its reads see its own writes, unless a method says otherwise.
pub trait Storage {
    fn write(&mut self, partition: u8, write: Write<'_>) -> Result<(), Fault>;
    fn savepoint(&self) -> Savepoint;
    /// Undoes every write since.
    fn roll_back_to(&mut self, savepoint: Savepoint);

    fn records(&mut self, conversation: &ConversationId) -> Result<Option<Vec<Record>>, Fault>;
    /// The latest first.
    fn conversations_of(&self, contact: &str) -> Result<Vec<ConversationId>, Fault>;
    /// Whether the conversation has been neither active nor erased since it was listed so.
    fn is_listed(&self, listed: &Listed) -> Result<bool, Fault>;
    /// Only what is committed.
    fn unfinished(&self) -> Result<Vec<(ConversationId, Unfinished)>, Fault>;

    fn contact_of(&self, channel: Channel, alias: &str) -> Result<Option<String>, Fault>;
    fn contact(&self, id: &str) -> Result<Option<Contact>, Fault>;
    fn standing(&self, contact: &str) -> Result<Standing, Fault>;
    /// The opt-out that an erased contact left under this alias.
    fn suppression(&self, channel: Channel, alias: &str) -> Result<Option<Consent>, Fault>;
    fn token(&self, contact: &str, subject: &str) -> Result<Option<String>, Fault>;
    fn former_account(&self, channel: Channel) -> Result<Option<FormerAccount>, Fault>;

    /// The owner under which a subject's facts are kept. It reveals nothing of the subject. A contact's id is an owner too.
    fn owner_name(&self, env: Env, subject: &str) -> String;
    fn fact_ids(&self, owner: &str) -> Result<Vec<String>, Fault>;
    fn fact(&self, owner: &str, id: &str) -> Result<Option<KeptFact>, Fault>;
    /// Those of the facts that were learned in this contact's conversations.
    fn owners_learned_by(&self, contact: &str) -> Result<Vec<String>, Fault>;

    /// Whether the key was written as [`Write::Seen`] in the last eight days.
    fn has_seen(&self, channel: Channel, key: &str, now: Millis) -> Result<bool, Fault>;

    /// The same for the same idempotency key, and it reveals nothing of the key.
    fn outbound_id(&self, key: &str) -> String;
    fn outbound(&self, id: &str) -> Result<Option<OutboundMessage>, Fault>;
    /// The ids of the committed messages that are due, the oldest first, and when the next one is.
    fn schedule(&self, now: Millis) -> Result<(Vec<String>, Option<Millis>), Fault>;
    /// The ids of the prompts that wait for staff to release this contact's conversation.
    fn held_prompts(&self, contact: &str) -> Result<Vec<String>, Fault>;

    /// When the store was last restored from a backup, or repaired.
    fn restored_at(&self) -> Result<Option<Millis>, Fault>;
    /// A repair may have lost the duplicate keys of messages up to this time.
    fn forgotten_until(&self) -> Result<Option<Millis>, Fault>;
}

/// A place in a transaction's writes.
#[derive(Debug, Clone, Copy)]
pub struct Savepoint(pub usize);

pub enum Write<'a> {
    /// Comes before a conversation's first record.
    Open(&'a ConversationId),
    /// The workspace is the version that the record names, which must be stored with it.
    Record {
        conversation: &'a ConversationId,
        record: &'a Record,
        workspace: &'a Workspace,
    },
    List {
        listed: &'a Listed,
        before: Option<Marks>,
    },
    Unfinished(&'a ConversationId, Unfinished),
    File {
        conversation: &'a ConversationId,
        id: &'a str,
        bytes: &'a [u8],
    },
    Alert(&'a Alert),
    Spent {
        contact: &'a str,
        at: Millis,
        tokens: u64,
    },

    Alias {
        channel: Channel,
        alias: &'a str,
        contact: &'a str,
    },
    Contact(&'a str, &'a Contact),
    Standing(&'a str, &'a Standing),
    /// Keeps a contact's opt-out under their aliases, so that it outlives the contact.
    Suppress(&'a str, Consent),
    Unsuppress {
        channel: Channel,
        alias: &'a str,
    },
    Token {
        contact: &'a str,
        subject: &'a str,
        token: &'a str,
    },
    Seen {
        channel: Channel,
        key: &'a str,
        at: Millis,
    },
    /// `number` tells it from others of the same time. An input that is parked is kept with it.
    Skipped {
        skipped: &'a Skipped,
        number: u32,
        parked: Option<&'a Envelope>,
    },

    /// One whose status is scheduled also enters the schedule, at [`due_at`].
    Outbound(&'a OutboundMessage),
    Unschedule(&'a OutboundMessage),
    HoldPrompt {
        contact: &'a str,
        id: &'a str,
    },
    ReleasePrompt {
        contact: &'a str,
        id: &'a str,
    },

    Fact {
        owner: &'a str,
        kept: &'a KeptFact,
    },
    EraseFact {
        owner: &'a str,
        id: &'a str,
    },
    /// Their records, files, index entries and unsent alerts.
    EraseConversations(&'a [Listed]),
    /// Their entry, aliases, standing, tokens, held prompts and the facts that were learned from them.
    EraseContact(&'a str),
    EraseOutbound(&'a OutboundMessage),
    /// By the name under which the store lists it.
    EraseParked(&'a str),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contact {
    pub latest: ConversationId,
    /// An echo of its last send can arrive after the next one has opened.
    pub previous: Option<ConversationId>,
    /// Those before that one whose echoes may still come, the latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<ConversationId>,
    /// Their latest on each of the business's other accounts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<ConversationId>,
}

impl Contact {
    pub fn new(latest: ConversationId) -> Self {
        Self { latest, previous: None, earlier: Vec::new(), others: Vec::new() }
    }

    /// Their latest on each account.
    pub fn current(&self) -> impl Iterator<Item = &ConversationId> {
        [&self.latest].into_iter().chain(&self.others)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Listed {
    pub conversation: ConversationId,
    pub contact: String,
    pub marks: Marks,
}

impl Listed {
    /// Lists run from the greatest to the least.
    pub fn rank(&self) -> (Millis, &str) {
        (self.marks.active_at, self.conversation.as_str())
    }
}

/// Why start-up must look at a conversation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Unfinished {
    pub busy: bool,
    pub wake_at: Option<Millis>,
    /// It came from a backup, and has not been told so yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub restored: bool,
}

/// An event whose webhook is still to be delivered.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Alert {
    pub at: Millis,
    pub conversation: ConversationId,
    pub seq: u64,
    /// The webhook's type. Format 1 did not note it.
    #[serde(default)]
    pub kind: String,
    /// Whether the store had been restored or repaired by then, so that a lost event may have had this number.
    #[serde(default)]
    pub after_restore: bool,
}

/// When a scheduled message is next tried.
pub fn due_at(message: &OutboundMessage) -> Millis {
    message.held_until.or(message.request.at).unwrap_or_default()
}
