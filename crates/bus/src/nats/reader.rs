//! Reading a stream in order, from some position on.
//!
//! Each reader is a throwaway consumer. A durable one would hand out newer messages while older ones wait to be
//! redelivered, and replacing it can leave a cluster's copies without a quorum.

use std::collections::HashSet;
use std::time::Duration;

use async_nats::Message;
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, PullConsumer, pull};
use async_nats::jetstream::stream::Stream;
use futures::stream::ReadyChunks;
use futures::{StreamExt, TryStreamExt};
use prusik_conversation::Millis;

use super::streams::{TRY_TIMEOUT, insistently, millis, timely};
use super::transport;
use crate::Error;

const BATCH_MAX: usize = 512;
/// The server drops a consumer that nobody has read for this long. An orchestrator usually does so first.
const IDLE_MAX: Duration = Duration::from_secs(120);
/// After this much silence the server is asked whether there really is nothing new.
const SILENCE: Duration = Duration::from_secs(1);

pub(super) struct Delivered {
    pub seq: u64,
    pub at: Millis,
    /// How many messages followed it, when it was delivered.
    pub pending: u64,
    pub message: Message,
}

pub(super) struct Reader {
    stream: Stream,
    consumer: PullConsumer,
    batches: ReadyChunks<pull::Stream>,
    delivered: u64,
}

impl Reader {
    pub async fn open(stream: &Stream, after: u64) -> Result<Self, Error> {
        let config = pull::Config {
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: after + 1 },
            ack_policy: AckPolicy::None,
            inactive_threshold: IDLE_MAX,
            memory_storage: true,
            num_replicas: 1,
            ..pull::Config::default()
        };
        // NATS places a consumer on any of the stream's nodes, also on one that is frozen.
        let creating = || async { timely(stream.create_consumer(config.clone())).await?.map_err(transport) };
        let consumer = insistently(TRY_TIMEOUT, creating).await?;
        let pulling = consumer.stream().max_messages_per_batch(BATCH_MAX).heartbeat(SILENCE);
        let batches = pulling.messages().await.map_err(transport)?.ready_chunks(BATCH_MAX);
        Ok(Self { stream: stream.clone(), consumer, batches, delivered: 0 })
    }

    /// Waits for at least one message. After an error, open another reader.
    pub async fn next(&mut self) -> Result<Vec<Delivered>, Error> {
        let (missing, mut overdue) = (|| transport("a delivery went missing"), false);
        let batch = loop {
            if let Ok(batch) = tokio::time::timeout(SILENCE, self.batches.next()).await {
                break batch.ok_or_else(missing)?;
            }
            // A cut connection can swallow the newest messages, and nothing later shows the gap.
            let info = tokio::select! {
                batch = self.batches.next() => break batch.ok_or_else(missing)?,
                info = timely(self.consumer.get_info()) => info?.map_err(transport)?,
            };
            // Twice, since one may just be on its way.
            let owed = info.delivered.consumer_sequence > self.delivered || info.num_pending > 0;
            if owed && std::mem::replace(&mut overdue, true) {
                return Err(missing());
            }
        };
        let mut messages = Vec::new();
        for message in batch {
            let message = message.map_err(transport)?;
            let info = message.info().map_err(transport)?;
            self.delivered += 1;
            if info.consumer_sequence != self.delivered {
                return Err(missing());
            }
            let (seq, at, pending) = (info.stream_sequence, millis(info.published.into()), info.pending);
            messages.push(Delivered { seq, at, pending, message: message.message });
        }
        Ok(messages)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let (stream, name) = (self.stream.clone(), self.consumer.cached_info().name.clone());
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { stream.delete_consumer(&name).await.is_ok() });
        }
    }
}

/// Deletes the consumers that nobody was reading at the last call either, and gives those that nobody reads now.
///
/// When NATS 2.10 drops one by itself just as a node fails, that node's `/healthz` can keep failing. A reader that was
/// only slow opens another.
pub(super) async fn sweep(stream: &Stream, idle: &HashSet<String>) -> Result<HashSet<String>, Error> {
    let names: Vec<String> = timely(stream.consumer_names().try_collect()).await?.map_err(transport)?;
    let look = |name: String| async move {
        if matches!(timely(stream.consumer_info(&name)).await, Ok(Ok(info)) if info.num_waiting > 0) {
            return None;
        }
        if idle.contains(&name) {
            let _ = timely(stream.delete_consumer(&name)).await;
        }
        Some(name)
    };
    Ok(futures::future::join_all(names.into_iter().map(look)).await.into_iter().flatten().collect())
}
