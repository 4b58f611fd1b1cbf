//! Keys that can be destroyed. They are kept outside sled, whose old pages cannot be overwritten.

use prusik_conversation::ConversationId;
use prusik_identity::SealingKey;

use crate::change::Staged;
use crate::erase::Deletion;
use crate::master::Opens;
use crate::transaction::{decode, encode};
use crate::{Change, ConversationKey, Error, Store, Transaction};

/// A nonce, a key and a tag.
pub(crate) const SEALED_KEY_BYTES: usize = 12 + 32 + 16;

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
        self.add(Change::Key(name.into(), self.store.seal(name, key.expose()).into()));
        key
    }

    pub fn conversation_key(&self, conversation: &ConversationId) -> Result<Option<ConversationKey>, Error> {
        Ok(self.key(conversation.as_str())?.map(|key| ConversationKey { conversation: conversation.clone(), key }))
    }

    /// Committed or not.
    pub(crate) fn key(&self, name: &str) -> Result<Option<SealingKey>, Error> {
        let new = self.others.iter().find_map(|(_, change)| match change {
            Change::Key(new, sealed) if new == name => Some(sealed.to_vec()),
            _ => None,
        });
        let sealed = if new.is_some() { new } else { self.store.sealed_key(name)? };
        Ok(sealed
            .and_then(|sealed| self.store.master.open(name.as_bytes(), &sealed)?.try_into().ok())
            .map(SealingKey::from_bytes))
    }
}

impl Store {
    /// Gives nothing once the conversation is erased.
    pub fn conversation_key(&self, conversation: &ConversationId) -> Result<Option<ConversationKey>, Error> {
        self.begin().conversation_key(conversation)
    }

    fn key_offset(&self, name: &str) -> Result<Option<u64>, Error> {
        self.db.get(place(name))?.map(|offset| decode(&offset)).transpose()
    }

    pub fn holds_key(&self, name: &str) -> Result<bool, Error> {
        Ok(self.key_offset(name)?.is_some())
    }

    pub(crate) fn sealed_key(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.key_offset(name)?.map(|offset| self.keys.read(offset, SEALED_KEY_BYTES)).transpose()?.flatten())
    }

    /// The sealed key at an offset, if it is whole and has this name.
    pub(crate) fn key_at(&self, offset: u64, name: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(self
            .keys
            .read(offset, SEALED_KEY_BYTES)?
            .filter(|sealed| self.master.open(name.as_bytes(), sealed).is_some()))
    }

    fn staged_offset(&self, staged: &Staged, name: &str) -> Result<Option<u64>, Error> {
        match staged.0.get(&place(name)) {
            Some(written) => written.as_deref().map(decode).transpose(),
            None => self.key_offset(name),
        }
    }

    pub(crate) fn store_key(&self, staged: &mut Staged, name: &str, sealed: &[u8]) -> Result<(), Error> {
        // A second copy would outlive the key's destruction.
        if self.staged_offset(staged, name)?.is_none() {
            staged.put(place(name), encode(&self.keys.append(sealed)?)?);
        }
        Ok(())
    }

    pub(crate) fn stage_key_deletion(&self, staged: &mut Staged, name: &str) -> Result<(), Error> {
        let Some(offset) = self.staged_offset(staged, name)? else { return Ok(()) };
        staged.delete(place(name));
        Deletion::Key(name.into(), offset).stage(staged)
    }

    /// Overwrites a key, also a damaged one, but never one that is another's.
    pub(crate) fn destroy_key(&self, name: &str, offset: u64) -> Result<(), Error> {
        let zeros = [0; SEALED_KEY_BYTES];
        if self.keys.read(offset, SEALED_KEY_BYTES)?.is_none_or(|sealed| sealed == zeros) {
            return Ok(());
        }
        if self.key_at(offset, name)?.is_none() {
            for other in self.db.scan_prefix(b"k").values() {
                if decode::<u64>(&other?)?.abs_diff(offset) < SEALED_KEY_BYTES as u64 {
                    return Ok(());
                }
            }
        }
        self.keys.overwrite(offset, &zeros)?;
        Ok(self.keys.release(offset, SEALED_KEY_BYTES as u64)?)
    }
}
