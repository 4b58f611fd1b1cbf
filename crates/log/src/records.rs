//! The records themselves, keyed by conversation and event number.

use std::sync::PoisonError;

use prusik_conversation::{ConversationId, Record};

use crate::{ConversationKey, Error, Log, Transaction};

fn prefix(conversation: &ConversationId) -> Vec<u8> {
    [b"r", conversation.as_str().as_bytes()].concat()
}

impl Transaction<'_> {
    pub fn append(&mut self, key: &ConversationKey, record: &Record) -> Result<(), Error> {
        let place = [&prefix(&key.conversation)[..], &record.seq.to_be_bytes()].concat();
        let packed = self.log.pack(&key.key, &place, record)?;
        // The first record says where the key is.
        let value = if record.seq == 1 { [&key.offset.to_be_bytes()[..], &packed].concat() } else { packed };
        self.put(place, value);
        Ok(())
    }
}

impl Log {
    /// Every committed record of a conversation, with its key. One that is missing or altered is an error.
    pub fn read(&self, conversation: &ConversationId) -> Result<Option<(ConversationKey, Vec<Record>)>, Error> {
        let stored = {
            let _durable = self.durable.read().unwrap_or_else(PoisonError::into_inner);
            self.db.scan_prefix(prefix(conversation)).collect::<Result<Vec<_>, _>>()?
        };
        let Some((_, first)) = stored.first() else { return Ok(None) };
        let damaged = |seq: u64| Error::Damaged(format!("event {seq} of conversation {conversation}"));
        let (offset, first) = first.split_first_chunk().ok_or_else(|| damaged(1))?;
        let key = self.key_at(conversation, u64::from_be_bytes(*offset))?;

        let (mut records, mut seq) = (Vec::with_capacity(stored.len()), 1);
        for (place, packed) in &stored {
            let record: Option<Record> = self.unpack(&key.key, place, if seq == 1 { first } else { packed })?;
            let record = record.filter(|record| record.seq == seq).ok_or_else(|| damaged(seq))?;
            seq += record.events.len() as u64;
            records.push(record);
        }
        Ok(Some((key, records)))
    }
}
