//! The streams that Prusik keeps in JetStream, how many copies each has, and how much they hold.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use async_nats::jetstream::context::{GetStreamErrorKind, PublishError};
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::stream::{
    Config, DeleteMessageErrorKind, DiscardPolicy, RawMessageError, RawMessageErrorKind, Stream,
};
use async_nats::jetstream::{self, ErrorCode};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use prusik_conversation::Millis;
use prusik_telemetry::metrics::METRICS;

use super::{Nats, transport};
use crate::Error;

/// Past this backlog publishing fails, and webhooks get 503.
const QUEUED_MAX: i64 = 100_000;
const CLUSTER_REPLICAS: usize = 3;
/// A replica answers its leader every second.
const REPLICA_SILENCE_MAX: Duration = Duration::from_secs(5);
pub(super) const TRY_TIMEOUT: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(100);
const REPEAT_AFTER: Duration = Duration::from_millis(400);
/// Long enough for a JetStream cluster to elect a leader.
pub(super) const PATIENCE: Duration = Duration::from_secs(20);
/// A cluster that has just formed can refuse to place a stream for longer than that.
const START_PATIENCE: Duration = Duration::from_secs(90);
/// Only tidies up. Readers judge by an entry's time.
const NODE_KEPT: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
pub(super) enum Kept {
    Inputs,
    /// The public key to which inputs are sealed.
    Key,
    Journal,
    /// A key-value bucket: the keys that erasure destroys, and which snapshots there are.
    State,
    /// A key-value bucket: the orchestrators that are alive.
    Nodes,
}

impl Nats {
    pub(super) fn stream_name(&self, kept: Kept) -> String {
        let slug = &self.slug;
        match kept {
            Kept::Inputs => format!("prusik-{slug}-inputs"),
            Kept::Key => format!("prusik-{slug}-key"),
            Kept::Journal => format!("prusik-{slug}-journal"),
            Kept::State => format!("KV_prusik-{slug}-state"),
            Kept::Nodes => format!("KV_prusik-{slug}-nodes"),
        }
    }

    /// What the subjects of a key-value bucket start with.
    pub(super) fn bucket_prefix(&self, kept: Kept) -> String {
        self.stream_name(kept).replacen("KV_", "$KV.", 1) + "."
    }

    pub(super) fn bucket_name(&self) -> String {
        format!("prusik-{}-kept", self.slug)
    }

    fn stream_names(&self) -> impl Iterator<Item = String> {
        let streams =
            [Kept::Inputs, Kept::Key, Kept::Journal, Kept::State, Kept::Nodes].map(|kept| self.stream_name(kept));
        streams.into_iter().chain([format!("OBJ_{}", self.bucket_name())])
    }

    fn is_clustered(&self) -> bool {
        self.client.server_info().cluster.is_some()
    }

    pub(super) fn replicas(&self) -> usize {
        self.replicas.unwrap_or(if self.is_clustered() { CLUSTER_REPLICAS } else { 1 })
    }

    /// Creates it if it is missing.
    pub(super) async fn stream(&self, kept: Kept) -> Result<Stream, Error> {
        let (name, num_replicas) = (self.stream_name(kept), self.replicas());
        let config = Config { name, num_replicas, discard: DiscardPolicy::New, ..Config::default() };
        let config = match kept {
            Kept::Inputs => Config { subjects: vec![self.subject("input.>")], max_messages: QUEUED_MAX, ..config },
            Kept::Journal => Config { subjects: vec![self.subject("journal.>")], ..config },
            // Unlike a stock bucket, it lets a value be overwritten on disk, and only its leader answers.
            Kept::State | Kept::Nodes => {
                let max_age = if matches!(kept, Kept::Nodes) { NODE_KEPT } else { Duration::ZERO };
                Config {
                    subjects: vec![self.bucket_prefix(kept) + ">"],
                    max_messages_per_subject: 1,
                    max_age,
                    ..config
                }
            }
            Kept::Key => {
                let subjects = vec![self.subject("key.>")];
                Config { subjects, max_messages_per_subject: 1, allow_direct: true, ..config }
            }
        };
        self.jetstream.get_or_create_stream(config).await.map_err(|error| {
            let remedy = match num_replicas {
                1 => "Start the server with `nats-server -js`".into(),
                _ => format!("Start {num_replicas} nodes with JetStream, or set PRUSIK_NATS_REPLICAS to their number"),
            };
            Error::Transport(format!("JetStream is not available: {error}. {remedy}"))
        })
    }

    /// As [`Self::stream`]. In a cluster, it may have to wait for nodes, or for another process that is creating it.
    pub(super) async fn stream_at_start(&self, kept: Kept) -> Result<Stream, Error> {
        match self.replicas() {
            _ if self.is_clustered() => retry_for(START_PATIENCE, || self.stream(kept)).await,
            1 => self.stream(kept).await,
            more => Err(Error::Transport(format!(
                "PRUSIK_NATS_REPLICAS is {more}, and this NATS server is in no cluster. Remove the setting"
            ))),
        }
    }

    async fn existing(&self, name: &str) -> Result<Option<Stream>, Error> {
        match timely(self.jetstream.get_stream(name)).await?.map_err(|error| (error.kind(), error)) {
            Ok(stream) => Ok(Some(stream)),
            Err((GetStreamErrorKind::JetStream(cause), _)) if cause.error_code() == ErrorCode::STREAM_NOT_FOUND => {
                Ok(None)
            }
            Err((_, error)) => Err(transport(error)),
        }
    }

    /// Brings every stream to the same number of copies. With no setting, one that has more keeps them.
    pub(super) async fn apply_replicas(&self) -> Result<(), Error> {
        let wanted = self.replicas();
        for name in self.stream_names() {
            let Some(stream) = patiently(|| self.existing(&name)).await? else { continue };
            let config = &stream.cached_info().config;
            let has = config.num_replicas;
            if has == wanted || (self.replicas.is_none() && has > wanted) {
                continue;
            }
            let changed = Config { num_replicas: wanted, ..config.clone() };
            let updating = || async {
                self.jetstream.update_stream(&changed).await.map_err(|error| {
                    Error::Transport(format!(
                        "the stream {name} cannot go from {has} to {wanted} replicas: {error}. Start every NATS node \
                        and install this release's users.conf, or set PRUSIK_NATS_REPLICAS={has}"
                    ))
                })
            };
            patiently(updating).await?;
            tracing::warn!(stream = name, from = has, to = wanted, "a stream's replicas were changed");
        }
        Ok(())
    }

    /// Sets the gauges of stored bytes and of missing replicas.
    pub(super) async fn measure(&self) {
        let streams = self.stream_names().map(|name| async move { self.existing(&name).await });
        if let Ok(streams) = futures::future::try_join_all(streams).await {
            let infos = || streams.iter().flatten().map(Stream::cached_info);
            METRICS.nats_bytes.set(infos().map(|info| info.state.bytes).sum::<u64>() as i64);
            // A busy replica is often not `current`, and one that was killed takes minutes to count as `offline`.
            let missing = infos().flat_map(|info| &info.cluster).map(|cluster| {
                cluster.replicas.iter().filter(|peer| peer.offline || peer.active > REPLICA_SILENCE_MAX).count()
            });
            METRICS.nats_missing.set(missing.max().unwrap_or(0) as i64);
        }
    }
}

pub(super) fn millis(time: SystemTime) -> Millis {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

/// The answer to a question for one message, which may not be there.
pub(super) async fn found(
    asking: impl Future<Output = Result<StreamMessage, RawMessageError>>,
) -> Result<Option<StreamMessage>, Error> {
    match timely(asking).await?.map_err(|error| (error.kind(), error)) {
        Ok(message) => Ok(Some(message)),
        Err((RawMessageErrorKind::NoMessageFound, _)) => Ok(None),
        Err((RawMessageErrorKind::JetStream(cause), _)) if cause.error_code() == ErrorCode::NO_MESSAGE_FOUND => {
            Ok(None)
        }
        Err((_, error)) => Err(transport(error)),
    }
}

/// Drops the messages before `seq`. A purge must always name such a bound above 1, or a subject: NATS 2.10 takes "before
/// 1" for "everything", and a node that restarts repeats its latest purges on what the stream holds by then.
pub(super) async fn purge_before(stream: &Stream, seq: u64) -> Result<(), Error> {
    if seq > 1 {
        stream.purge().sequence(seq).await.map_err(transport)?;
    }
    Ok(())
}

/// The server overwrites the message. Another may have erased it first.
pub(super) async fn erase(stream: &Stream, seq: u64) -> Result<(), Error> {
    let gone = [ErrorCode::SEQUENCE_NOT_FOUND, ErrorCode::STREAM_MESSAGE_DELETE_FAILED];
    match timely(stream.delete_message(seq)).await?.map_err(|error| (error.kind(), error)) {
        Err((DeleteMessageErrorKind::JetStream(cause), _)) if gone.contains(&cause.error_code()) => Ok(()),
        Err((_, error)) => Err(transport(error)),
        Ok(_) => Ok(()),
    }
}

/// Erases every message on a subject.
pub(super) async fn erase_subject(stream: &Stream, subject: &str) -> Result<(), Error> {
    let mut erased = None;
    while let Some(copy) = found(stream.get_last_raw_message_by_subject(subject)).await? {
        if erased.replace(copy.sequence) == Some(copy.sequence) {
            return Err(transport("a message could not be erased"));
        }
        erase(stream, copy.sequence).await?;
    }
    Ok(())
}

/// Tells a lack of room, which is counted for the alert, from other failures.
pub(super) fn refusal(stream: &str, error: PublishError) -> Error {
    let no_room = [
        ErrorCode::ACCOUNT_RESOURCES_EXCEEDED,
        ErrorCode::INSUFFICIENT_RESOURCES,
        ErrorCode::STORAGE_RESOURCES_EXCEEDED,
        ErrorCode::STREAM_STORE_FAILED,
    ];
    match std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<jetstream::Error>()) {
        Some(cause) if no_room.contains(&cause.error_code()) => {
            METRICS.nats_full.one(stream);
            Error::Full(cause.to_string())
        }
        _ => transport(error),
    }
}

pub(super) async fn timely<T>(work: impl Future<Output = T>) -> Result<T, Error> {
    tokio::time::timeout(TRY_TIMEOUT, work).await.map_err(|_| {
        transport(
            "JetStream did not answer in time. Check that it has a leader, and that this role has its own NATS user",
        )
    })
}

pub async fn patiently<T, F: Future<Output = Result<T, Error>>>(attempt: impl Fn() -> F) -> Result<T, Error> {
    retry_for(PATIENCE, attempt).await
}

async fn retry_for<T, F: Future<Output = Result<T, Error>>>(
    patience: Duration,
    attempt: impl Fn() -> F,
) -> Result<T, Error> {
    let started = Instant::now();
    loop {
        match attempt().await {
            Err(_) if started.elapsed() < patience => tokio::time::sleep(RETRY_PAUSE).await,
            result => return result,
        }
    }
}

/// Tries again while earlier tries still wait, so it suits only a request that may arrive twice. One that is sent during
/// an election is never answered, and waiting it out would lengthen the outage. Each try needs its own time-out.
pub(super) async fn insistently<T, F: Future<Output = Result<T, Error>>>(
    patience: Duration,
    attempt: impl Fn() -> F,
) -> Result<T, Error> {
    let (started, mut tries) = (Instant::now(), FuturesUnordered::new());
    loop {
        tries.push(attempt());
        match tokio::time::timeout(REPEAT_AFTER, tries.next()).await {
            Ok(Some(Err(_))) if started.elapsed() < patience => tokio::time::sleep(RETRY_PAUSE).await,
            Ok(Some(result)) => return result,
            _ => {}
        }
    }
}
