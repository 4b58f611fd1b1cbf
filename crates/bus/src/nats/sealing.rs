//! Inputs are sealed while they wait, in NaCl's sealed box. An adapter has only the public key, so it cannot open them.
//!
//! That key rests in a stream of its own, so that an adapter can start and queue inputs while no orchestrator runs.

use std::sync::{OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use async_nats::RequestErrorKind;
use bytes::Bytes;
use crypto_box::aead::OsRng;
use crypto_box::{PublicKey, SecretKey};

use super::streams::{Kept, patiently, refusal, timely};
use super::{Nats, transport};
use crate::Error;

/// An adapter that outlives its deployment notices the next one's key within this time.
const KEY_KEPT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Keys {
    /// Only an orchestrator has them.
    secrets: OnceLock<Vec<SecretKey>>,
    public: RwLock<Option<(PublicKey, Instant)>>,
}

impl Nats {
    pub async fn open_inputs_with(&self, secrets: &[[u8; 32]]) -> Result<(), Error> {
        let secrets = self.keys.secrets.get_or_init(|| secrets.iter().copied().map(SecretKey::from).collect());
        let Some(public) = secrets.first().map(SecretKey::public_key) else { return Ok(()) };
        self.stream_at_start(Kept::Key).await?;
        patiently(|| async {
            // It is read first, so that an orchestrator can start while JetStream is full.
            if self.published_key().await?.as_ref() != Some(&public) {
                let key = Bytes::copy_from_slice(public.as_bytes());
                let publishing = async { self.jetstream.publish(self.key_subject(), key).await?.await };
                timely(publishing).await?.map_err(|error| refusal("key", error))?;
            }
            Ok(())
        })
        .await
    }

    fn key_subject(&self) -> String {
        self.subject("key.orchestrator")
    }

    /// Asks for the one subject, since an adapter may use no other part of JetStream's API.
    async fn published_key(&self) -> Result<Option<PublicKey>, Error> {
        let subject = format!("$JS.API.DIRECT.GET.{}.{}", self.stream_name(Kept::Key), self.key_subject());
        match timely(self.client.request(subject, Bytes::new())).await? {
            Ok(reply) => Ok(PublicKey::from_slice(&reply.payload).ok()),
            Err(error) if error.kind() == RequestErrorKind::NoResponders => Ok(None),
            Err(error) => Err(transport(error)),
        }
    }

    pub(super) async fn public_key(&self) -> Result<PublicKey, Error> {
        let known = self.keys.public.read().unwrap_or_else(PoisonError::into_inner).clone();
        let key = match known {
            Some((key, at)) if at.elapsed() < KEY_KEPT => return Ok(key),
            // The stream's nodes may be electing a leader.
            Some((key, _)) => self.published_key().await.ok().flatten().unwrap_or(key),
            None => self.published_key().await?.ok_or_else(|| {
                Error::Transport("NATS has no key to seal inputs to. Start an orchestrator of this release".into())
            })?,
        };
        *self.keys.public.write().unwrap_or_else(PoisonError::into_inner) = Some((key.clone(), Instant::now()));
        Ok(key)
    }

    pub(super) fn unseal(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        self.keys.secrets.get()?.iter().find_map(|secret| secret.unseal(sealed).ok())
    }
}

pub(super) fn seal(key: &PublicKey, plain: &[u8]) -> Result<Bytes, Error> {
    let failed = |_| Error::Transport("an input cannot be sealed. Check that getrandom is permitted".into());
    key.seal(&mut OsRng, plain).map(Bytes::from).map_err(failed)
}
