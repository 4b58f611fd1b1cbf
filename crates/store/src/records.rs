//! The records themselves, keyed by conversation and event number.

use std::sync::PoisonError;

use prusik_conversation::{ConversationId, RULES_VERSION, Record};
use prusik_identity::SealingKey;
use prusik_upgrade::{Left, is_of_first_release, upgrade, upgrade_record};

use crate::transaction::pack;
use crate::{Change, ConversationKey, Error, Store, Transaction};

type Read = (ConversationKey, Vec<Record>);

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

    /// As [`Store::read`], for the partition's owner. If an earlier release stopped in the middle of a message, the
    /// record that queued it gains the message's parts, so that the rest is sent and stays the same.
    pub(crate) fn read_to_continue(&mut self, conversation: &ConversationId) -> Result<Option<Read>, Error> {
        let Some((key, mut records)) = self.read_as_stored(conversation)? else { return Ok(None) };
        if records.last().is_some_and(is_of_first_release) && self.unfinished(conversation)?.busy {
            let stored = records.clone();
            upgrade(&mut records, Left::Busy);
            let mut changed = records.iter().zip(&stored).filter(|(now, then)| now != then);
            changed.try_for_each(|(record, _)| self.append(&key, record))?;
        }
        upgrade(&mut records, Left::AtRest);
        Ok(Some((key, records)))
    }

    fn read_as_stored(&self, conversation: &ConversationId) -> Result<Option<Read>, Error> {
        let stored = {
            let _durable = self.store.durable.read().unwrap_or_else(PoisonError::into_inner);
            self.entries(&prefix(conversation))?
        };
        if stored.is_empty() {
            return Ok(None);
        }
        let key = self.key(conversation.as_str())?;
        let key = key.ok_or_else(|| Error::Damaged(format!("the key of conversation {conversation}")))?;
        let (mut records, mut seq) = (Vec::with_capacity(stored.len()), 1);
        for (place, packed) in &stored {
            let name = || format!("event {seq} of conversation {conversation}");
            let record = self.store.open_record(&key, (place, packed), name)?;
            if record.seq != seq {
                return Err(Error::Damaged(name()));
            }
            seq += record.events.len() as u64;
            records.push(record);
        }
        Ok(Some((ConversationKey { conversation: conversation.clone(), key }, records)))
    }

    pub fn holds(&self, conversation: &ConversationId) -> Result<bool, Error> {
        Ok(self.get(&[&prefix(conversation)[..], &1_u64.to_be_bytes()].concat())?.is_some())
    }

    /// Destroying the key is what erases; deleting the rest frees the space.
    pub fn destroy_records(&mut self, conversation: &ConversationId) -> Result<(), Error> {
        self.add(Change::DestroyKey(conversation.to_string()));
        self.add(Change::DeleteMedia(conversation.clone()));
        self.places(&prefix(conversation))?.into_iter().for_each(|place| self.delete(place));
        Ok(())
    }
}

impl Store {
    /// The committed record that holds event `seq`, or the last one before it, with no other record read.
    pub fn record_at(&self, conversation: &ConversationId, seq: u64) -> Result<Option<Record>, Error> {
        let stored = {
            let _durable = self.durable.read().unwrap_or_else(PoisonError::into_inner);
            let (start, end) = (prefix(conversation), [&prefix(conversation)[..], &seq.to_be_bytes()].concat());
            self.db.range(start..=end).next_back().transpose()?
        };
        let Some((place, packed)) = stored else { return Ok(None) };
        let key = self.begin().key(conversation.as_str())?;
        let key = key.ok_or_else(|| Error::Damaged(format!("the key of conversation {conversation}")))?;
        let name = || format!("event {seq} of conversation {conversation}");
        let mut record = self.open_record(&key, (&place, &packed), name)?;
        upgrade_record(&mut record);
        Ok(Some(record))
    }

    pub(crate) fn open_record(
        &self,
        key: &SealingKey,
        (place, packed): (&[u8], &[u8]),
        name: impl Fn() -> String,
    ) -> Result<Record, Error> {
        let plain = self.unseal_packed(key, place, packed)?.ok_or_else(|| Error::Damaged(name()))?;
        // Its seal is whole, so these are the bytes that were written. What cannot be understood is not damage.
        let record = rmp_serde::from_slice::<Record>(&plain).ok().filter(|record| record.rules <= RULES_VERSION);
        record.ok_or_else(|| Error::NewerRecord(name()))
    }

    /// Every committed record of a conversation, with its key. One that is missing or altered is an error.
    pub fn read(&self, conversation: &ConversationId) -> Result<Option<Read>, Error> {
        let mut read = self.read_as_stored(conversation)?;
        read.iter_mut().for_each(|(_, records)| upgrade(records, Left::AtRest));
        Ok(read)
    }

    pub(crate) fn read_as_stored(&self, conversation: &ConversationId) -> Result<Option<Read>, Error> {
        self.begin().read_as_stored(conversation)
    }
}
