//! Replacing the master key. It seals keys and stored values but no record, so a rotation leaves the log alone.

use std::ops::Bound;
use std::sync::PoisonError;

use prusik_identity::SealingKey;

use crate::change::Staged;
use crate::erase::Deletion;
use crate::format::SET_ASIDE;
use crate::master::{CHECK, Opens};
use crate::{Change, Error, MasterKey, Store, decode, encode, files, keys};

const RESEALED_AT_ONCE_MAX: usize = 2048;

impl Store {
    pub fn master(&self) -> &MasterKey {
        &self.master
    }

    /// Something that only this store's master key opens.
    pub fn seal(&self, purpose: &str, plain: &[u8]) -> Vec<u8> {
        self.master.current().seal(purpose.as_bytes(), plain)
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
        self.master.current().seal(CHECK, self.hashing_key().expose())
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
                staged.0.append(&mut self.stage(&[change])?.0);
            }
        }
        if !staged.0.is_empty() {
            self.write(&mut writer, staged)?;
            self.finish_deletions(&mut writer)?;
        }
        Ok(last)
    }
}
