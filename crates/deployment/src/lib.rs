//! What is stored once for all partitions, and kept ready in memory: the workspace versions, the tools' secrets and the
//! key that signs tool calls.

mod embeddings;
mod library;
mod mend;
mod pointers;
mod secrets;
mod signing;
mod vectors;
mod version;
mod versions;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use library::Searched;
pub use mend::mend_versions;
pub use pointers::{Pointers, history};
use prusik_messages::Fault;
use prusik_model::Embedder;
use prusik_store::Store;
use secrecy::SecretString;
pub use secrets::{Secrets, StoreSecret};
pub use signing::{ReplaceSigningKey, SigningKeys, make_first_signing_key};
pub use version::Version;
pub use versions::{Folder, Versions};

pub struct Deployment {
    pub versions: Versions,
    pub secrets: Secrets,
    pub signing_keys: SigningKeys,
}

impl Deployment {
    /// `environment` holds the secrets from `PRUSIK_SECRET_*`.
    pub fn load(
        store: &Arc<Store>,
        folder: Option<Folder>,
        environment: BTreeMap<String, SecretString>,
        embedder: Option<Embedder>,
    ) -> Result<Self, Fault> {
        Ok(Self {
            versions: Versions::load(
                store.clone(),
                folder,
                embedder.map(|it| embeddings::Embeddings::new(it, store.clone())),
            )?,
            secrets: Secrets::load(store.clone(), environment)?,
            signing_keys: SigningKeys::load(store.clone())?,
        })
    }

    /// After another orchestrator may have changed them.
    pub fn reload(&self) -> Result<(), Fault> {
        self.versions.reload()?;
        self.signing_keys.reload()?;
        Ok(self.secrets.reload()?)
    }
}
