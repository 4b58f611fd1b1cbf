//! Names for contacts, conversations and the things inside them.

use std::fmt;

use ring::digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SendId;

/// Fixed for the life of a store, since ids encode it.
pub const PARTITIONS: u8 = 16;
/// Holds what belongs to no contact, such as secrets and versions.
pub const SHARED_PARTITION: u8 = PARTITIONS;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Env {
    #[default]
    Live,
    Preview,
}

/// `c`, one hex digit for the partition, and 15 random ones.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ConversationId(String);

impl ConversationId {
    pub fn new(contact: &str, random: u64) -> Self {
        Self(format!("c{:x}{:015x}", partition_of(contact), random >> 4))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix('c')?;
        (digits.len() == 16 && digits.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f')))
            .then(|| Self(text.into()))
    }

    /// The conversation that an approval id, a call id or a send reference belongs to.
    pub fn owning(id: &str) -> Option<Self> {
        Self::parse(id.split('-').next()?)
    }

    pub fn partition(&self) -> u8 {
        self.0.get(1..2).and_then(|digit| u8::from_str_radix(digit, 16).ok()).unwrap_or(0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Also the call's idempotency key, so it is the same on every attempt.
    pub fn call_id(&self, call: u32) -> String {
        format!("{self}-t{call}")
    }

    /// The number of the call that one of this conversation's call ids names.
    pub fn read_call_id(&self, id: &str) -> Option<u32> {
        id.strip_prefix(self.as_str())?.strip_prefix("-t")?.parse().ok()
    }

    /// Travels with a send, and comes back in its statuses.
    pub fn send_reference(&self, SendId { message, part, attempt }: SendId) -> String {
        let again = if attempt > 0 { format!("-{attempt}") } else { String::new() };
        format!("{self}-m{message}-{part}{again}")
    }

    /// The try that one of this conversation's send references names.
    pub fn read_send_reference(&self, reference: &str) -> Option<SendId> {
        let mut numbers = reference.strip_prefix(self.as_str())?.strip_prefix("-m")?.splitn(3, '-').map(str::parse);
        let (message, part) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
        Some(SendId { message, part, attempt: numbers.next().unwrap_or(Ok(0)).ok()? })
    }
}

impl fmt::Display for ConversationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

pub fn partition_of(key: &str) -> u8 {
    digest::digest(&digest::SHA256, key.as_bytes()).as_ref()[0] % PARTITIONS
}
