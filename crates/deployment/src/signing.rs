//! The key that signs tool calls, and the public keys that it has replaced.

use std::sync::{Arc, PoisonError, RwLock};

use prusik_conversation::Millis;
use prusik_identity::Signer;
use prusik_messages::{Fault, Rotated};
use prusik_store::{Edit, Error, Store, Table, Transaction};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const NAME: &str = "signing-key";
const RETIRED: &str = "retired-signing-keys";
/// A signature is valid for a minute. This leaves room for slow clocks, and soon ends the use of a key that has leaked.
const PUBLISHED_FOR_MS: Millis = 60 * 60 * 1000;
const RETIRED_MAX: usize = 16;

#[derive(Clone, Serialize, Deserialize)]
struct Retired {
    jwk: Value,
    until: Millis,
}

#[derive(Default)]
struct Loaded {
    /// A store that has never served has none.
    signer: Option<Arc<Signer>>,
    retired: Vec<Retired>,
}

pub struct SigningKeys {
    store: Arc<Store>,
    loaded: RwLock<Loaded>,
}

/// The key is made on the first start, and kept so that backends can cache it.
pub fn make_first_signing_key(store: &Store) -> Result<(), Fault> {
    let mut transaction = store.begin();
    if transaction.value::<Vec<u8>>(Table::Engine, NAME)?.is_none() {
        transaction.insert(Table::Engine, NAME, &Signer::generate_pkcs8().map_err(Fault::Failed)?)?;
        transaction.commit()?;
    }
    Ok(())
}

impl SigningKeys {
    pub(crate) fn load(store: Arc<Store>) -> Result<Self, Fault> {
        let keys = Self { store, loaded: RwLock::default() };
        keys.reload().map(|()| keys)
    }

    pub fn reload(&self) -> Result<(), Fault> {
        let (mut loaded, stored) = (self.loaded.write().unwrap_or_else(PoisonError::into_inner), self.store.begin());
        let pkcs8 = stored.value::<Vec<u8>>(Table::Engine, NAME)?;
        let signer = pkcs8.map(|pkcs8| Signer::from_pkcs8(&pkcs8).map(Arc::new)).transpose().map_err(Fault::Failed)?;
        *loaded = Loaded { signer, retired: stored.value(Table::Engine, RETIRED)?.unwrap_or_default() };
        Ok(())
    }

    pub fn signer(&self) -> Option<Arc<Signer>> {
        self.loaded.read().unwrap_or_else(PoisonError::into_inner).signer.clone()
    }

    /// The body of `/.well-known/jwks.json`, with the key in use first.
    pub fn jwks(&self, now: Millis) -> Value {
        let Loaded { signer, retired } = &*self.loaded.read().unwrap_or_else(PoisonError::into_inner);
        let retired = retired.iter().filter(|key| now < key.until).map(|key| &key.jwk);
        json!({"keys": Vec::from_iter(signer.iter().map(|signer| signer.jwk()).chain(retired))})
    }
}

pub struct ReplaceSigningKey {
    pkcs8: Vec<u8>,
    id: String,
    now: Millis,
}

impl ReplaceSigningKey {
    pub fn new(now: Millis) -> Result<Self, Fault> {
        let pkcs8 = Signer::generate_pkcs8().map_err(Fault::Failed)?;
        let id = Signer::from_pkcs8(&pkcs8).map_err(Fault::Failed)?.id().into();
        Ok(Self { pkcs8, id, now })
    }
}

impl Edit for ReplaceSigningKey {
    type Reply = Rotated;

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<Rotated, Error> {
        let (Self { pkcs8, id, now }, until) = (&self, self.now + PUBLISHED_FOR_MS);
        let old = transaction.value::<Vec<u8>>(Table::Engine, NAME)?.and_then(|old| Signer::from_pkcs8(&old).ok());
        let earlier: Vec<Retired> = transaction.value(Table::Engine, RETIRED)?.unwrap_or_default();
        let retired = old.iter().map(|old| Retired { jwk: old.jwk().clone(), until }).chain(earlier);
        let retired = Vec::from_iter(retired.filter(|key| *now < key.until).take(RETIRED_MAX));
        transaction.insert(Table::Engine, RETIRED, &retired)?;
        transaction.insert(Table::Engine, NAME, pkcs8)?;
        Ok(Rotated { kid: id.clone(), old_published_until: old.map(|_| until) })
    }
}

#[cfg(test)]
mod tests {
    use prusik_identity::SealingKey;

    use super::*;

    #[test]
    fn each_old_key_is_published_for_an_hour_after_it_was_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let store = Arc::new(Store::open(folder.path(), SealingKey::generate()).unwrap());
        make_first_signing_key(&store).unwrap();
        let keys = SigningKeys::load(store.clone()).unwrap();
        let first = keys.signer().unwrap().id().to_owned();
        let [second, third] = [0, 1000].map(|now| {
            let mut transaction = store.begin();
            let rotated = transaction.edit(ReplaceSigningKey::new(now).unwrap()).unwrap();
            transaction.commit().unwrap();
            rotated.kid
        });
        keys.reload().unwrap();

        let ids = |now| Vec::from_iter(keys.jwks(now)["keys"].as_array().unwrap().iter().map(|key| key["kid"].clone()));
        assert_eq!(keys.signer().unwrap().id(), third);
        assert_eq!(ids(PUBLISHED_FOR_MS - 1), [&*third, &second, &first]);
        assert_eq!(ids(PUBLISHED_FOR_MS), [&*third, &second]);
        assert_eq!(ids(PUBLISHED_FOR_MS + 1000), [third]);
    }
}
