//! Requests and replies that exceed a NATS message, such as media, pass through the object store.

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
/// The reader deletes an object; this clears those whose reader died.
const OBJECT_AGE_MAX: Duration = Duration::from_secs(300);

impl Nats {
    pub(super) async fn pack(&self, body: Bytes) -> Result<(HeaderMap, Bytes), Error> {
        let mut headers = HeaderMap::new();
        if body.len() <= INLINE_BYTES_MAX {
            return Ok((headers, body));
        }
        let name = uuid::Uuid::new_v4().simple().to_string();
        self.objects().await?.put(name.as_str(), &mut &body[..]).await.map_err(transport)?;
        headers.insert(OBJECT, name);
        Ok((headers, Bytes::new()))
    }

    pub(super) async fn unpack(&self, message: Message) -> Result<Bytes, Error> {
        let Some(name) = message.headers.as_ref().and_then(|headers| headers.get(OBJECT)) else {
            return Ok(message.payload);
        };
        let (objects, mut body) = (self.objects().await?, Vec::new());
        objects.get(name.as_str()).await.map_err(transport)?.read_to_end(&mut body).await.map_err(transport)?;
        objects.delete(name.as_str()).await.map_err(transport)?;
        Ok(body.into())
    }

    async fn objects(&self) -> Result<&ObjectStore, Error> {
        let config = || Config {
            bucket: format!("prusik-{}-large", self.slug),
            max_age: OBJECT_AGE_MAX,
            num_replicas: self.replicas,
            ..Config::default()
        };
        self.large.get_or_try_init(|| self.jetstream.create_object_store(config())).await.map_err(transport)
    }
}
