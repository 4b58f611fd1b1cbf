//! What exceeds a NATS message, such as media.
//!
//! A request or reply is fetched from its sender in pieces. It rests nowhere, and its roles need no access to
//! JetStream, whose consumers can deliver to any subject. A journal entry goes into the object store.

use std::time::Duration;

use async_nats::jetstream::object_store::{Config, ObjectStore};
use async_nats::{HeaderMap, Message};
use bytes::Bytes;
use futures::StreamExt;
use tokio::io::AsyncReadExt;

use super::{Nats, transport};
use crate::Error;

const OBJECT: &str = "Prusik-Object";
/// Under the server's default limit of 1 MiB.
const INLINE_BYTES_MAX: usize = 900 * 1024;
const PASSING_BYTES_MAX: usize = 1 << 30;
/// A body is dropped when its reader has asked for nothing this long.
const READER_SILENCE_MAX: Duration = Duration::from_secs(30);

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
        let name = match bucket {
            Bucket::Passing => self.offer(format!("{}.{name}", self.user), body).await?,
            Bucket::Lasting => self.objects().await?.put(name.as_str(), &mut &body[..]).await.map_err(transport)?.name,
        };
        headers.insert(OBJECT, name);
        Ok((headers, Bytes::new()))
    }

    pub(super) async fn unpack(&self, bucket: Bucket, message: Message) -> Result<Bytes, Error> {
        let Some(name) = message.headers.as_ref().and_then(|headers| headers.get(OBJECT)) else {
            return Ok(message.payload);
        };
        if bucket == Bucket::Passing {
            return self.fetch(name.as_str()).await;
        }
        let (objects, mut body) = (self.objects().await?, Vec::new());
        objects.get(name.as_str()).await.map_err(transport)?.read_to_end(&mut body).await.map_err(transport)?;
        Ok(body.into())
    }

    /// Answers each offset with the piece that starts there. A piece that is not full is the last.
    async fn offer(&self, name: String, body: Bytes) -> Result<String, Error> {
        let mut requests = self.client.subscribe(self.subject(&format!("large.{name}"))).await.map_err(transport)?;
        let (client, busy) = (self.client.clone(), self.busy.clone());
        tokio::spawn(async move {
            let _busy = busy;
            while let Ok(Some(request)) = tokio::time::timeout(READER_SILENCE_MAX, requests.next()).await {
                let offset = request.payload[..].try_into().map(u32::from_be_bytes);
                let (Ok(offset), Some(inbox)) = (offset, Self::inbox(&request)) else { continue };
                let rest = body.slice(body.len().min(offset as usize)..);
                let piece = rest.slice(..rest.len().min(INLINE_BYTES_MAX));
                if client.publish(inbox, piece).await.is_err() || rest.len() < INLINE_BYTES_MAX {
                    return;
                }
            }
        });
        Ok(name)
    }

    async fn fetch(&self, name: &str) -> Result<Bytes, Error> {
        if !name.chars().all(|c| c == '.' || super::fits_a_subject(c)) {
            return Err(transport("a large message has a name that is no subject"));
        }
        let mut body = Vec::new();
        while body.len() <= PASSING_BYTES_MAX {
            let offset = Bytes::copy_from_slice(&(body.len() as u32).to_be_bytes());
            let piece = self.client.request(self.subject(&format!("large.{name}")), offset).await.map_err(transport)?;
            body.extend_from_slice(&piece.payload);
            if piece.payload.len() < INLINE_BYTES_MAX {
                return Ok(body.into());
            }
        }
        Err(Error::Transport("a message between services is over 1 GiB. Ask for less at once".into()))
    }

    async fn objects(&self) -> Result<&ObjectStore, Error> {
        let config = Config { bucket: self.bucket_name(), num_replicas: self.replicas(), ..Config::default() };
        let opening = || async {
            match self.jetstream.get_object_store(&config.bucket).await {
                Ok(objects) => Ok(objects),
                Err(_) => self.jetstream.create_object_store(config.clone()).await,
            }
        };
        self.lasting.get_or_try_init(opening).await.map_err(transport)
    }
}
