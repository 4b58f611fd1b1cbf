//! What belongs to no one conversation, sealed under the master key.

use prusik_identity::SealingKey;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::entries::Entry;
use crate::transaction::pack;
use crate::{Change, Error, Store, Transaction};

/// The values are part of the format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Table {
    /// Each workspace version of format 1, with its files' text. Nothing is added to it.
    Versions = b'v',
    /// Each workspace version, as the digests of its files by path.
    VersionLists = b'V',
    /// The text of each workspace file, by its digest.
    Files = b'F',
    Secrets = b's',
    /// The key that signs tool calls.
    Engine = b'e',
    /// Visitors' tokens, for the tools that pass them on.
    Tokens = b't',
    /// Messages that the business has asked to send.
    Outreach = b'o',
    /// Webhook items that belong to no conversation.
    Skipped = b'k',
    /// Tokens spent today, while a cap is set.
    Spending = b'$',
    /// Inputs that could not be decided.
    Parked = b'x',
    /// Whatever the console keeps, such as staff accounts.
    Console = b'c',
    /// Which versions are live and preview, their history, and the pushed cases with their results.
    Releases = b'r',
    /// Flagged replies with their results. Each name is the contact's id, a slash and a hash.
    Flags = b'f',
    /// By contact, their opt-out and the writes that are held for them.
    Standings = b'p',
    /// The instructions, tools and options that requests to the model shared, by their digest.
    Briefs = b'b',
    /// What the agent keeps about people, by owner and id.
    Facts = b'm',
    /// The names of those facts, by the contact that each was learned from.
    FactSources = b'M',
}

/// A value under a key of its own, which goes when the value does.
#[derive(Serialize, Deserialize)]
struct Erasable {
    key: String,
    packed: ByteBuf,
}

impl Table {
    /// Whether its values can hold something of a visitor's.
    fn is_erasable(self) -> bool {
        matches!(
            self,
            Self::Tokens | Self::Outreach | Self::Parked | Self::Releases | Self::Flags | Self::Standings | Self::Facts
        )
    }

    /// Names are not sealed, so they hold no visitor's text.
    pub(crate) fn place(self, name: &str) -> Vec<u8> {
        [&[b's', self as u8], name.as_bytes()].concat()
    }
}

impl Transaction<'_> {
    pub fn insert(&mut self, table: Table, name: &str, value: &impl Serialize) -> Result<(), Error> {
        let place = table.place(name);
        let packed = if table.is_erasable() {
            self.remove(table, name);
            let key = format!("v{}", self.store.keyed_hash(&SealingKey::generate().to_base64()));
            let packed = pack(&self.new_named_key(&key), &place, value)?.into();
            pack(self.store.master.current(), &place, &Erasable { key, packed })?
        } else {
            pack(self.store.master.current(), &place, value)?
        };
        self.put(place, packed);
        Ok(())
    }

    pub fn remove(&mut self, table: Table, name: &str) {
        let place = table.place(name);
        // A value that cannot be read names no key, and is deleted all the same.
        let stored = table.is_erasable().then(|| self.get(&place).ok().flatten()).flatten();
        if let Some(Ok(Some(Erasable { key, .. }))) =
            stored.map(|stored| self.store.unpack(&self.store.master, &place, &stored))
        {
            self.add(Change::DestroyKey(key));
        }
        self.delete(place);
    }

    pub fn value<T: DeserializeOwned>(&self, table: Table, name: &str) -> Result<Option<T>, Error> {
        let place = table.place(name);
        self.get(&place)?.map(|stored| self.open_value(table, &place, &stored)).transpose()
    }

    /// The names that start with `prefix`, with nothing opened.
    pub fn names(&self, table: Table, prefix: &str) -> Result<Vec<String>, Error> {
        Ok(self
            .places(&table.place(prefix))?
            .iter()
            .map(|place| String::from_utf8_lossy(&place[2..]).into_owned())
            .collect())
    }

    /// Gives how many there were.
    pub fn remove_all(&mut self, table: Table, prefix: &str) -> Result<usize, Error> {
        Ok(self.names(table, prefix)?.iter().map(|name| self.remove(table, name)).count())
    }

    fn open_value<T: DeserializeOwned>(&self, table: Table, place: &[u8], stored: &[u8]) -> Result<T, Error> {
        let damaged = || Error::Damaged(format!("the stored value {}", String::from_utf8_lossy(place)));
        if !table.is_erasable() {
            return self.store.unpack(&self.store.master, place, stored)?.ok_or_else(damaged);
        }
        let Erasable { key, packed } = self.store.unpack(&self.store.master, place, stored)?.ok_or_else(damaged)?;
        self.store.unpack(&self.key(&key)?.ok_or_else(damaged)?, place, &packed)?.ok_or_else(damaged)
    }
}

impl Store {
    /// What is committed under names that start with `prefix`, in the order of the names.
    pub fn table<T: DeserializeOwned>(
        &self,
        table: Table,
        prefix: &str,
    ) -> impl DoubleEndedIterator<Item = Result<(String, T), Error>> {
        let read = move |(place, mut packed): Entry| loop {
            let opened = self.begin().open_value(table, &place, &packed);
            // Its key is gone if it has been replaced or deleted since the scan began.
            if matches!(opened, Err(Error::Damaged(_))) {
                let Some(current) = self.db.get(&place)? else { return Ok(None) };
                if std::mem::replace(&mut packed, current) != packed {
                    continue;
                }
            }
            return Ok(Some((String::from_utf8_lossy(&place[2..]).into_owned(), opened?)));
        };
        self.db.scan_prefix(table.place(prefix)).filter_map(move |entry| entry.and_then(read).transpose())
    }

    /// As [`Self::table`], less the values that are damaged. They say nothing of anyone, and must not stop an erasure.
    pub fn readable<T: DeserializeOwned>(
        &self,
        table: Table,
        prefix: &str,
    ) -> impl Iterator<Item = Result<(String, T), Error>> {
        self.table(table, prefix).filter(|entry| !matches!(entry, Err(Error::Damaged(_))))
    }

    /// By subject too, so that a token which was only offered can never stand in for that of whoever is signed in.
    pub(crate) fn token_name(&self, contact: &str, subject: &str) -> String {
        format!("{contact}/{}", self.keyed_hash(subject))
    }

    pub fn token(&self, contact: &str, subject: &str) -> Result<Option<String>, Error> {
        self.begin().value(Table::Tokens, &self.token_name(contact, subject))
    }

    /// A name for a stored value that says nothing of the text that it stands for.
    pub fn keyed_hash(&self, text: &str) -> String {
        format!("{:032x}", u128::from_be_bytes(self.hashing_key().fingerprint(text.as_bytes())))
    }
}
