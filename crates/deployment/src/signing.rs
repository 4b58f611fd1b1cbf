//! The key that signs tool calls.

use prusik_identity::Signer;
use prusik_messages::Fault;
use prusik_store::{Store, Table};

const NAME: &str = "signing-key";

/// The key is made on the first start, and kept so that backends can cache it.
pub fn signer(store: &Store) -> Result<Signer, Fault> {
    let mut transaction = store.begin();
    let pkcs8 = match transaction.value::<Vec<u8>>(Table::Engine, NAME)? {
        Some(pkcs8) => pkcs8,
        None => {
            let pkcs8 = Signer::generate_pkcs8().map_err(Fault::Failed)?;
            transaction.insert(Table::Engine, NAME, &pkcs8)?;
            transaction.commit()?;
            pkcs8
        }
    };
    Signer::from_pkcs8(&pkcs8).map_err(Fault::Failed)
}
