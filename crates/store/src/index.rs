//! The indexes. They hold ids, times and keyed hashes, never text.

use std::collections::BTreeSet;

use prusik_conversation::{Channel, Consent, ConversationId, Endpoints, Millis};

use crate::places::conversation_in;
use crate::transaction::{decode, encode};
use crate::{Alert, Contact, Error, Store, Transaction, Unfinished};

/// Duplicate keys are filed by period and looked for in two, so each lasts at least this long. Meta retries for a week.
const DUPLICATE_PERIOD_MS: Millis = 8 * 24 * 60 * 60 * 1000;

fn alert_place(alert: &Alert) -> Vec<u8> {
    [b"w", &alert.at.to_be_bytes()[..], alert.conversation.as_str().as_bytes(), &alert.seq.to_be_bytes()].concat()
}

fn duplicates_prefix(period: Millis) -> Vec<u8> {
    [b"d", &(period as u32).to_be_bytes()[..]].concat()
}

impl Transaction<'_> {
    fn hashed(&self, prefix: &[u8], channel: Channel, text: &str) -> Vec<u8> {
        [prefix, &self.store.hashing_key().fingerprint(format!("{channel} {text}").as_bytes())].concat()
    }

    pub fn contact_of(&self, channel: Channel, alias: &str) -> Result<Option<String>, Error> {
        self.get(&self.hashed(b"a", channel, alias))?.map(|bytes| decode(&bytes)).transpose()
    }

    pub fn set_alias(&mut self, channel: Channel, alias: &str, contact: &str) -> Result<(), Error> {
        let place = self.hashed(b"a", channel, alias);
        // The way back, so that erasing a contact finds their aliases.
        self.put([b"b", contact.as_bytes(), &place].concat(), Vec::new());
        self.put(place, encode(&contact)?);
        Ok(())
    }

    pub fn contact(&self, id: &str) -> Result<Option<Contact>, Error> {
        self.get(&[b"c", id.as_bytes()].concat())?.map(|bytes| decode(&bytes)).transpose()
    }

    pub fn set_contact(&mut self, id: &str, contact: &Contact) -> Result<(), Error> {
        self.put([b"c", id.as_bytes()].concat(), encode(contact)?);
        Ok(())
    }

    /// Whether the key has been noted lately.
    pub fn has_seen(&self, channel: Channel, key: &str, now: Millis) -> Result<bool, Error> {
        let hash = self.hashed(b"", channel, key);
        let [current, earlier] =
            [0, 1].map(|back| [duplicates_prefix(now / DUPLICATE_PERIOD_MS - back), hash.clone()].concat());
        Ok(self.get(&current)?.is_some() || self.get(&earlier)?.is_some())
    }

    pub fn note_seen(&mut self, channel: Channel, key: &str, now: Millis) {
        self.put(self.hashed(&duplicates_prefix(now / DUPLICATE_PERIOD_MS), channel, key), Vec::new());
    }

    /// Keeps a contact's opt-out under the hashes of their aliases, so that it outlives the contact.
    pub fn suppress(&mut self, contact: &str, consent: Consent) -> Result<(), Error> {
        let prefix = [b"b", contact.as_bytes()].concat();
        for way_back in self.places(&prefix)? {
            self.put([b"x", &way_back[prefix.len()..]].concat(), encode(&consent)?);
        }
        Ok(())
    }

    /// The opt-out that an erased contact left under this alias.
    pub(crate) fn suppression(&self, channel: Channel, alias: &str) -> Result<Option<Consent>, Error> {
        self.get(&self.hashed(b"xa", channel, alias))?.map(|bytes| decode(&bytes)).transpose()
    }

    pub(crate) fn unsuppress(&mut self, channel: Channel, alias: &str) {
        self.delete(self.hashed(b"xa", channel, alias));
    }

    /// Drops up to `count` duplicate keys that are no longer looked for, and says how many.
    pub fn forget_old_duplicates(&mut self, now: Millis, count: usize) -> Result<usize, Error> {
        let old = self.store.db.range(duplicates_prefix(0)..duplicates_prefix(now / DUPLICATE_PERIOD_MS - 1));
        let old = old.keys().take(count).collect::<Result<Vec<_>, _>>()?;
        old.iter().for_each(|key| self.delete(key.to_vec()));
        Ok(old.len())
    }

    pub(crate) fn unfinished(&self, conversation: &ConversationId) -> Result<Unfinished, Error> {
        let stored = self.get(&[b"u", conversation.as_str().as_bytes()].concat())?;
        Ok(stored.map(|bytes| decode(&bytes)).transpose()?.unwrap_or_default())
    }

    pub fn set_unfinished(&mut self, conversation: &ConversationId, unfinished: Unfinished) -> Result<(), Error> {
        let place = [b"u", conversation.as_str().as_bytes()].concat();
        if unfinished == Unfinished::default() {
            self.delete(place);
        } else {
            self.put(place, encode(&unfinished)?);
        }
        Ok(())
    }

    pub fn queue_alert(&mut self, alert: &Alert) -> Result<(), Error> {
        self.put(alert_place(alert), encode(alert)?);
        Ok(())
    }

    pub fn clear_alert(&mut self, alert: &Alert) {
        self.delete(alert_place(alert));
    }

    pub(crate) fn clear_alerts_of(&mut self, conversations: &BTreeSet<&[u8]>) -> Result<(), Error> {
        // Between the time and the event's number.
        let is_theirs =
            |place: &Vec<u8>| place.get(9..place.len().saturating_sub(8)).is_some_and(|id| conversations.contains(id));
        self.places(b"w")?.into_iter().filter(is_theirs).for_each(|place| self.delete(place));
        Ok(())
    }
}

impl Store {
    /// The contacts that these ids, aliases or conversations lead to.
    pub fn contacts_named(&self, names: &[String], endpoints: &Endpoints) -> Result<Vec<String>, Error> {
        let (transaction, mut found) = (self.begin(), BTreeSet::new());
        for name in names {
            found.extend(transaction.contact(name)?.map(|_| name.clone()));
            for endpoint in endpoints.iter() {
                found.extend(transaction.contact_of(endpoint.channel, name)?);
            }
            if let Some(id) = ConversationId::parse(name) {
                found.extend(self.listed(id)?.map(|listed| listed.contact));
            }
        }
        Ok(found.into_iter().collect())
    }

    pub fn unfinished(&self) -> Result<Vec<(ConversationId, Unfinished)>, Error> {
        let read = |(place, value): (sled::IVec, sled::IVec)| Ok((conversation_in(&place[1..])?, decode(&value)?));
        self.db.scan_prefix(b"u").map(|entry| read(entry?)).collect()
    }

    /// The oldest first.
    pub fn alerts(&self) -> impl Iterator<Item = Result<Alert, Error>> + use<> {
        self.db.scan_prefix(b"w").values().map(|value| decode(&value?))
    }

    /// Those from this time on, the oldest first.
    pub fn alerts_since(&self, at: Millis) -> impl Iterator<Item = Result<Alert, Error>> + use<> {
        self.db.range([b"w", &at.to_be_bytes()[..]].concat()..b"x".to_vec()).values().map(|value| decode(&value?))
    }

    /// Those that are older than `alert`, or all. The newest first.
    pub fn alerts_before(&self, alert: Option<&Alert>) -> impl Iterator<Item = Result<Alert, Error>> + use<> {
        let end = alert.map_or_else(|| b"x".to_vec(), alert_place);
        self.db.range(b"w".to_vec()..end).values().rev().map(|value| decode(&value?))
    }

    pub fn owes(&self, alert: &Alert) -> Result<bool, Error> {
        Ok(self.db.get(alert_place(alert))?.is_some())
    }
}
