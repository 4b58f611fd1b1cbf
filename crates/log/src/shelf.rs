//! What belongs to no one conversation, sealed under the master key.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Log, Transaction};

/// The values are part of the format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Shelf {
    /// Each workspace version's files.
    Versions = b'v',
    Secrets = b's',
    /// The key that signs tool calls.
    Engine = b'e',
    /// Visitors' tokens, for the tools that pass them on.
    Tokens = b't',
    /// Messages that the business has asked to send.
    Outreach = b'o',
    /// Webhook items that belong to no conversation.
    Skipped = b'k',
    /// Whatever the console keeps, such as staff accounts.
    Console = b'c',
}

impl Shelf {
    /// Names are not sealed, so they hold no visitor's text.
    fn place(self, name: &str) -> Vec<u8> {
        [&[b's', self as u8], name.as_bytes()].concat()
    }
}

impl Transaction<'_> {
    pub fn shelve(&mut self, shelf: Shelf, name: &str, value: &impl Serialize) -> Result<(), Error> {
        let place = shelf.place(name);
        let packed = self.log.pack(&self.log.master, &place, value)?;
        self.put(place, packed);
        Ok(())
    }

    pub fn unshelve(&mut self, shelf: Shelf, name: &str) {
        self.delete(shelf.place(name));
    }

    pub fn shelved<T: DeserializeOwned>(&self, shelf: Shelf, name: &str) -> Result<Option<T>, Error> {
        let place = shelf.place(name);
        self.get(&place)?.map(|packed| self.log.open_shelved(&place, &packed)).transpose()
    }
}

impl Log {
    /// What is committed under names that start with `prefix`, in the order of the names.
    pub fn shelf<T: DeserializeOwned>(
        &self,
        shelf: Shelf,
        prefix: &str,
    ) -> impl DoubleEndedIterator<Item = Result<(String, T), Error>> {
        self.db.scan_prefix(shelf.place(prefix)).map(|entry| {
            let (place, packed) = entry?;
            Ok((String::from_utf8_lossy(&place[2..]).into_owned(), self.open_shelved(&place, &packed)?))
        })
    }

    /// A name for a shelf that says nothing of the text that it stands for.
    pub fn blind(&self, text: &str) -> String {
        format!("{:032x}", u128::from_be_bytes(self.master.fingerprint(text.as_bytes())))
    }

    fn open_shelved<T: DeserializeOwned>(&self, place: &[u8], packed: &[u8]) -> Result<T, Error> {
        let damaged = || Error::Damaged(format!("the stored value {}", String::from_utf8_lossy(place)));
        self.unpack(&self.master, place, packed)?.ok_or_else(damaged)
    }
}
