//! The journal: the stream that is the truth when orchestrators share a workspace.
//!
//! A commit is one message on its partition's subject, accepted only if it names the one before it. That is the
//! fence: once a new owner has appended, the former one cannot. Keys travel as messages of their own, since a
//! message can be erased and a commit cannot be edited.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::consumer::{DeliverPolicy, pull};
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::stream::{LastRawMessageErrorKind, RawMessageErrorKind, Stream};
use async_nats::{HeaderMap, header};
use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;

use super::large::Bucket;
use super::streams::{Kept, patiently, refusal, timely};
use super::{Nats, transport};
use crate::Error;

/// Tells an append whose answer was lost from another's.
const APPEND_ID: &str = "Prusik-Append";

#[derive(Clone)]
pub struct Journal {
    nats: Arc<Nats>,
    stream: Stream,
}

#[derive(Debug, PartialEq)]
pub enum Appended {
    At(u64),
    /// Another has appended since.
    Fenced,
}

#[derive(Debug)]
pub struct JournalEntry {
    pub seq: u64,
    pub partition: u8,
    /// Present when the body is a key and not a commit.
    pub key: Option<String>,
    pub body: Bytes,
}

impl Journal {
    pub(crate) async fn open(nats: Arc<Nats>) -> Result<Self, Error> {
        Ok(Self { stream: nats.stream_at_start(Kept::Journal).await?, nats })
    }

    /// Changes the streams that have another number of replicas than the setting, or says why it cannot.
    pub async fn apply_replicas(&self) -> Result<(), Error> {
        self.nats.apply_replicas().await
    }

    /// Reports the size of the streams as a metric. It never returns.
    pub async fn measure(self) {
        self.nats.measure().await;
    }

    fn subject(&self, partition: u8) -> String {
        self.nats.subject(&format!("journal.orchestrator.{partition}"))
    }

    pub async fn last_seq(&self) -> Result<u64, Error> {
        Ok(timely(self.stream.get_info()).await?.map_err(transport)?.state.last_sequence)
    }

    pub async fn first(&self) -> Result<Option<Bytes>, Error> {
        // A stream that another orchestrator has just created has no leader yet.
        patiently(|| async {
            match timely(self.stream.get_raw_message(1)).await? {
                Ok(message) => Ok(Some(message.payload)),
                Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
                Err(error) => Err(transport(error)),
            }
        })
        .await
    }

    async fn last_on(&self, subject: &str) -> Result<Option<StreamMessage>, Error> {
        match timely(self.stream.get_last_raw_message_by_subject(subject)).await? {
            Ok(message) => Ok(Some(message)),
            Err(error) => match error.kind() {
                LastRawMessageErrorKind::NoMessageFound => Ok(None),
                LastRawMessageErrorKind::JetStream(cause) if cause.error_code() == ErrorCode::NO_MESSAGE_FOUND => {
                    Ok(None)
                }
                _ => Err(transport(error)),
            },
        }
    }

    async fn publish(&self, subject: String, headers: HeaderMap, body: Bytes) -> Result<u64, Error> {
        self.nats.require_connection()?;
        let publishing = async { self.nats.jetstream.publish_with_headers(subject, headers, body).await?.await };
        Ok(timely(publishing).await?.map_err(|error| refusal("journal", error))?.sequence)
    }

    /// `after` is the partition's last entry, or 0. After an `Err` it is unknown whether the entry is there.
    pub async fn append(&self, partition: u8, after: u64, body: Bytes) -> Result<Appended, Error> {
        let (subject, id) = (self.subject(partition), uuid::Uuid::new_v4().simple().to_string());
        let (mut headers, body) = self.nats.pack(Bucket::Lasting, body).await?;
        headers.insert(header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, after.to_string());
        headers.insert(APPEND_ID, id.as_str());
        patiently(|| async {
            let error = match self.publish(subject.clone(), headers.clone(), body.clone()).await {
                Ok(seq) => return Ok(Appended::At(seq)),
                Err(error) => error,
            };
            self.nats.require_connection()?;
            match self.last_on(&subject).await? {
                Some(tail) if tail.headers.get(APPEND_ID).is_some_and(|theirs| theirs.as_str() == id) => {
                    Ok(Appended::At(tail.sequence))
                }
                Some(tail) if tail.sequence > after => Ok(Appended::Fenced),
                _ => Err(error),
            }
        })
        .await
    }

    /// Before the commit that needs it.
    pub async fn put_key(&self, partition: u8, name: &str, sealed: Bytes) -> Result<(), Error> {
        let subject = format!("{}.{name}", self.subject(partition));
        patiently(|| self.publish(subject.clone(), HeaderMap::new(), sealed.clone())).await.map(drop)
    }

    /// The server overwrites each copy of it.
    pub async fn destroy_key(&self, name: &str) -> Result<(), Error> {
        let subject = self.nats.subject(&format!("journal.orchestrator.*.{name}"));
        patiently(|| async {
            while let Some(copy) = self.last_on(&subject).await? {
                self.stream.delete_message(copy.sequence).await.map_err(transport)?;
            }
            Ok(())
        })
        .await
    }

    /// Every entry after `seq`, in order, without end. After an error, call it again.
    pub async fn follow(&self, seq: u64) -> Result<BoxStream<'static, Result<JournalEntry, Error>>, Error> {
        let config = pull::Config {
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: seq + 1 },
            ack_policy: async_nats::jetstream::consumer::AckPolicy::None,
            inactive_threshold: Duration::from_secs(30),
            memory_storage: true,
            num_replicas: 1,
            ..pull::Config::default()
        };
        let consumer = timely(self.stream.create_consumer(config)).await?.map_err(transport)?;
        let pulling = consumer.stream().max_messages_per_batch(512).heartbeat(Duration::from_secs(1));
        let nats = self.nats.clone();
        let entries = pulling.messages().await.map_err(transport)?.zip(futures::stream::iter(1..)).then(
            move |(message, expected)| {
                let nats = nats.clone();
                async move {
                    let message = message.map_err(transport)?;
                    let (seq, delivery) =
                        message.info().map(|info| (info.stream_sequence, info.consumer_sequence)).map_err(transport)?;
                    let mut tokens = message.subject.split('.').skip(4);
                    let partition = tokens.next().and_then(|token| token.parse().ok()).filter(|_| delivery == expected);
                    let (partition, key) = (
                        partition.ok_or_else(|| transport("a delivery went missing"))?,
                        tokens.next().map(String::from),
                    );
                    Ok(JournalEntry { seq, partition, key, body: nats.unpack(Bucket::Lasting, message.message).await? })
                }
            },
        );
        Ok(entries.boxed())
    }

    /// Orchestrators tell each other that they are alive. Each hears itself too.
    pub async fn announce(&self, body: Bytes) -> Result<(), Error> {
        self.nats.require_connection()?;
        self.nats.client.publish(self.nats.subject("lease.orchestrator"), body).await.map_err(transport)
    }

    pub async fn announcements(&self) -> Result<BoxStream<'static, Bytes>, Error> {
        let messages = self.nats.client.subscribe(self.nats.subject("lease.orchestrator")).await.map_err(transport)?;
        Ok(messages.map(|message| message.payload).boxed())
    }
}
