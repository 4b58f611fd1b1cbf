//! The durable queue of channel inputs: a work-queue stream, from which an input goes once it is committed.

use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::stream::{Config, DiscardPolicy, RetentionPolicy, Stream};
use futures::StreamExt;
use prusik_conversation::Envelope;
use prusik_telemetry::metrics::METRICS;

use super::journal::timely;
use super::{Nats, transport};
use crate::{Consumer, Error, Role, decode, encode};

const BATCH_MAX: usize = 256;
/// Past this backlog publishing fails, and webhooks get 503.
const QUEUED_MAX: i64 = 1_000_000;
/// A delivery that a cut connection or a former owner swallowed shows after this long at most.
const ACKNOWLEDGE_WAIT: Duration = Duration::from_secs(8);
const RESTART_PAUSE: Duration = Duration::from_millis(300);
const WARNING_GAP: Duration = Duration::from_secs(30);

impl Nats {
    pub(super) async fn input_stream(&self) -> Result<Stream, Error> {
        let config = Config {
            name: format!("prusik-{}-inputs", self.slug),
            subjects: vec![self.subject("input.>")],
            retention: RetentionPolicy::WorkQueue,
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
            let body = encode(envelope).map_err(Error::Transport)?;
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
            let reading = async { self.drain(&self.fresh_consumer(partition).await?, partition, &commit).await };
            if let Err(error) = reading.await
                && warned.is_none_or(|at| at.elapsed() > WARNING_GAP)
            {
                warned = Some(Instant::now());
                tracing::warn!(partition, %error, "reading inputs stopped, and starts again from the oldest");
            }
            tokio::time::sleep(RESTART_PAUSE).await;
        }
    }

    /// A consumer that is kept would hand out newer inputs while older, unacknowledged ones wait to be redelivered.
    /// A new one starts from the oldest. It keeps the name: a NATS node that was down during a deletion can bring
    /// the consumer back unlisted, and that would block any other name for good.
    async fn fresh_consumer(&self, partition: u8) -> Result<PullConsumer, Error> {
        self.require_connection()?;
        let (stream, name) = (timely(self.input_stream()).await??, format!("partition-{partition}"));
        // It does not exist at first; any other failure shows in the next step.
        let _ = timely(stream.delete_consumer(&name)).await;
        let durable_name = Some(name);
        let filter_subject = self.subject(&format!("input.*.{partition}"));
        let config =
            pull::Config { durable_name, filter_subject, ack_wait: ACKNOWLEDGE_WAIT, ..pull::Config::default() };
        stream.create_consumer(config).await.map_err(transport)
    }

    async fn drain(&self, consumer: &PullConsumer, partition: u8, commit: &Consumer) -> Result<(), Error> {
        let pulling = consumer.stream().max_messages_per_batch(BATCH_MAX).heartbeat(Duration::from_secs(2));
        let mut batches = pulling.messages().await.map_err(transport)?.ready_chunks(BATCH_MAX);
        let mut delivered = 0;
        while let Some(batch) = batches.next().await {
            let batch = batch.into_iter().collect::<Result<Vec<_>, _>>().map_err(transport)?;
            let mut inputs = Vec::new();
            for message in &batch {
                delivered += 1;
                let info = message.info().map_err(transport)?;
                METRICS.queued(partition, info.pending);
                if info.consumer_sequence != delivered {
                    return Err(transport("a delivery went missing"));
                }
                match (Self::sender(&message.subject), decode(&message.payload)) {
                    (Some(role), Ok(envelope)) => inputs.push((role, envelope)),
                    _ => tracing::error!(subject = %message.subject, "an input that cannot be read was dropped"),
                }
            }
            commit(inputs).await.map_err(Error::Failed)?;
            for message in batch {
                message.ack().await.map_err(transport)?;
            }
        }
        Ok(())
    }
}
