//! A request or reply that exceeds a NATS message, such as a file.
//!
//! It is fetched from its sender in pieces. So nothing readable rests in NATS, and its roles need no access to
//! JetStream, whose consumers can deliver to any subject.

use std::time::Duration;

use async_nats::{HeaderMap, Message};
use bytes::Bytes;
use futures::StreamExt;

use super::{Nats, transport};
use crate::Error;

pub(super) const OBJECT: &str = "Prusik-Object";
/// Under the server's default limit of 1 MiB.
pub(super) const INLINE_BYTES_MAX: usize = 900 * 1024;
const PASSING_BYTES_MAX: usize = 1 << 30;
/// A body is dropped when its reader has asked for nothing this long.
const READER_SILENCE_MAX: Duration = Duration::from_secs(30);

impl Nats {
    pub(super) async fn pack(&self, body: Bytes) -> Result<(HeaderMap, Bytes), Error> {
        let mut headers = HeaderMap::new();
        if body.len() <= INLINE_BYTES_MAX {
            return Ok((headers, body));
        }
        headers.insert(OBJECT, self.offer(format!("{}.{}", self.user, uuid::Uuid::new_v4().simple()), body).await?);
        Ok((headers, Bytes::new()))
    }

    pub(super) async fn unpack(&self, message: Message) -> Result<Bytes, Error> {
        match message.headers.as_ref().and_then(|headers| headers.get(OBJECT)) {
            Some(name) => self.fetch(name.as_str()).await,
            None => Ok(message.payload),
        }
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
}
