//! Password hashing.

use std::sync::Arc;

use argon2::password_hash::SaltString;
use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;

use super::random_bytes;
use crate::error::{Error, Result};

/// Each takes 19 MiB and a core.
const HASHES_AT_ONCE_MAX: usize = 2;

pub(crate) struct Gate {
    hashing: Arc<Semaphore>,
}

impl Default for Gate {
    fn default() -> Self {
        Self { hashing: Arc::new(Semaphore::new(HASHES_AT_ONCE_MAX)) }
    }
}

impl Gate {
    pub(super) async fn hash(&self, password: String) -> Result<String> {
        let salt = SaltString::encode_b64(&random_bytes()?).map_err(Error::internal)?;
        let hashing = move || Argon2::default().hash_password(password.as_bytes(), &salt).map(|hash| hash.to_string());
        self.off_thread(hashing).await?.map_err(Error::internal)
    }

    /// Takes as long with no hash as with one, so that the time does not show which names exist.
    pub(super) async fn verify(&self, password: String, hash: Option<String>) -> Result<bool> {
        let Some(hash) = hash else { return self.hash(password).await.map(|_| false) };
        let matches = move || {
            PasswordHash::new(&hash)
                .and_then(|hash| Argon2::default().verify_password(password.as_bytes(), &hash))
                .is_ok()
        };
        self.off_thread(matches).await
    }

    async fn off_thread<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        // The work holds the permit, since it goes on when its caller hangs up.
        let permit = self.hashing.clone().acquire_owned().await.map_err(Error::internal)?;
        tokio::task::spawn_blocking(move || (work(), permit).0).await.map_err(Error::internal)
    }
}
