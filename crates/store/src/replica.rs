//! A store that follows a journal: which journal, which of its partitions, and how far it has got.

use prusik_conversation::ConversationId;
use prusik_partition::PartitionSet;

use crate::places::{MEMBERSHIP, partition_at};
use crate::transaction::{decode, encode};
use crate::{Change, Error, Store, Table};

const CLEARED_AT_ONCE_MAX: usize = 4096;

#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Membership {
    pub journal: String,
    /// This store began the journal, and has not yet put all of itself into it.
    pub seeding: bool,
    /// The journal holds all of the store that began it.
    pub seeded: bool,
    /// Everything up to here has been read.
    pub read: u64,
    /// By partition, the last entry applied. An owner applies its own before it reads them back.
    pub applied: Vec<u64>,
    /// A repair found that this store has lost something, so it must be filled again from the journal.
    #[serde(default)]
    pub refill: bool,
    /// It outlasts restarts, so that an orchestrator is given the partitions that it has already.
    #[serde(default)]
    pub node: u64,
    /// The partitions that it does not store. A store of format 1 lacks none.
    #[serde(default)]
    pub lacks: PartitionSet,
    /// Those among them of which something may be left.
    #[serde(default)]
    pub leftovers: PartitionSet,
    /// The last entry that erased a conversation.
    #[serde(default)]
    pub erased: u64,
}

impl Membership {
    pub fn held(&self) -> PartitionSet {
        PartitionSet::ALL.without(self.lacks)
    }

    pub fn change(&self) -> Result<Change, Error> {
        Ok(Change::put(MEMBERSHIP, encode(self)?))
    }
}

impl Store {
    pub fn membership(&self) -> Result<Option<Membership>, Error> {
        self.db.get(MEMBERSHIP)?.map(|bytes| decode(&bytes)).transpose()
    }

    /// Whether it holds nothing that anyone would miss.
    pub fn is_blank(&self) -> bool {
        self.db.scan_prefix(b"r").next().is_none() && self.table::<String>(Table::Secrets, "").next().is_none()
    }

    /// The partitions that it stores.
    pub fn held(&self) -> Result<PartitionSet, Error> {
        Ok(self.membership()?.unwrap_or_default().held())
    }

    /// Removes all of these that a journal would give back.
    pub fn clear(&self, partitions: PartitionSet) -> Result<(), Error> {
        let is_theirs = |place: &Result<sled::IVec, Error>| {
            place.as_ref().map_or(true, |place| partitions.contains(partition_at(place)))
        };
        let mut places = self.db.scan_prefix([]).keys().filter(is_theirs).peekable();
        while places.peek().is_some() {
            let mut changes = Vec::new();
            for place in places.by_ref().take(CLEARED_AT_ONCE_MAX) {
                match &place?[..] {
                    [b'm', b'i', name @ ..] => {
                        let conversation =
                            String::from_utf8_lossy(name).split('/').next().and_then(ConversationId::parse);
                        changes.extend(conversation.map(Change::DeleteMedia));
                    }
                    [b'm', ..] => {}
                    [b'k', name @ ..] => changes.push(Change::DestroyKey(String::from_utf8_lossy(name).into())),
                    place => changes.push(Change::Delete(place.to_vec().into())),
                }
            }
            changes.dedup();
            self.apply(changes)?;
        }
        Ok(())
    }
}
