//! The master key.

use prusik_identity::SealingKey;

use crate::Change;
use crate::format::{INLINE, SEALED};

/// Opens only with the master key. Its content is the hashing key, or nothing if that is derived from the key.
pub(crate) const CHECK: &[u8] = b"mmaster";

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
