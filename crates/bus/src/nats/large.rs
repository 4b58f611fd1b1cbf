//! What exceeds a NATS message, such as media, passes through the object store.

use std::time::Duration;

use async_nats::jetstream::object_store::{Config, ObjectStore};
use async_nats::{HeaderMap, Message};
use bytes::Bytes;
use tokio::io::AsyncReadExt;

use super::{Nats, transport};
use crate::Error;

const OBJECT: &str = "Prusik-Object";
/// Under the server's default limit of 1 MiB.
const INLINE_BYTES_MAX: usize = 900 * 1024;
/// The reader deletes a passing object; this clears those whose reader died.
const PASSING_AGE_MAX: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bucket {
    /// Requests and replies.
    Passing,
    /// Journal entries.
    Lasting,
}

impl Nats {
    pub(super) async fn pack(&self, bucket: Bucket, body: Bytes) -> Result<(HeaderMap, Bytes), Error> {
        let mut headers = HeaderMap::new();
        if body.len() <= INLINE_BYTES_MAX {
            return Ok((headers, body));
        }
        let name = uuid::Uuid::new_v4().simple().to_string();
        self.objects(bucket).await?.put(name.as_str(), &mut &body[..]).await.map_err(transport)?;
        headers.insert(OBJECT, name);
        Ok((headers, Bytes::new()))
    }

    pub(super) async fn unpack(&self, bucket: Bucket, message: Message) -> Result<Bytes, Error> {
        let Some(name) = message.headers.as_ref().and_then(|headers| headers.get(OBJECT)) else {
            return Ok(message.payload);
        };
        let (objects, mut body) = (self.objects(bucket).await?, Vec::new());
        objects.get(name.as_str()).await.map_err(transport)?.read_to_end(&mut body).await.map_err(transport)?;
        if bucket == Bucket::Passing {
            objects.delete(name.as_str()).await.map_err(transport)?;
        }
        Ok(body.into())
    }

    async fn objects(&self, bucket: Bucket) -> Result<&ObjectStore, Error> {
        let (store, name, max_age) = match bucket {
            Bucket::Passing => (&self.passing, "large", PASSING_AGE_MAX),
            Bucket::Lasting => (&self.lasting, "kept", Duration::ZERO),
        };
        let config = || Config {
            bucket: format!("prusik-{}-{name}", self.slug),
            max_age,
            num_replicas: self.replicas,
            ..Config::default()
        };
        store.get_or_try_init(|| self.jetstream.create_object_store(config())).await.map_err(transport)
    }
}
