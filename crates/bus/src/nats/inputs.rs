//! Reading a partition's queued inputs. A message is erased once its inputs are committed.
//!
//! It is read by throwaway consumers that each start from the oldest input. A durable one would hand out newer
//! inputs while older ones wait to be redelivered, and replacing it can leave a cluster's copies without a quorum.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use async_nats::jetstream::stream::{DeleteMessageErrorKind, Stream};
use futures::StreamExt;
use futures::stream::ReadyChunks;
use prusik_conversation::Envelope;
use prusik_telemetry::metrics::METRICS;
use tokio::sync::watch;

use super::queue::Queued;
use super::streams::{Kept, timely};
use super::{Nats, transport};
use crate::{Consumer, Error, Role};

const BATCH_MAX: usize = 256;
/// The server drops a consumer that nobody has read for this long.
const CONSUMER_IDLE_MAX: Duration = Duration::from_secs(10);
/// How long a delivery that a cut connection swallowed can go unnoticed when no other follows it.
const QUIET_MAX: Duration = Duration::from_secs(3);
/// A queue that has not been empty for this long has a backlog.
const BACKLOG_AFTER: Duration = Duration::from_secs(2);
const RESTART_PAUSE: Duration = Duration::from_millis(300);
const WARNING_GAP: Duration = Duration::from_secs(30);

impl Nats {
    /// Inputs keep their order until there is a backlog. Receipts then pass it, since a send whose receipt is late is
    /// repeated. They are met again in their turn, and dropped as duplicates.
    pub(super) async fn read_inputs(self: Arc<Self>, partition: u8, commit: Consumer) {
        let (behind, mut watching) = watch::channel(false);
        let in_order = async {
            let mut taker = Taker { partition, commit: &commit, warned: None };
            loop {
                if let Err(error) = self.take_all(&mut taker, &behind).await {
                    taker.warn(&error);
                }
                tokio::time::sleep(RESTART_PAUSE).await;
            }
        };
        let ahead = async {
            let mut taker = Taker { partition, commit: &commit, warned: None };
            while watching.wait_for(|behind| *behind).await.is_ok() {
                let passing = async {
                    tokio::time::sleep(BACKLOG_AFTER).await;
                    // The reader in order reports what is wrong with the queue.
                    let _ = self.take_receipts(&mut taker).await;
                };
                tokio::select! { () = passing => {}, _ = watching.changed() => {} }
            }
        };
        tokio::join!(in_order, ahead);
    }

    async fn take_all(&self, taker: &mut Taker<'_>, behind: &watch::Sender<bool>) -> Result<(), Error> {
        let set_behind = |now: bool| behind.send_if_modified(|was| std::mem::replace(was, now) != now);
        let mut reader = Reader::open(self, taker.partition).await?;
        while let Some(batch) = reader.next().await? {
            set_behind(true);
            METRICS.queued(taker.partition, reader.pending);
            let (mut inputs, mut positions, mut newer) = (Vec::new(), Vec::new(), false);
            for (position, queued) in batch {
                if queued.unreadable > 0 {
                    tracing::error!(partition = taker.partition, "an input that cannot be read was dropped");
                }
                inputs.extend(queued.inputs);
                newer = queued.newer;
                if newer {
                    break;
                }
                positions.push(position);
            }
            taker.commit(&inputs).await;
            let stream = &reader.stream;
            futures::future::try_join_all(positions.into_iter().map(|position| erase(stream, position))).await?;
            if newer {
                return Err(Error::Transport("an input comes from a later release. Upgrade this orchestrator".into()));
            }
            set_behind(reader.pending > 0);
        }
        Ok(())
    }

    async fn take_receipts(&self, taker: &mut Taker<'_>) -> Result<(), Error> {
        let mut reader = Reader::open(self, taker.partition).await?;
        while let Some(batch) = reader.next().await? {
            let inputs = batch.into_iter().flat_map(|(_, queued)| queued.inputs);
            taker.commit(&Vec::from_iter(inputs.filter(|(_, envelope)| envelope.is_receipt()))).await;
        }
        Ok(())
    }
}

struct Taker<'a> {
    partition: u8,
    commit: &'a Consumer,
    warned: Option<Instant>,
}

impl Taker<'_> {
    /// Keeps trying, since an overload refuses many times and each new consumer is a write to the cluster.
    async fn commit(&mut self, inputs: &[(Role, Envelope)]) {
        for chunk in inputs.chunks(BATCH_MAX) {
            while let Err(fault) = (self.commit)(chunk.to_vec()).await {
                self.warn(&Error::Failed(fault));
                tokio::time::sleep(RESTART_PAUSE).await;
            }
        }
    }

    fn warn(&mut self, error: &Error) {
        if self.warned.is_none_or(|at| at.elapsed() > WARNING_GAP) {
            self.warned = Some(Instant::now());
            tracing::warn!(partition = self.partition, %error, "a partition's inputs are waiting");
        }
    }
}

struct Reader<'a> {
    nats: &'a Nats,
    stream: Stream,
    consumer: PullConsumer,
    batches: ReadyChunks<pull::Stream>,
    delivered: u64,
    /// How many messages followed the last one, when that was delivered.
    pending: u64,
}

impl<'a> Reader<'a> {
    async fn open(nats: &'a Nats, partition: u8) -> Result<Self, Error> {
        nats.require_connection()?;
        let stream = timely(nats.stream(Kept::Inputs)).await??;
        let config = pull::Config {
            filter_subject: nats.subject(&format!("input.*.{partition}")),
            ack_policy: AckPolicy::None,
            inactive_threshold: CONSUMER_IDLE_MAX,
            memory_storage: true,
            num_replicas: 1,
            ..pull::Config::default()
        };
        let consumer = timely(stream.create_consumer(config)).await?.map_err(transport)?;
        let pulling = consumer.stream().max_messages_per_batch(BATCH_MAX).heartbeat(Duration::from_secs(2));
        let batches = pulling.messages().await.map_err(transport)?.ready_chunks(BATCH_MAX);
        Ok(Self { nats, stream, consumer, batches, delivered: 0, pending: 0 })
    }

    /// The next messages, each with its position in the stream.
    async fn next(&mut self) -> Result<Option<Vec<(u64, Queued)>>, Error> {
        let mut overdue = false;
        let batch = loop {
            if let Ok(batch) = tokio::time::timeout(QUIET_MAX, self.batches.next()).await {
                break batch;
            }
            let info = timely(self.consumer.get_info()).await?.map_err(transport)?;
            // Twice, since one may just be on its way.
            let owed = info.delivered.consumer_sequence > self.delivered || info.num_pending > 0;
            if owed && std::mem::replace(&mut overdue, true) {
                return Err(transport("a delivery went missing"));
            }
        };
        let Some(batch) = batch else { return Ok(None) };
        let mut messages = Vec::new();
        for message in batch {
            let message = message.map_err(transport)?;
            let info = message.info().map_err(transport)?;
            (self.delivered, self.pending) = (self.delivered + 1, info.pending);
            if info.consumer_sequence != self.delivered {
                return Err(transport("a delivery went missing"));
            }
            messages.push((info.stream_sequence, self.nats.read_queued(&message)));
        }
        Ok(Some(messages))
    }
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
