//! Carries messages between services, in one process or over NATS.
//!
//! Only channel inputs are queued. Everything else is request and reply, so nothing redelivers a send, a takeover
//! never waits behind a backlog, and no visitor token rests in a stream. Both transports carry the same bytes.

mod local;
mod nats;
pub mod vital;

use std::future::Future;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use prusik_conversation::{Envelope, Millis};
use prusik_messages::{Request, Role, Update};
use prusik_telemetry::{Kind, Span};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use crate::nats::{Appended, Held, Journal, JournalEntry, NatsOptions};

/// How long a webhook waits for its inputs to be durable. Meta gives up after five seconds.
const PUBLISH_TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The request certainly was not handled.
    #[error("the {0} service is not running. Start it with `prusik serve {0}`")]
    NoService(Role),
    #[error("the {0} service did not answer in time. Check its log and its load")]
    TimedOut(Role),
    /// The handler's own words.
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Transport(String),
}

impl Error {
    pub fn code(&self) -> &'static str {
        match self {
            Self::NoService(_) => "no_service",
            Self::TimedOut(_) => "timed_out",
            Self::Transport(_) => "transport",
            Self::Failed(words) if words.contains("is damaged") => "damaged",
            Self::Failed(words) if words.starts_with("there is no workspace") => "no_workspace",
            Self::Failed(_) => "failed",
        }
    }
}

const ELSEWHERE: &str = "this belongs to the orchestrator of partition ";

/// The error with which a handler that has done nothing passes a request on to a partition's owner.
pub fn elsewhere(partition: u8) -> String {
    format!("{ELSEWHERE}{partition}")
}

type Answer = Result<Bytes, String>;
type Handler = Arc<dyn Fn(Role, Bytes) -> BoxFuture<'static, Answer> + Send + Sync>;
/// Takes inputs in order, and succeeds once they are committed.
type Consumer = Arc<dyn Fn(Vec<(Role, Envelope)>) -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

#[derive(Clone)]
enum Transport {
    Local(Arc<local::Local>),
    Nats(Arc<nats::Nats>),
}

/// One role's handle on the bus.
#[derive(Clone)]
pub struct Bus {
    role: Role,
    transport: Transport,
}

impl Bus {
    pub fn in_process(role: Role) -> Self {
        Self { role, transport: Transport::Local(Arc::default()) }
    }

    pub async fn over_nats(role: Role, options: &NatsOptions) -> Result<Self, Error> {
        Ok(Self { role, transport: Transport::Nats(Arc::new(nats::Nats::connect(options).await?)) })
    }

    /// The same bus, for another role in this process.
    pub fn as_role(&self, role: Role) -> Self {
        Self { role, transport: self.transport.clone() }
    }

    pub fn is_connected(&self) -> bool {
        match &self.transport {
            Transport::Local(_) => true,
            Transport::Nats(nats) => nats.is_connected(),
        }
    }

    /// Returns once every input is durable. After an error some may be, so the sender should send them all again.
    pub async fn publish(&self, envelopes: Vec<Envelope>) -> Result<(), Error> {
        let publishing = async {
            match &self.transport {
                Transport::Local(local) => local.publish(self.role, envelopes).await,
                Transport::Nats(nats) => {
                    Box::pin(nats.publish(envelopes.iter().map(|e| (self.role, e.partition(), e)))).await
                }
            }
        };
        tokio::time::timeout(PUBLISH_TIMEOUT, publishing).await.unwrap_or(Err(Error::TimedOut(Role::Orchestrator)))
    }

    /// Queues inputs again, under the partition of the contact that they turned out to be from.
    pub async fn forward(&self, inputs: &[(Role, u8, Envelope)]) -> Result<(), Error> {
        match &self.transport {
            Transport::Nats(nats) if !inputs.is_empty() => {
                nats.publish(inputs.iter().map(|(role, p, e)| (*role, *p, e))).await
            }
            _ => Ok(()),
        }
    }

    /// There is none in one process, where the log itself is the truth.
    pub async fn journal(&self) -> Result<Option<Journal>, Error> {
        match &self.transport {
            Transport::Local(_) => Ok(None),
            Transport::Nats(nats) => Journal::open(nats.clone()).await.map(Some),
        }
    }

    /// Over NATS, an orchestrator gets a partition's requests and inputs only for as long as it keeps this.
    pub async fn hold(&self, partition: u8) -> Result<Held, Error> {
        match &self.transport {
            Transport::Local(_) => Ok(Held::default()),
            Transport::Nats(nats) => nats.clone().hold(partition).await,
        }
    }

    /// Hands every published input to `commit`, in its partition's order and at least once.
    pub async fn consume<F>(
        &self,
        commit: impl Fn(Vec<(Role, Envelope)>) -> F + Send + Sync + 'static,
    ) -> Result<(), Error>
    where
        F: Future<Output = Result<(), String>> + Send + 'static,
    {
        let consumer: Consumer = Arc::new(move |inputs| commit(inputs).boxed());
        match &self.transport {
            Transport::Local(local) => local.consume(consumer),
            Transport::Nats(nats) => nats.consume(consumer),
        }
        Ok(())
    }

    /// The handler runs to its end even if the caller stops waiting.
    pub async fn request<R: Request>(&self, request: &R) -> Result<R::Reply, Error> {
        let (to, body) = (request.to(), encode(&(Span::current().traceparent(), request)).map_err(Error::Transport)?);
        let asking = async {
            match &self.transport {
                Transport::Local(local) => local.request(self.role, to, R::NAME, body).await,
                // Boxed, or every task that may ever ask would carry room for it.
                Transport::Nats(nats) => {
                    Box::pin(nats.request(self.role, to, request.partition(), R::NAME, body)).await
                }
            }
        };
        let reply = tokio::time::timeout(R::TIMEOUT, asking).await.map_err(|_| Error::TimedOut(to))??;
        decode(&reply).map_err(Error::Transport)
    }

    /// Answers `R` as this role, many at a time. The handler is told who asks; its `Err` means that machinery failed.
    pub async fn serve<R: Request, F>(&self, answer: impl Fn(Role, R) -> F + Send + Sync + 'static) -> Result<(), Error>
    where
        F: Future<Output = Result<R::Reply, String>> + Send + 'static,
    {
        let role = self.role;
        let handler: Handler = Arc::new(move |from, body| {
            let allowed =
                R::FROM.contains(&from).then_some(()).ok_or_else(|| format!("{from} may not ask {}", R::NAME));
            let answering = allowed.and_then(|()| decode(&body)).map(|(traceparent, request)| {
                let span = Span::remote(traceparent).child(Kind::Server, || format!("{role} {}", R::NAME));
                span.around(answer(from, request))
            });
            async move { encode(&answering?.await?) }.boxed()
        });
        match &self.transport {
            Transport::Local(local) => local.serve(self.role, R::NAME, handler),
            Transport::Nats(nats) => nats.clone().serve(self.role, R::NAME, handler).await?,
        }
        Ok(())
    }

    /// Best effort: a reader that misses one catches up from the log.
    pub async fn broadcast(&self, update: Update) {
        match &self.transport {
            Transport::Local(local) => local.broadcast(update),
            Transport::Nats(nats) => nats.broadcast(&update).await,
        }
    }

    pub async fn updates(&self) -> Result<BoxStream<'static, Arc<Update>>, Error> {
        Ok(match &self.transport {
            Transport::Local(local) => local.updates().boxed(),
            Transport::Nats(nats) => nats.updates().await?.boxed(),
        })
    }
}

/// The clock that claims' deadlines are set and read by.
pub fn now() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

fn encode(value: &impl Serialize) -> Result<Bytes, String> {
    rmp_serde::to_vec_named(value).map(Bytes::from).map_err(|error| format!("a bus message cannot be written: {error}"))
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    rmp_serde::from_slice(bytes)
        .map_err(|error| format!("a bus message cannot be read ({error}). Run the same version of every service"))
}
