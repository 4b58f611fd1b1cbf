//! The object store, for snapshots and for journal entries that exceed a NATS message.
//!
//! It is read by asking the stream's leader. The client's own readers would each leave a consumer behind.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::object_store::{Config, InfoErrorKind, ObjectStore};
use async_nats::jetstream::stream::Stream;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE;
use bytes::Bytes;
use futures::TryStreamExt;
use prusik_conversation::Millis;

use super::streams::{found, millis, patiently, timely};
use super::{Nats, transport};
use crate::{Error, now};

/// For one object, of which the largest hold a visitor's file or a workspace version.
const TRANSFER_MAX: Duration = Duration::from_secs(60);
/// An upload that has no name after this long was cut off.
const ABANDONED_AFTER_MS: Millis = 10 * 60 * 1000;

#[derive(Clone)]
pub struct Objects {
    nats: Arc<Nats>,
    store: ObjectStore,
    stream: Stream,
}

impl Objects {
    pub(super) async fn open(nats: &Arc<Nats>) -> Result<Self, Error> {
        let config = Config { bucket: nats.bucket_name(), num_replicas: nats.replicas(), ..Config::default() };
        let opening = || async {
            let store = match timely(nats.jetstream.get_object_store(&config.bucket)).await? {
                Ok(store) => store,
                Err(_) => nats.jetstream.create_object_store(config.clone()).await.map_err(transport)?,
            };
            let stream =
                timely(nats.jetstream.get_stream(format!("OBJ_{}", config.bucket))).await?.map_err(transport)?;
            Ok(Self { nats: nats.clone(), store, stream })
        };
        patiently(opening).await
    }

    pub async fn put(&self, name: &str, body: &[u8]) -> Result<(), Error> {
        self.nats.require_connection()?;
        let mut reader = body;
        tokio::time::timeout(TRANSFER_MAX, self.store.put(name, &mut reader))
            .await
            .map_err(transport)?
            .map(drop)
            .map_err(transport)
    }

    pub async fn get(&self, name: &str) -> Result<Bytes, Error> {
        let info = timely(self.store.info(name)).await?.map_err(transport)?;
        let (chunks, mut body, mut from) = (self.subject("C", &info.nuid), Vec::new(), 1);
        while body.len() < info.size {
            let chunk = found(self.stream.get_first_raw_message_by_subject(&chunks, from)).await?;
            let chunk = chunk.ok_or_else(|| transport("an object was removed while it was read"))?;
            body.extend_from_slice(&chunk.payload);
            from = chunk.sequence + 1;
        }
        Ok(body.into())
    }

    pub async fn bytes(&self) -> Result<u64, Error> {
        Ok(timely(self.stream.get_info()).await?.map_err(transport)?.state.bytes)
    }

    /// Also removes what interrupted uploads have left. It purges, since a deletion leaves a marker and needs room.
    pub async fn remove_where(&self, is_unwanted: impl Fn(&str) -> bool) -> Result<(), Error> {
        let (uploads, names) = (self.list("C").await?, self.list("M").await?);
        let (has_strays, mut named) = (uploads.len() != names.len(), HashSet::new());
        for encoded in names {
            let name = String::from_utf8(BASE64_URL_SAFE.decode(&encoded).unwrap_or_default()).unwrap_or_default();
            if !has_strays && !is_unwanted(&name) {
                continue;
            }
            let upload = match timely(self.store.info(&name)).await? {
                Ok(info) => info.nuid,
                // Another orchestrator has just removed it.
                Err(error) if error.kind() == InfoErrorKind::NotFound => continue,
                Err(error) => return Err(transport(error)),
            };
            if is_unwanted(&name) {
                self.purge("C", &upload).await?;
                self.purge("M", &encoded).await?;
            }
            named.insert(upload);
        }
        for upload in uploads.iter().filter(|upload| has_strays && !named.contains(*upload)) {
            let last = found(self.stream.get_last_raw_message_by_subject(&self.subject("C", upload))).await?;
            if last.is_some_and(|last| now() - millis(last.time.into()) > ABANDONED_AFTER_MS) {
                self.purge("C", upload).await?;
            }
        }
        Ok(())
    }

    /// `kind` is `C` for an upload's chunks, and `M` for what is known of an object.
    fn subject(&self, kind: &str, name: &str) -> String {
        format!("$O.{}.{kind}.{name}", self.nats.bucket_name())
    }

    async fn list(&self, kind: &str) -> Result<Vec<String>, Error> {
        let prefix = self.subject(kind, "");
        let subjects = self.stream.info_with_subjects(format!("{prefix}>")).await.map_err(transport)?;
        subjects.map_ok(|(subject, _)| subject.replacen(&prefix, "", 1)).try_collect().await.map_err(transport)
    }

    async fn purge(&self, kind: &str, name: &str) -> Result<(), Error> {
        self.stream.purge().filter(self.subject(kind, name)).await.map(drop).map_err(transport)
    }
}
