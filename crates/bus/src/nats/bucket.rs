//! Key-value buckets.

use std::sync::Arc;

use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::stream::Stream;
use async_nats::{HeaderMap, header};
use bytes::Bytes;
use prusik_conversation::Millis;

use super::streams::{Kept, erase, erase_subject, found, millis, purge_before, refusal, timely};
use super::{Nats, transport};
use crate::Error;

#[derive(Clone)]
pub struct Bucket {
    nats: Arc<Nats>,
    stream: Stream,
    prefix: String,
}

pub struct Stored {
    pub revision: u64,
    /// By the server's clock.
    pub at: Millis,
    pub body: Bytes,
}

impl From<StreamMessage> for Stored {
    fn from(message: StreamMessage) -> Self {
        Self { revision: message.sequence, at: millis(message.time.into()), body: message.payload }
    }
}

impl Bucket {
    pub(super) async fn open(nats: &Arc<Nats>, kept: Kept) -> Result<Self, Error> {
        Ok(Self { stream: nats.stream_at_start(kept).await?, prefix: nats.bucket_prefix(kept), nats: nats.clone() })
    }

    fn subject(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub async fn get(&self, name: &str) -> Result<Option<Stored>, Error> {
        Ok(found(self.stream.get_last_raw_message_by_subject(&self.subject(name))).await?.map(Stored::from))
    }

    /// The least recently written first. It takes a request for each, so the bucket should be small.
    pub async fn all(&self) -> Result<Vec<Stored>, Error> {
        let (subjects, mut all) = (self.subject(">"), Vec::<Stored>::new());
        loop {
            let from = all.last().map_or(1, |last| last.revision + 1);
            let Some(next) = found(self.stream.get_first_raw_message_by_subject(&subjects, from)).await? else {
                return Ok(all);
            };
            all.push(next.into());
        }
    }

    /// With a `revision`, only if that is still the value's, and 0 stands for no value. Says whether it was written.
    pub async fn put(&self, name: &str, revision: Option<u64>, body: Bytes) -> Result<bool, Error> {
        self.nats.require_connection()?;
        let mut headers = HeaderMap::new();
        if let Some(revision) = revision {
            headers.insert(header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, revision.to_string());
        }
        let publishing =
            async { self.nats.jetstream.publish_with_headers(self.subject(name), headers, body).await?.await };
        match timely(publishing).await? {
            Ok(_) => Ok(true),
            Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => Ok(false),
            Err(error) => Err(refusal("journal", error)),
        }
    }

    /// The server overwrites the value on disk.
    pub async fn erase(&self, name: &str) -> Result<(), Error> {
        erase_subject(&self.stream, &self.subject(name)).await
    }

    pub(super) async fn erase_blank(&self, name: &str) -> Result<(), Error> {
        match self.get(name).await? {
            Some(stored) if stored.body.is_empty() => erase(&self.stream, stored.revision).await,
            _ => Ok(()),
        }
    }

    pub async fn clear(&self) -> Result<(), Error> {
        let last = timely(self.stream.get_info()).await?.map_err(transport)?.state.last_sequence;
        purge_before(&self.stream, last + 1).await
    }
}
