//! Keys that can be destroyed. They are kept outside sled, whose old pages cannot be overwritten.

use std::collections::BTreeMap;

use prusik_conversation::ConversationId;
use prusik_identity::SealingKey;

use crate::transaction::{decode, encode};
use crate::{Change, Error, Log, Transaction};

/// A nonce, a key and a tag.
const SEALED_KEY_BYTES: usize = 12 + 32 + 16;

/// The offsets of keys that the batch being built has stored.
type NewKeys = BTreeMap<String, u64>;

#[derive(Clone)]
pub struct ConversationKey {
    pub(crate) conversation: ConversationId,
    pub(crate) key: SealingKey,
}

/// Where this folder's key file has the key.
pub(crate) fn place(name: &str) -> Vec<u8> {
    [b"k", name.as_bytes()].concat()
}

impl Transaction<'_> {
    pub fn new_key(&mut self, conversation: &ConversationId) -> ConversationKey {
        ConversationKey { conversation: conversation.clone(), key: self.new_named_key(conversation.as_str()) }
    }

    pub(crate) fn new_named_key(&mut self, name: &str) -> SealingKey {
        let key = SealingKey::generate();
        self.add(Change::Key(name.into(), self.log.master.seal(name.as_bytes(), key.expose()).into()));
        key
    }

    /// Committed or not.
    pub(crate) fn key(&self, name: &str) -> Result<Option<SealingKey>, Error> {
        let new = self.others.iter().find_map(|(_, change)| match change {
            Change::Key(new, sealed) if new == name => Some(sealed.to_vec()),
            _ => None,
        });
        let sealed = if new.is_some() { new } else { self.log.sealed_key(name)? };
        Ok(sealed
            .and_then(|sealed| self.log.master.open(name.as_bytes(), &sealed)?.try_into().ok())
            .map(SealingKey::from_bytes))
    }
}

impl Log {
    fn key_offset(&self, name: &str) -> Result<Option<u64>, Error> {
        self.db.get(place(name))?.map(|offset| decode(&offset)).transpose()
    }

    pub fn holds_key(&self, name: &str) -> Result<bool, Error> {
        Ok(self.key_offset(name)?.is_some())
    }

    pub(crate) fn sealed_key(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.key_offset(name)?.map(|offset| self.keys.read(offset, SEALED_KEY_BYTES)).transpose()?.flatten())
    }

    pub(crate) fn store_key(
        &self,
        batch: &mut sled::Batch,
        new: &mut NewKeys,
        name: String,
        sealed: &[u8],
    ) -> Result<(), Error> {
        // A second copy would outlive the key's destruction.
        if !new.contains_key(&name) && self.key_offset(&name)?.is_none() {
            let offset = self.keys.append(sealed)?;
            batch.insert(place(&name), encode(&offset)?);
            new.insert(name, offset);
        }
        Ok(())
    }

    pub(crate) fn destroy_key(&self, batch: &mut sled::Batch, new: &mut NewKeys, name: &str) -> Result<(), Error> {
        if let Some(offset) = new.remove(name).or(self.key_offset(name)?) {
            self.keys.overwrite(offset, &[0; SEALED_KEY_BYTES])?;
            batch.remove(place(name));
        }
        Ok(())
    }
}
