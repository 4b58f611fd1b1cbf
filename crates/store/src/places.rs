//! Keys in sled that several parts read.

use prusik_conversation::{ConversationId, SHARED_PARTITION};

use crate::Error;

/// Places that start with `m` or `k` describe this folder, and are in no journal or backup.
pub(crate) const MEMBERSHIP: &[u8] = b"mjournal";
pub(crate) const DELETIONS: &[u8] = b"mx";
const ID_BYTES: usize = 17;

pub(crate) fn conversation_in(bytes: &[u8]) -> Result<ConversationId, Error> {
    str::from_utf8(bytes).ok().and_then(ConversationId::parse).ok_or_else(|| Error::Damaged("an index".into()))
}

/// A conversation's records, key, files and list entries belong to its partition. All else belongs to the shared one,
/// which every orchestrator stores, whoever wrote it.
pub(crate) fn partition_at(place: &[u8]) -> u8 {
    let start = match place {
        [b'r' | b'k' | b'u', ..] => 1,
        [b'm', b'i', ..] => 2,
        [b'w', ..] => 1 + size_of::<u64>(),
        [b'l' | b'o', ..] => place.len().saturating_sub(ID_BYTES),
        _ => return SHARED_PARTITION,
    };
    let id = place.get(start..start + ID_BYTES).and_then(|id| ConversationId::parse(str::from_utf8(id).ok()?));
    id.map_or(SHARED_PARTITION, |id| id.partition())
}
