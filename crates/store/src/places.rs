//! Keys in sled that several parts read.

use prusik_conversation::ConversationId;

use crate::Error;

/// Places that start with `m` or `k` describe this folder, and are in no journal or backup.
pub(crate) const MEMBERSHIP: &[u8] = b"mjournal";
pub(crate) const DELETIONS: &[u8] = b"mx";

pub(crate) fn conversation_in(bytes: &[u8]) -> Result<ConversationId, Error> {
    str::from_utf8(bytes).ok().and_then(ConversationId::parse).ok_or_else(|| Error::Damaged("an index".into()))
}
