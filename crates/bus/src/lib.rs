//! Carries messages between services, in one process or over NATS.
//!
//! Only channel inputs are queued. Everything else is request and reply, so nothing redelivers a send, a takeover
//! never waits behind a backlog, and no visitor token rests in a stream. Inside one process, values are passed
//! without being encoded.

mod local;
mod nats;
pub mod vital;

use std::future::{Future, ready};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use prusik_conversation::{Envelope, Millis};
use prusik_messages::{Fault, Request, Role, Update};
use prusik_telemetry::{Kind, Span};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use crate::nats::{
    Appended, Bucket, Entries, Extent, Held, Journal, JournalEntry, NatsOptions, NewEntry, Objects, Router, Stored,
    patiently,
};

/// How long a webhook waits for its inputs to be durable. Meta gives up after five seconds.
const PUBLISH_TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The request certainly was not handled.
    #[error("the {0} service is not running. Start it with `prusik serve {0}`")]
    NoService(Role),
    #[error("the {0} service did not answer in time. Check its log and its load")]
    TimedOut(Role),
    /// The handler's own fault.
    #[error(transparent)]
    Failed(#[from] Fault),
    #[error("NATS has no room: {0}. Raise its max_file_store, or see why the orchestrators take no inputs")]
    Full(String),
    #[error("{0}")]
    Transport(String),
}

impl Error {
    /// The `code` of an HTTP error.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NoService(_) => "no_service",
            Self::TimedOut(_) => "timed_out",
            Self::Failed(fault) => fault.code(),
            Self::Full(_) => Fault::Overloaded.code(),
            Self::Transport(_) => "transport",
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        if let Error::Failed(fault) = error { fault } else { Self::failed(error) }
    }
}

/// Is given who asks, and the `traceparent` of their span.
type Handler<R, Reply> = Arc<dyn Fn(Role, Option<String>, R) -> BoxFuture<'static, Result<Reply, Fault>> + Send + Sync>;
type EncodedHandler = Arc<dyn Fn(Role, Bytes) -> BoxFuture<'static, Result<Bytes, Fault>> + Send + Sync>;
/// Takes inputs in order, and succeeds once they are committed.
type Consumer = Arc<dyn Fn(Vec<(Role, Envelope)>) -> BoxFuture<'static, Result<(), Fault>> + Send + Sync>;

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
    /// Receipts are taken even where the rest is refused for lack of room.
    pub async fn publish(&self, envelopes: Vec<Envelope>) -> Result<(), Error> {
        let publishing = async {
            match &self.transport {
                Transport::Local(local) => local.publish(self.role, envelopes).await,
                Transport::Nats(nats) => Box::pin(nats.queue(self.role, &envelopes)).await,
            }
        };
        tokio::time::timeout(PUBLISH_TIMEOUT, publishing).await.unwrap_or(Err(Error::TimedOut(Role::Orchestrator)))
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

    /// Over NATS, has inputs sealed so that only the holders of the first secret can read them. The others
    /// open what was sealed before a rotation. Call it before
    /// [`Self::consume`]. Nothing can be published until some orchestrator has.
    pub async fn open_inputs_with(&self, secrets: &[[u8; 32]]) -> Result<(), Error> {
        match &self.transport {
            Transport::Local(_) => Ok(()),
            Transport::Nats(nats) => nats.open_inputs_with(secrets).await,
        }
    }

    /// Over NATS, has `router` say which partition takes each input. Without one, it is the input's own.
    pub fn route_inputs_with(&self, router: impl Router + 'static) {
        if let Transport::Nats(nats) = &self.transport {
            nats.intake.route_with(Arc::new(router));
        }
    }

    /// Hands every published input to `commit`, at least once. Each partition's are in order, except that
    /// receipts pass a backlog.
    pub async fn consume<F>(
        &self,
        commit: impl Fn(Vec<(Role, Envelope)>) -> F + Send + Sync + 'static,
    ) -> Result<(), Error>
    where
        F: Future<Output = Result<(), Fault>> + Send + 'static,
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
        let (to, traceparent) = (request.to(), Span::current().traceparent());
        let asking = async {
            match &self.transport {
                Transport::Local(local) => local.request(self.role, traceparent, request.clone()).await,
                Transport::Nats(nats) => {
                    let body = encode(&(traceparent, request))?;
                    let partition = request.partition();
                    let ask = || nats.request(self.role, to, partition, R::NAME, body.clone());
                    // Boxed, or every task that may ever ask would carry room for it.
                    let reply = if R::REPEATABLE { nats::hedged(ask).boxed() } else { ask().boxed() };
                    decode(&reply.await?)
                }
            }
        };
        tokio::time::timeout(R::TIMEOUT, asking).await.map_err(|_| Error::TimedOut(to))?
    }

    /// Answers `R` as this role, many at a time. The handler is told who asks.
    pub async fn serve<R: Request, F>(&self, answer: impl Fn(Role, R) -> F + Send + Sync + 'static) -> Result<(), Error>
    where
        F: Future<Output = Result<R::Reply, Fault>> + Send + 'static,
    {
        let role = self.role;
        let handler: Handler<R, R::Reply> = Arc::new(move |from, traceparent, request| {
            if !R::admits(from) {
                return ready(Err(Fault::Forbidden { role: from.to_string(), request: R::NAME.into() })).boxed();
            }
            let span = Span::remote(traceparent).child(Kind::Server, || format!("{role} {}", R::NAME));
            span.around(answer(from, request)).boxed()
        });
        match &self.transport {
            Transport::Local(local) => local.serve(role, handler),
            Transport::Nats(nats) => {
                let encoded: EncodedHandler = Arc::new(move |from, body| {
                    let answering = decode(&body).map(|(traceparent, request)| handler(from, traceparent, request));
                    async move { Ok(encode(&answering?.await?)?) }.boxed()
                });
                nats.clone().serve(role, R::NAME, encoded).await?;
            }
        }
        Ok(())
    }

    /// As [`Self::serve`], for a handler that is given a clone of `state` and does not care who asks.
    pub async fn serve_with<S, R: Request, F>(&self, state: &S, answer: fn(S, R) -> F) -> Result<(), Error>
    where
        S: Clone + Send + Sync + 'static,
        F: Future<Output = Result<R::Reply, Fault>> + Send + 'static,
    {
        let state = state.clone();
        self.serve(move |_, request| answer(state.clone(), request)).await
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

fn encode(value: &impl Serialize) -> Result<Bytes, Error> {
    let unwritable = |error| Error::Transport(format!("a bus message cannot be written: {error}"));
    rmp_serde::to_vec_named(value).map(Bytes::from).map_err(unwritable)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    rmp_serde::from_slice(bytes).map_err(|error| {
        Error::Transport(format!("a bus message cannot be read ({error}). Run the same version of every service"))
    })
}
