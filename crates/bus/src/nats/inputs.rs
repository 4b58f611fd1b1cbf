//! The durable queue of channel inputs: a stream from which an input is erased once it is committed.
//!
//! It is read by throwaway consumers that each start from the oldest input. A durable one would hand out newer
//! inputs while older ones wait to be redelivered, and replacing it can leave a cluster's copies without a quorum.

use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::consumer::{AckPolicy, pull};
use async_nats::jetstream::stream::{Config, DeleteMessageErrorKind, DiscardPolicy, Stream};
use futures::StreamExt;
use prusik_conversation::Envelope;
use prusik_telemetry::metrics::METRICS;

use super::journal::timely;
use super::{Nats, transport};
use crate::{Consumer, Error, Role, decode, encode};

const BATCH_MAX: usize = 256;
/// Past this backlog publishing fails, and webhooks get 503.
const QUEUED_MAX: i64 = 100_000;
/// The server drops a consumer that nobody has read for this long.
const CONSUMER_IDLE_MAX: Duration = Duration::from_secs(10);
/// How long a delivery that a cut connection swallowed can go unnoticed when no other follows it.
const QUIET_MAX: Duration = Duration::from_secs(3);
const RESTART_PAUSE: Duration = Duration::from_millis(300);
const WARNING_GAP: Duration = Duration::from_secs(30);

impl Nats {
    pub(super) async fn input_stream(&self) -> Result<Stream, Error> {
        let config = Config {
            name: format!("prusik-{}-inputs", self.slug),
            subjects: vec![self.subject("input.>")],
            max_messages: QUEUED_MAX,
            discard: DiscardPolicy::New,
            num_replicas: self.replicas,
            ..Config::default()
        };
        self.jetstream.get_or_create_stream(config).await.map_err(|error| {
            Error::Transport(format!("JetStream is not available: {error}. Start the server with `nats-server -js`"))
        })
    }

    pub async fn publish(&self, inputs: impl Iterator<Item = (Role, u8, &Envelope)>) -> Result<(), Error> {
        self.require_connection()?;
        let mut acknowledgements = Vec::new();
        for (from, partition, envelope) in inputs {
            let body = encode(envelope)?;
            let publishing = self.jetstream.publish(self.subject(&format!("input.{from}.{partition}")), body);
            acknowledgements.push(publishing.await.map_err(transport)?);
        }
        for acknowledgement in acknowledgements {
            acknowledgement.await.map_err(transport)?;
        }
        Ok(())
    }

    pub fn consume(&self, commit: Consumer) {
        *self.consumer.write().unwrap_or_else(PoisonError::into_inner) = Some(commit);
    }

    pub(super) async fn read_inputs(self: Arc<Self>, partition: u8, commit: Consumer) {
        let mut warned: Option<Instant> = None;
        loop {
            if let Err(error) = self.drain(partition, &commit, &mut warned).await {
                warn(&mut warned, partition, &error);
            }
            tokio::time::sleep(RESTART_PAUSE).await;
        }
    }

    async fn drain(&self, partition: u8, commit: &Consumer, warned: &mut Option<Instant>) -> Result<(), Error> {
        self.require_connection()?;
        let stream = timely(self.input_stream()).await??;
        let config = pull::Config {
            filter_subject: self.subject(&format!("input.*.{partition}")),
            ack_policy: AckPolicy::None,
            inactive_threshold: CONSUMER_IDLE_MAX,
            memory_storage: true,
            num_replicas: 1,
            ..pull::Config::default()
        };
        let consumer = timely(stream.create_consumer(config)).await?.map_err(transport)?;
        let pulling = consumer.stream().max_messages_per_batch(BATCH_MAX).heartbeat(Duration::from_secs(2));
        let mut batches = pulling.messages().await.map_err(transport)?.ready_chunks(BATCH_MAX);
        let (mut delivered, mut overdue) = (0, None);
        loop {
            let Ok(batch) = tokio::time::timeout(QUIET_MAX, batches.next()).await else {
                let info = timely(consumer.get_info()).await?.map_err(transport)?;
                // Twice running, since one may just be on its way.
                let owed = (info.delivered.consumer_sequence > delivered || info.num_pending > 0).then_some(delivered);
                if owed.is_some() && std::mem::replace(&mut overdue, owed) == owed {
                    return Err(transport("a delivery went missing"));
                }
                continue;
            };
            let Some(batch) = batch else { return Ok(()) };
            let (mut inputs, mut positions, mut newer) = (Vec::new(), Vec::new(), false);
            for message in batch {
                let message = message.map_err(transport)?;
                let info = message.info().map_err(transport)?;
                delivered += 1;
                if info.consumer_sequence != delivered {
                    return Err(transport("a delivery went missing"));
                }
                METRICS.queued(partition, info.pending);
                match (Self::sender(&message.subject), decode(&message.payload)) {
                    (Some(role), Ok(envelope)) => inputs.push((role, envelope)),
                    (Some(_), Err(_)) if decode::<AnyEnvelope>(&message.payload).is_ok() => {
                        newer = true;
                        break;
                    }
                    _ => tracing::error!(subject = %message.subject, "an input that cannot be read was dropped"),
                }
                positions.push(info.stream_sequence);
            }
            // On this consumer, since an overload refuses many times and each new one is a write to the cluster.
            while let Err(error) = commit(inputs.clone()).await {
                warn(warned, partition, &Error::Failed(error));
                tokio::time::sleep(RESTART_PAUSE).await;
            }
            futures::future::try_join_all(positions.into_iter().map(|position| erase(&stream, position))).await?;
            if newer {
                return Err(Error::Transport("an input comes from a later release. Upgrade this orchestrator".into()));
            }
        }
    }
}

/// The outline that every release's envelopes have. One that this release cannot read stays queued for one that can.
#[derive(serde::Deserialize)]
struct AnyEnvelope {
    #[serde(rename = "channel")]
    _channel: String,
    #[serde(rename = "input")]
    _input: serde::de::IgnoredAny,
}

async fn erase(stream: &Stream, position: u64) -> Result<(), Error> {
    let gone = [ErrorCode::SEQUENCE_NOT_FOUND, ErrorCode::STREAM_MESSAGE_DELETE_FAILED];
    match timely(stream.delete_message(position)).await?.map_err(|error| (error.kind(), error)) {
        // A former owner erased it first.
        Err((DeleteMessageErrorKind::JetStream(cause), _)) if gone.contains(&cause.error_code()) => Ok(()),
        Err((_, error)) => Err(transport(error)),
        Ok(_) => Ok(()),
    }
}

fn warn(warned: &mut Option<Instant>, partition: u8, error: &Error) {
    if warned.is_none_or(|at| at.elapsed() > WARNING_GAP) {
        *warned = Some(Instant::now());
        tracing::warn!(partition, %error, "a partition's inputs are waiting");
    }
}
