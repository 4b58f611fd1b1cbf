//! A store as one copy of a journal: which journal, how far it has got, and its whole content as changes.

use prusik_conversation::ConversationId;

use crate::transaction::{decode, encode};
use crate::{Change, Error, Log, Shelf};

/// Places that start with `m` or `k` describe this folder, and are in no journal or backup.
const MEMBERSHIP: &[u8] = b"mjournal";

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
}

impl Membership {
    pub fn change(&self) -> Result<Change, Error> {
        Ok(Change::put(MEMBERSHIP, encode(self)?))
    }
}

impl Log {
    pub fn membership(&self) -> Result<Option<Membership>, Error> {
        self.db.get(MEMBERSHIP)?.map(|bytes| decode(&bytes)).transpose()
    }

    /// Whether it holds nothing that anyone would miss.
    pub fn is_blank(&self) -> bool {
        self.db.scan_prefix(b"r").next().is_none() && self.shelf::<String>(Shelf::Secrets, "").next().is_none()
    }

    /// Something that only this store's master key opens.
    pub fn seal(&self, purpose: &str, plain: &[u8]) -> Vec<u8> {
        self.master.seal(purpose.as_bytes(), plain)
    }

    pub fn unseal(&self, purpose: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        self.master.open(purpose.as_bytes(), sealed)
    }

    /// The changes that would build this store from nothing. They are consistent only while nothing is applied.
    pub fn dump<E: From<Error>>(&self, mut take: impl FnMut(Change) -> Result<(), E>) -> Result<(), E> {
        for entry in self.db.iter() {
            let (place, value) = entry.map_err(Error::from)?;
            match place.split_first() {
                Some((b'm', _)) | None => {}
                Some((b'k', name)) => self.dump_key(&String::from_utf8_lossy(name), &mut take)?,
                Some((b'r' | b's', _)) => {
                    take(Change::put(&*place, self.fetch_large(&value)?.unwrap_or_else(|| value.to_vec())))?
                }
                Some(_) => take(Change::put(&*place, &*value))?,
            }
        }
        Ok(())
    }

    fn dump_key<E: From<Error>>(&self, name: &str, take: &mut impl FnMut(Change) -> Result<(), E>) -> Result<(), E> {
        if let Some(sealed) = self.sealed_key(name)? {
            take(Change::Key(name.into(), sealed.into()))?;
        }
        let Some(conversation) = ConversationId::parse(name) else { return Ok(()) };
        let Some(folder) = self.media_folder(&conversation).filter(|folder| folder.exists()) else { return Ok(()) };
        for file in std::fs::read_dir(folder).map_err(Error::from)? {
            let id = file.map_err(Error::from)?.file_name().to_string_lossy().into_owned();
            if let Some(path) = self.media_path(&conversation, &id) {
                take(Change::Media(conversation.clone(), id, std::fs::read(path).map_err(Error::from)?.into()))?;
            }
        }
        Ok(())
    }
}
