//! What a view needs of the store: the records that it has not seen, a way to tell that the ones it saw are still
//! there, and a seal that erasure breaks.

use std::sync::PoisonError;

use prusik_conversation::{ConversationId, Record};
use prusik_upgrade::{Left, upgrade};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::entries::Entry;
use crate::format::large_extent;
use crate::records::prefix;
use crate::reserve::{free_bytes, wanted_bytes};
use crate::transaction::pack;
use crate::{Error, Store};

/// With less free space than this, views write nothing, so that they never take what a commit needs.
const FREE_BYTES_MIN: u64 = 64 * 1024 * 1024;

/// How far a conversation has been read, with checksums of the records as they are stored. A seal's nonce is random,
/// so a record that a repair dropped and another with its number never look alike.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    pub events: u64,
    /// What those records take on disk.
    pub bytes: u64,
    last: u32,
    all: u64,
}

fn checksum((_, packed): &Entry) -> u32 {
    crc32fast::hash(packed)
}

impl Store {
    /// The committed records after `bookmark`, which moves past them. One that is missing or altered is an error.
    pub fn read_after(&self, conversation: &ConversationId, bookmark: &mut Bookmark) -> Result<Vec<Record>, Error> {
        let place = |seq: u64| [&prefix(conversation)[..], &seq.to_be_bytes()].concat();
        let stored = {
            let _durable = self.durable.read().unwrap_or_else(PoisonError::into_inner);
            self.db.range(place(bookmark.events + 1)..=place(u64::MAX)).collect::<Result<Vec<_>, _>>()?
        };
        if stored.is_empty() {
            return Ok(Vec::new());
        }
        let key = self.begin().key(conversation.as_str())?;
        let key = key.ok_or_else(|| Error::Damaged(format!("the key of conversation {conversation}")))?;
        let mut records = Vec::with_capacity(stored.len());
        for entry @ (place, packed) in &stored {
            let seq = bookmark.events + 1;
            let name = || format!("event {seq} of conversation {conversation}");
            let record = self.open_record(&key, (place, packed), name)?;
            if record.seq != seq {
                return Err(Error::Damaged(name()));
            }
            bookmark.events += record.events.len() as u64;
            bookmark.bytes += large_extent(packed).map_or(packed.len() as u64, |(_, length)| length);
            bookmark.last = checksum(entry);
            bookmark.all += u64::from(bookmark.last);
            records.push(record);
        }
        upgrade(&mut records, Left::AtRest);
        Ok(records)
    }

    /// Whether its last record is still the last one that was read.
    pub fn ends_at(&self, conversation: &ConversationId, bookmark: &Bookmark) -> Result<bool, Error> {
        let last = self.db.scan_prefix(prefix(conversation)).next_back().transpose()?;
        Ok(last.is_some_and(|last| checksum(&last) == bookmark.last))
    }

    /// Whether all its records are the ones that were read. None is unsealed.
    pub fn is_unchanged(&self, conversation: &ConversationId, bookmark: &Bookmark) -> Result<bool, Error> {
        let each =
            self.db.scan_prefix(prefix(conversation)).map(|entry| entry.map(|entry| u64::from(checksum(&entry))));
        Ok(each.sum::<Result<u64, _>>()? == bookmark.all)
    }

    /// Seals a value under a conversation's key, so that erasing the conversation erases every copy of the value.
    /// `None` if that has happened.
    pub fn seal_for(
        &self,
        conversation: &ConversationId,
        purpose: &str,
        value: &impl Serialize,
    ) -> Result<Option<Vec<u8>>, Error> {
        self.begin().key(conversation.as_str())?.map(|key| pack(&key, purpose.as_bytes(), value)).transpose()
    }

    /// `None` if it is damaged, was sealed for something else, or its conversation is erased.
    pub fn unseal_for<T: DeserializeOwned>(
        &self,
        conversation: &ConversationId,
        purpose: &str,
        sealed: &[u8],
    ) -> Result<Option<T>, Error> {
        self.begin().key(conversation.as_str())?.map_or(Ok(None), |key| self.unpack(&key, purpose.as_bytes(), sealed))
    }

    pub fn has_space_to_spare(&self) -> bool {
        free_bytes(&self.folder).is_ok_and(|free| free >= FREE_BYTES_MIN + wanted_bytes(&self.folder))
    }
}
