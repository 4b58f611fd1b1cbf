//! The streams that Prusik keeps in JetStream, how many copies each has, and how much they hold.

use std::time::{Duration, Instant};

use async_nats::jetstream::context::{GetStreamErrorKind, PublishError};
use async_nats::jetstream::stream::{Config, DiscardPolicy, Stream};
use async_nats::jetstream::{self, ErrorCode};
use prusik_telemetry::metrics::METRICS;

use super::{Nats, transport};
use crate::Error;

/// Past this backlog publishing fails, and webhooks get 503.
const QUEUED_MAX: i64 = 100_000;
const CLUSTER_REPLICAS: usize = 3;
const TRY_TIMEOUT: Duration = Duration::from_secs(2);
/// Long enough for a JetStream cluster to elect a leader.
const PATIENCE: Duration = Duration::from_secs(20);
const MEASURE_EVERY: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
pub(super) enum Kept {
    Inputs,
    /// The public key to which inputs are sealed.
    Key,
    Journal,
}

impl Nats {
    pub(super) fn stream_name(&self, kept: Kept) -> String {
        let name = match kept {
            Kept::Inputs => "inputs",
            Kept::Key => "key",
            Kept::Journal => "journal",
        };
        format!("prusik-{}-{name}", self.slug)
    }

    pub(super) fn bucket_name(&self) -> String {
        format!("prusik-{}-kept", self.slug)
    }

    fn stream_names(&self) -> impl Iterator<Item = String> {
        let streams = [Kept::Inputs, Kept::Key, Kept::Journal].map(|kept| self.stream_name(kept));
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
            _ if self.is_clustered() => patiently(|| self.stream(kept)).await,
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
                        and install today's users.conf, or set PRUSIK_NATS_REPLICAS={has}"
                    ))
                })
            };
            patiently(updating).await?;
            tracing::info!(stream = name, from = has, to = wanted, "a stream's replicas were changed");
        }
        Ok(())
    }

    /// Keeps the gauge of stored bytes up to date. It never returns.
    pub(super) async fn measure(&self) {
        loop {
            let sizes = self.stream_names().map(|name| async move {
                Ok::<_, Error>(self.existing(&name).await?.map_or(0, |stream| stream.cached_info().state.bytes))
            });
            if let Ok(sizes) = futures::future::try_join_all(sizes).await {
                METRICS.nats_bytes.set(sizes.into_iter().sum::<u64>() as i64);
            }
            tokio::time::sleep(MEASURE_EVERY).await;
        }
    }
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
    tokio::time::timeout(TRY_TIMEOUT, work).await.map_err(|_| transport("JetStream did not answer in time"))
}

pub async fn patiently<T, F: Future<Output = Result<T, Error>>>(attempt: impl Fn() -> F) -> Result<T, Error> {
    let started = Instant::now();
    loop {
        match attempt().await {
            Err(_) if started.elapsed() < PATIENCE => tokio::time::sleep(Duration::from_millis(100)).await,
            result => return result,
        }
    }
}
