//! The master key, and replacing it. It seals keys and stored values but no record, so a rotation leaves the log alone.

use std::ops::Bound;
use std::sync::PoisonError;

use prusik_identity::SealingKey;

use crate::change::Staged;
use crate::erase::Deletion;
use crate::format::{INLINE, SEALED, SET_ASIDE};
use crate::{Change, Error, Store, decode, encode, files, keys};

/// Opens only with the master key. Its content is the hashing key, or nothing if that is derived from the key.
pub(crate) const CHECK: &[u8] = b"mmaster";
const RESEALED_AT_ONCE_MAX: usize = 2048;

/// The key that seals, and during a rotation the former ones, which still open.
#[derive(Debug, Clone)]
pub struct MasterKey {
    current: SealingKey,
    former: Vec<SealingKey>,
}

impl From<SealingKey> for MasterKey {
    fn from(current: SealingKey) -> Self {
        Self { current, former: Vec::new() }
    }
}

pub(crate) trait Opens {
    fn open(&self, context: &[u8], sealed: &[u8]) -> Option<Vec<u8>>;
}

impl Opens for SealingKey {
    fn open(&self, context: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        SealingKey::open(self, context, sealed)
    }
}

impl Opens for MasterKey {
    fn open(&self, context: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        self.all().find_map(|key| key.open(context, sealed))
    }
}

/// Until the first rotation, this is what indexes are hashed with. It is stored from then on, and never changes.
pub(crate) fn first_hashing_key(master: &SealingKey) -> SealingKey {
    SealingKey::derive(master.expose(), "fingerprint")
}

impl MasterKey {
    /// Keys in base64 with commas between, the one that seals first.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut keys = text.split(',').map(SealingKey::from_base64);
        let current = keys.next().ok_or("there is no key")??;
        Ok(Self { current, former: keys.collect::<Result<_, _>>()? })
    }

    pub fn to_text(&self) -> String {
        Vec::from_iter(self.all().map(SealingKey::to_base64)).join(",")
    }

    /// A new key in front of these.
    pub fn renewed(&self) -> Self {
        Self { current: SealingKey::generate(), former: self.all().cloned().collect() }
    }

    pub fn current(&self) -> &SealingKey {
        &self.current
    }

    pub fn is_rotating(&self) -> bool {
        !self.former.is_empty()
    }

    /// Tells the current key from others, and gives nothing of it away.
    pub fn id(&self) -> String {
        SealingKey::derive(self.current.expose(), "key id").to_base64()
    }

    /// The secrets that open queued inputs, the current one first. Every orchestrator derives the same.
    pub fn inputs_secrets(&self) -> Vec<[u8; 32]> {
        self.all().map(|key| *SealingKey::derive(key.expose(), "inputs").expose()).collect()
    }

    fn all(&self) -> impl Iterator<Item = &SealingKey> {
        [&self.current].into_iter().chain(&self.former)
    }

    /// The hashing key of a store that has sealed this and has never been rotated.
    pub fn hashing_key_behind(&self, context: &[u8], sealed: &[u8]) -> Option<SealingKey> {
        self.all().find(|key| key.open(context, sealed).is_some()).map(first_hashing_key)
    }

    /// The same under the current key, if a former one has sealed it.
    pub fn reseal(&self, context: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        self.former.iter().find_map(|key| key.open(context, sealed)).map(|plain| self.current.seal(context, &plain))
    }

    /// Says whether it needed a former key.
    pub(crate) fn reseal_change(&self, change: &mut Change) -> bool {
        let (resealed, bytes) = match change {
            Change::Key(name, sealed) => (self.reseal(name.as_bytes(), sealed), sealed),
            Change::Put(place, value) if place.starts_with(b"s") => {
                let resealed = value.strip_prefix(&[SEALED, INLINE]).and_then(|sealed| self.reseal(place, sealed));
                (resealed.map(|sealed| [&[SEALED, INLINE], &sealed[..]].concat()), value)
            }
            _ => return false,
        };
        resealed.map(|resealed| *bytes = resealed.into()).is_some()
    }
}

impl Store {
    pub fn master(&self) -> &MasterKey {
        &self.master
    }

    /// Something that only this store's master key opens.
    pub fn seal(&self, purpose: &str, plain: &[u8]) -> Vec<u8> {
        self.master.current.seal(purpose.as_bytes(), plain)
    }

    pub fn unseal(&self, purpose: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        self.master.open(purpose.as_bytes(), sealed)
    }

    pub fn hashing_key(&self) -> SealingKey {
        self.hashing.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// For a folder that is about to be filled from a backup or a journal, which may be older than its master key.
    pub fn adopt_hashing_key(&self, key: SealingKey) -> Result<(), Error> {
        if key.expose() == self.hashing_key().expose() {
            return Ok(());
        }
        *self.hashing.write().unwrap_or_else(PoisonError::into_inner) = key;
        self.write_check()
    }

    pub(crate) fn new_check(&self) -> Vec<u8> {
        self.master.current.seal(CHECK, self.hashing_key().expose())
    }

    fn write_check(&self) -> Result<(), Error> {
        let mut staged = Staged::default();
        staged.put(CHECK.into(), self.new_check());
        self.write(&mut self.writer(), staged)
    }

    /// Takes the hashing key from the check, and says whether there is one.
    pub(crate) fn read_check(&self) -> Result<bool, Error> {
        let Some(check) = self.db.get(CHECK)? else { return Ok(false) };
        let stored = self.master.open(CHECK, &check).and_then(|key| key.try_into().ok()).map(SealingKey::from_bytes);
        let key = stored.or_else(|| self.master.hashing_key_behind(CHECK, &check)).ok_or(Error::WrongMasterKey)?;
        *self.hashing.write().unwrap_or_else(PoisonError::into_inner) = key;
        Ok(true)
    }

    /// Brings all that a former key has sealed under the current one. The check comes last, so the current key opens
    /// the folder by itself only once this has ended.
    pub(crate) fn reseal_all(&self) -> Result<(), Error> {
        if !self.master.is_rotating() {
            return Ok(());
        }
        for kind in [b'k', b's'] {
            let mut after = vec![kind];
            while let Some(last) = self.reseal_some(after, kind)? {
                after = last;
            }
        }
        // It holds copies of keys.
        files::remove_folder(&self.folder.join(SET_ASIDE))?;
        self.write_check()
    }

    /// Gives the last place that it read.
    fn reseal_some(&self, after: Vec<u8>, kind: u8) -> Result<Option<Vec<u8>>, Error> {
        let (mut writer, mut staged, mut last) = (self.writer(), Staged::default(), None);
        let places = (Bound::Excluded(after), Bound::Excluded(vec![kind + 1]));
        for entry in self.db.range(places).take(RESEALED_AT_ONCE_MAX) {
            let (place, value) = entry?;
            last = Some(place.to_vec());
            let Some(mut change) = self.resolve(&place, &value)? else { continue };
            if !self.master.reseal_change(&mut change) {
                continue;
            }
            if let Change::Key(name, sealed) = change {
                staged.put(keys::place(&name), encode(&self.keys.append(&sealed)?)?);
                Deletion::Key(name, decode(&value)?).stage(&mut staged)?;
            } else {
                staged.0.append(&mut self.stage(&[change], true)?.0);
            }
        }
        if !staged.0.is_empty() {
            self.write(&mut writer, staged)?;
            self.finish_deletions(&mut writer)?;
        }
        Ok(last)
    }
}
