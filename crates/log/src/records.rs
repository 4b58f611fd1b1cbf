//! The records themselves, keyed by conversation and event number.

use std::sync::PoisonError;

use prusik_conversation::{ConversationId, Record};

use crate::transaction::pack;
use crate::{Change, ConversationKey, Error, Log, Transaction};

pub(crate) fn prefix(conversation: &ConversationId) -> Vec<u8> {
    [b"r", conversation.as_str().as_bytes()].concat()
}

impl Transaction<'_> {
    pub fn append(&mut self, key: &ConversationKey, record: &Record) -> Result<(), Error> {
        let place = [&prefix(&key.conversation)[..], &record.seq.to_be_bytes()].concat();
        let packed = pack(&key.key, &place, record)?;
        self.put(place, packed);
        Ok(())
    }

    /// Destroying the key is what erases; deleting the rest frees the space.
    pub fn destroy_records(&mut self, conversation: &ConversationId) -> Result<(), Error> {
        self.add(Change::DestroyKey(conversation.to_string()));
        self.add(Change::DeleteMedia(conversation.clone()));
        self.places(&prefix(conversation))?.into_iter().for_each(|place| self.delete(place));
        Ok(())
    }
}

impl Log {
    /// The committed record that holds event `seq`, or the last one before it, with no other record read.
    pub fn record_at(&self, conversation: &ConversationId, seq: u64) -> Result<Option<Record>, Error> {
        let stored = {
            let _durable = self.durable.read().unwrap_or_else(PoisonError::into_inner);
            let (start, end) = (prefix(conversation), [&prefix(conversation)[..], &seq.to_be_bytes()].concat());
            self.db.range(start..=end).next_back().transpose()?
        };
        let Some((place, packed)) = stored else { return Ok(None) };
        let damaged = || Error::Damaged(format!("event {seq} of conversation {conversation}"));
        let key = self.begin().key(conversation.as_str())?.ok_or_else(damaged)?;
        self.unpack(&key, &place, &packed)?.ok_or_else(damaged).map(Some)
    }

    /// Every committed record of a conversation, with its key. One that is missing or altered is an error.
    pub fn read(&self, conversation: &ConversationId) -> Result<Option<(ConversationKey, Vec<Record>)>, Error> {
        let stored = {
            let _durable = self.durable.read().unwrap_or_else(PoisonError::into_inner);
            self.db.scan_prefix(prefix(conversation)).collect::<Result<Vec<_>, _>>()?
        };
        if stored.is_empty() {
            return Ok(None);
        }
        let key = self.begin().key(conversation.as_str())?;
        let key = key.ok_or_else(|| Error::Damaged(format!("the key of conversation {conversation}")))?;
        let (mut records, mut seq) = (Vec::with_capacity(stored.len()), 1);
        for (place, packed) in &stored {
            let record = self.unpack::<Record>(&key, place, packed)?.filter(|record| record.seq == seq);
            let record = record.ok_or_else(|| Error::Damaged(format!("event {seq} of conversation {conversation}")))?;
            seq += record.events.len() as u64;
            records.push(record);
        }
        Ok(Some((ConversationKey { conversation: conversation.clone(), key }, records)))
    }
}
