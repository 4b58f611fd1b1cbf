//! Keeping what can still be opened, naming the rest, and building the indexes again from the records.

use std::collections::{BTreeMap, BTreeSet};

use prusik_conversation::{Conversation, ConversationId, Handoff, Millis, Standing};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Repaired;
use crate::keys::SEALED_KEY_BYTES;
use crate::places::conversation_in;
use crate::{Contact, Error, Listed, Store, Table, Transaction, Unfinished, decode, encode, keys, media, records};

/// Conversations or entries in one commit.
const STEP: usize = 512;

/// When a conversation was opened, and on which account.
type Placed = (Millis, ConversationId, Option<String>);
/// When a conversation was opened, and its state.
type Opened = (Millis, Conversation);

/// As much of a record as shows whether the next one follows it.
#[derive(Deserialize)]
struct Outline {
    seq: u64,
    events: Vec<IgnoredAny>,
}

/// A stored value that has a key of its own.
#[derive(Deserialize)]
struct Keyed {
    key: String,
    #[serde(rename = "packed")]
    _packed: IgnoredAny,
}

/// The offsets in `keys` that hold something, and that no entry leads to.
struct StrayKeys(Vec<u64>);

impl StrayKeys {
    /// Also drops the entries whose key is gone, and gives the conversations among them.
    fn gather(store: &Store) -> Result<(Self, BTreeSet<ConversationId>), Error> {
        let (mut transaction, mut taken, mut keyless) = (store.begin(), BTreeSet::new(), BTreeSet::new());
        for entry in store.db.scan_prefix(b"k") {
            let (place, value) = entry?;
            match store.resolve(&place, &value) {
                Err(Error::Broken(_)) => {
                    keyless.extend(conversation_in(&place[1..]));
                    transaction.delete(place.to_vec());
                }
                resolved => drop(taken.insert(resolved.and_then(|_| decode::<u64>(&value))?)),
            }
        }
        transaction.commit()?;
        let (mut stray, mut offset, size) = (Vec::new(), 0, SEALED_KEY_BYTES as u64);
        for next in taken.into_iter().chain([store.keys.end()]) {
            while offset + size <= next {
                let used = store.keys.read(offset, SEALED_KEY_BYTES)?.is_some_and(|key| key != [0; SEALED_KEY_BYTES]);
                stray.extend(used.then_some(offset));
                offset += size;
            }
            offset = next + size;
        }
        Ok((Self(stray), keyless))
    }

    /// A key's seal names it, so it can be found again when only its entry was lost.
    fn claim(&mut self, store: &Store, name: &str) -> Result<(), Error> {
        if store.holds_key(name)? {
            return Ok(());
        }
        for index in 0..self.0.len() {
            if store.key_at(self.0[index], name)?.is_some() {
                let mut transaction = store.begin();
                transaction.put(keys::place(name), encode(&self.0.swap_remove(index))?);
                return transaction.commit();
            }
        }
        Ok(())
    }
}

impl Store {
    pub(super) fn keep_sound_values(&self, repaired: &mut Repaired) -> Result<(), Error> {
        let (mut stray, keyless) = StrayKeys::gather(self)?;
        repaired.damage.extend((!keyless.is_empty()).then(|| "`keys` has lost keys of conversations".into()));
        let (mut transaction, mut wanted) = (self.begin(), BTreeSet::new());
        for entry in self.db.scan_prefix(b"s") {
            let (place, value) = entry?;
            let mut sound = self.unpack::<IgnoredAny>(&self.master, &place, &value)?.is_some();
            if let Some(Keyed { key, .. }) = self.unpack(&self.master, &place, &value)? {
                stray.claim(self, &key)?;
                sound = self.holds_key(&key)?;
                wanted.insert(keys::place(&key));
            }
            if !sound {
                repaired.lost_values.push(describe(&place));
                transaction.delete(place.to_vec());
            }
        }
        for place in transaction.places(b"kv")?.into_iter().filter(|place| !wanted.contains(place)) {
            transaction.delete(place);
        }
        transaction.commit()?;
        for id in self.conversations_in(b"r", |place| place.get(1..place.len().saturating_sub(8)))? {
            stray.claim(self, id.as_str())?;
        }
        Ok(())
    }

    /// Deletes the places under the prefix that name none.
    fn conversations_in(
        &self,
        prefix: &[u8],
        name: impl Fn(&[u8]) -> Option<&[u8]>,
    ) -> Result<BTreeSet<ConversationId>, Error> {
        let (mut transaction, mut found) = (self.begin(), BTreeSet::new());
        for place in self.db.scan_prefix(prefix).keys() {
            let place = place?;
            match name(&place).and_then(|name| conversation_in(name).ok()) {
                Some(id) => drop(found.insert(id)),
                None => transaction.delete(place.to_vec()),
            }
        }
        transaction.commit().map(|()| found)
    }

    /// Unless the log is `complete`, the indexes may be older or newer than the records.
    pub(super) fn keep_sound_conversations(&self, complete: bool, repaired: &mut Repaired) -> Result<(), Error> {
        let mut all = self.conversations_in(b"r", |place| place.get(1..place.len().saturating_sub(8)))?;
        all.extend(self.conversations_in(b"o", |place| place.rsplit(|byte| *byte == b'/').next())?);
        all.extend(self.conversations_in(b"kc", |place| place.get(1..))?);
        let mut listed_at = BTreeMap::new();
        for listed in self.listing(0, None).filter(|listed| !matches!(listed, Err(Error::Damaged(_)))) {
            let listed = listed?;
            listed_at.entry(listed.conversation).or_insert(listed.marks.active_at);
        }
        all.extend(listed_at.keys().cloned());
        self.delete_all(b"l", |_, _| true)?;
        self.delete_all(b"o", |_, _| true)?;
        let sound = |place: &[u8], value: &[u8]| {
            conversation_in(&place[1..]).is_ok_and(|id| all.contains(&id)) && decode::<Unfinished>(value).is_ok()
        };
        self.delete_all(b"u", |place, value| !sound(place, value))?;

        let (mut transaction, mut opened) = (self.begin(), BTreeMap::<String, Vec<Placed>>::new());
        let mut standings = super::standings::Standings::default();
        for (count, id) in (1..).zip(all) {
            let (state, cut) = self.readable_part(&id)?;
            let Some((opened_at, state)) = state else {
                transaction.delete(keys::place(id.as_str()));
                transaction.set_unfinished(&id, Unfinished::default())?;
                repaired.lost_conversations.push(id);
                continue;
            };
            let marks = state.marks();
            let cut = cut || listed_at.get(&id).is_some_and(|at| *at > marks.active_at);
            let waits = state.is_busy() || marks.approvals || (marks.handoff != Handoff::Agent && !marks.closed);
            if cut || (waits && !complete) {
                transaction.set_unfinished(&id, Unfinished { restored: true, ..Unfinished::default() })?;
            }
            repaired.cut_conversations.extend(cut.then(|| id.clone()));
            repaired.conversations += 1;
            standings.note(opened_at, &state);
            opened.entry(state.contact.clone()).or_default().push((opened_at, id.clone(), state.account.clone()));
            transaction.relist(&Listed { conversation: id, contact: state.contact, marks }, None)?;
            if count % STEP == 0 {
                transaction.commit()?;
            }
        }
        transaction.commit()?;
        self.delete_all(b"w", |_, value| {
            decode::<crate::Alert>(value).is_ok_and(|alert| {
                let id = &alert.conversation;
                repaired.lost_conversations.binary_search(id).or(repaired.cut_conversations.binary_search(id)).is_ok()
            })
        })?;
        standings.restore(self)?;
        self.relink_contacts(opened)?;
        self.keep_sound_files(repaired)
    }

    /// Deletes a conversation's records from the first that is missing or altered. Gives what is left, and
    /// whether anything was deleted.
    fn readable_part(&self, id: &ConversationId) -> Result<(Option<Opened>, bool), Error> {
        let (mut transaction, mut kept, mut cut, mut seq) = (self.begin(), Vec::new(), false, 1);
        let key = transaction.key(id.as_str())?;
        for entry in self.db.scan_prefix(records::prefix(id)) {
            let (place, value) = entry?;
            let outline = key.as_ref().map_or(Ok(None), |key| self.unpack::<Outline>(key, &place, &value))?;
            match outline.filter(|outline| outline.seq == seq) {
                Some(outline) => {
                    seq += outline.events.len() as u64;
                    kept.push(place);
                }
                None => {
                    cut = true;
                    transaction.delete(place.to_vec());
                }
            }
        }
        transaction.commit()?;
        let mut records = self.read(id)?.map(|(_, records)| records).unwrap_or_default();
        loop {
            let state = Conversation::fold(&records);
            // A turn can end only under the workspace version that it began with.
            let can_go_on = match state.as_ref().map(Conversation::pinned_version) {
                Some(Some(version)) => transaction.holds_version(version)?,
                Some(None) => true,
                None => records.is_empty(),
            };
            if can_go_on {
                transaction.commit()?;
                return Ok((records.first().map(|first| first.at).zip(state), cut));
            }
            cut = true;
            records.pop();
            kept.pop().into_iter().for_each(|place| transaction.delete(place.to_vec()));
        }
    }

    fn delete_all(&self, prefix: &[u8], unwanted: impl Fn(&[u8], &[u8]) -> bool) -> Result<(), Error> {
        let mut transaction = self.begin();
        for (count, entry) in (1..).zip(self.db.scan_prefix(prefix)) {
            let (place, value) = entry?;
            if unwanted(&place, &value) {
                transaction.delete(place.to_vec());
            }
            if count % (STEP * 8) == 0 {
                transaction.commit()?;
            }
        }
        transaction.commit()
    }

    /// An alias and its way back are written together, so either gives the other.
    fn relink_contacts(&self, opened: BTreeMap<String, Vec<Placed>>) -> Result<(), Error> {
        self.delete_all(b"a", |_, value| decode::<String>(value).is_err())?;
        self.delete_all(b"c", |_, value| decode::<Contact>(value).is_err())?;
        let mut transaction = self.begin();
        for entry in self.db.scan_prefix(b"a") {
            let (alias, contact) = entry?;
            put_if_absent(
                &mut transaction,
                [b"b", decode::<String>(&contact)?.as_bytes(), &alias].concat(),
                Vec::new(),
            )?;
        }
        for entry in self.db.scan_prefix(b"c") {
            let (place, value) = entry?;
            let (contact, entry) = (String::from_utf8_lossy(&place[1..]), decode::<Contact>(&value)?);
            let is_kept = |id| opened.get(&*contact).is_some_and(|kept| kept.iter().any(|(_, kept, _)| kept == id));
            if !entry.current().all(is_kept) {
                let stored: Standing = transaction.value(Table::Standings, &contact)?.unwrap_or_default();
                transaction.insert(Table::Standings, &contact, &Standing { lost: true, ..stored })?;
            }
        }
        for (contact, mut conversations) in opened {
            let prefix = [b"b", contact.as_bytes()].concat();
            for way_back in self.db.scan_prefix(&prefix).keys() {
                let alias = way_back?[prefix.len()..].to_vec();
                if alias.starts_with(b"a") {
                    put_if_absent(&mut transaction, alias, encode(&contact)?)?;
                }
            }
            let known = transaction.contact(&contact)?;
            let is_kept = |id: &ConversationId| conversations.iter().any(|(_, kept, _)| kept == id);
            let known = known.filter(|known| known.current().all(is_kept)).map(|known| known.latest);
            conversations.sort_by_key(|(at, id, _)| std::cmp::Reverse((*at, Some(id) == known.as_ref())));
            let mut accounts = BTreeSet::new();
            let current = conversations.iter().filter(|(.., account)| accounts.insert(account));
            let mut current = current.map(|(_, id, _)| id.clone());
            if let Some(latest) = current.next().filter(|latest| Some(latest) != known.as_ref()) {
                let previous = conversations.get(1).map(|(_, id, _)| id.clone());
                let entry = Contact { previous, others: current.collect(), ..Contact::new(latest) };
                transaction.set_contact(&contact, &entry)?;
            }
        }
        transaction.commit()
    }

    fn keep_sound_files(&self, repaired: &mut Repaired) -> Result<(), Error> {
        let mut transaction = self.begin();
        for place in self.db.scan_prefix(media::INDEX).keys() {
            let place = place?;
            match self.resolve_media(&place) {
                Ok(Some(_)) => continue,
                // With its conversation.
                Ok(None) => {}
                Err(Error::Broken(_)) => {
                    repaired
                        .lost_files
                        .push(format!("media/{}", String::from_utf8_lossy(&place[media::INDEX.len()..])));
                }
                Err(error) => return Err(error),
            }
            transaction.delete(place.to_vec());
        }
        transaction.commit()
    }
}

fn put_if_absent(transaction: &mut Transaction<'_>, place: Vec<u8>, value: Vec<u8>) -> Result<(), Error> {
    if transaction.get(&place)?.is_none() {
        transaction.put(place, value);
    }
    Ok(())
}

impl Transaction<'_> {
    fn holds_version(&self, version: &str) -> Result<bool, Error> {
        let has = |table, name: &str| Ok::<_, Error>(!self.names(table, name)?.is_empty());
        match self.value::<BTreeMap<String, String>>(Table::VersionLists, version) {
            Ok(Some(digests)) => {
                digests.values().try_fold(true, |whole, digest| Ok(whole && has(Table::Files, digest)?))
            }
            _ => has(Table::Versions, version),
        }
    }
}

/// A stored value's place, for an operator.
fn describe(place: &[u8]) -> String {
    let tables = [
        (Table::Versions, "workspace version"),
        (Table::VersionLists, "workspace version"),
        (Table::Files, "workspace file"),
        (Table::Standings, "opt-out or held writes of contact"),
        (Table::Secrets, "secret"),
        (Table::Engine, "engine's"),
        (Table::Tokens, "visitor's token"),
        (Table::Outreach, "outreach"),
        (Table::Console, "staff data"),
        (Table::Releases, "release data"),
        (Table::Flags, "flag"),
        (Table::Facts, "remembered fact"),
    ];
    let table = tables.into_iter().find(|(table, _)| place.get(1) == Some(&(*table as u8)));
    format!("{} {}", table.map_or("stored value", |(_, name)| name), place.get(2..).unwrap_or_default().escape_ascii())
}
