//! Each conversation's key. They are kept outside sled, whose old pages cannot be overwritten.

use prusik_conversation::ConversationId;
use prusik_identity::SealingKey;

use crate::{Error, Log};

/// A nonce, a key and a tag.
const SEALED_KEY_BYTES: usize = 12 + 32 + 16;

#[derive(Clone)]
pub struct ConversationKey {
    pub(crate) conversation: ConversationId,
    pub(crate) offset: u64,
    pub(crate) key: SealingKey,
}

impl Log {
    /// Durable with the next commit.
    pub fn new_key(&self, conversation: &ConversationId) -> Result<ConversationKey, Error> {
        let key = SealingKey::generate();
        let offset = self.keys.append(&self.master.seal(conversation.as_str().as_bytes(), key.expose()))?;
        Ok(ConversationKey { conversation: conversation.clone(), offset, key })
    }

    pub(crate) fn key_at(&self, conversation: &ConversationId, offset: u64) -> Result<ConversationKey, Error> {
        let sealed = self.keys.read(offset, SEALED_KEY_BYTES)?;
        let bytes =
            sealed.and_then(|sealed| self.master.open(conversation.as_str().as_bytes(), &sealed)?.try_into().ok());
        let bytes = bytes.ok_or_else(|| Error::Damaged(format!("the key of conversation {conversation}")))?;
        Ok(ConversationKey { conversation: conversation.clone(), offset, key: SealingKey::from_bytes(bytes) })
    }
}
