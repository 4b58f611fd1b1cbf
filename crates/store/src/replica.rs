//! A store as one copy of a journal: which journal, and how far it has got.

use prusik_conversation::ConversationId;

use crate::places::MEMBERSHIP;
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
}

impl Membership {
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

    /// Removes all that a journal would give back.
    pub fn clear(&self) -> Result<(), Error> {
        let mut places = self.db.scan_prefix([]).keys().peekable();
        while places.peek().is_some() {
            let mut changes = Vec::new();
            for place in places.by_ref().take(CLEARED_AT_ONCE_MAX) {
                match &place?[..] {
                    [b'm', ..] => {}
                    [b'k', name @ ..] => {
                        let name = String::from_utf8_lossy(name);
                        changes.extend(ConversationId::parse(&name).map(Change::DeleteMedia));
                        changes.push(Change::DestroyKey(name.into()));
                    }
                    place => changes.push(Change::Delete(place.to_vec().into())),
                }
            }
            self.apply(changes)?;
        }
        Ok(())
    }

    /// The secret that opens queued inputs. Every orchestrator derives the same one.
    pub fn inputs_secret(&self) -> [u8; 32] {
        *prusik_identity::SealingKey::derive(self.master.expose(), "inputs").expose()
    }

    /// Something that only this store's master key opens.
    pub fn seal(&self, purpose: &str, plain: &[u8]) -> Vec<u8> {
        self.master.seal(purpose.as_bytes(), plain)
    }

    pub fn unseal(&self, purpose: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        self.master.open(purpose.as_bytes(), sealed)
    }
}
