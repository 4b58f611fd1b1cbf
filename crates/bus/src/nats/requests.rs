//! Request and reply. Copies of a role share its requests; an orchestrator's go to the owner of their partition.

use std::sync::{Arc, PoisonError};
use std::time::Duration;

use async_nats::{HeaderMap, Message, RequestErrorKind, Subscriber};
use bytes::Bytes;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use prusik_conversation::{PARTITIONS, SHARED_PARTITION};
use prusik_messages::{ANY_PARTITION, Fault};
use tokio::task::JoinSet;

use super::inputs::Taking;
use super::{Nats, transport};
use crate::{Bus, EncodedHandler, Error, Role, Transport, decode, encode, vital};

/// Marks a reply whose body is the handler's fault.
const FAILED: &str = "Prusik-Failed";
/// A partition has no owner for a moment while it changes hands.
const OWNER_TRIES: u32 = 30;
const OWNER_PAUSE: Duration = Duration::from_millis(100);
const HEDGE_AFTER: Duration = Duration::from_secs(2);
/// A send's time-out, and a little more.
const DRAIN_MAX: Duration = Duration::from_secs(25);
const DRAIN_PAUSE: Duration = Duration::from_millis(20);
/// Quiet for this many pauses running is taken for the end, since one step of a send leads to the next.
const DRAIN_QUIET_PAUSES: u32 = 15;

/// Dropping it stops the partition's requests and inputs. Those being handled run to their end.
#[derive(Default)]
pub struct Held {
    _requests: JoinSet<()>,
    inputs: Option<Taking>,
}

impl Held {
    pub fn stop_inputs(&mut self) {
        self.inputs = None;
    }

    pub fn takes_inputs(&self) -> bool {
        self.inputs.is_some()
    }
}

impl Bus {
    /// Over NATS, leaves new requests to the other copies of this process's roles, and lets those under way end.
    pub async fn drain(&self) {
        let Transport::Nats(nats) = &self.transport else { return };
        nats.draining.send_replace(true);
        let ended = async {
            let mut quiet = 0;
            while quiet < DRAIN_QUIET_PAUSES {
                tokio::time::sleep(DRAIN_PAUSE).await;
                quiet = if Arc::strong_count(&nats.busy) == 1 { quiet + 1 } else { 0 };
            }
        };
        if tokio::time::timeout(DRAIN_MAX, ended).await.is_err() {
            tracing::warn!("stopping with a request under way; a send's outcome will count as unknown");
        }
    }
}

/// Asks again after each silence, four times as long as the last, and takes the first answer. NATS loses a request
/// that is on its way to an orchestrator which dies or gives the partition up.
pub async fn hedged<F: Future>(ask: impl Fn() -> F) -> F::Output {
    let (mut asked, mut silence) = (FuturesUnordered::new(), HEDGE_AFTER);
    loop {
        asked.push(ask());
        if let Ok(Some(answer)) = tokio::time::timeout(silence, asked.next()).await {
            return answer;
        }
        silence *= 4;
    }
}

impl Nats {
    pub async fn request(
        &self,
        from: Role,
        to: Role,
        mut partition: u8,
        name: &str,
        body: Bytes,
    ) -> Result<Bytes, Error> {
        // Delivery sends and reports after it has answered.
        let _busy = (from == Role::Delivery).then(|| self.busy.clone());
        for _ in 0..OWNER_TRIES {
            let asked =
                if partition == ANY_PARTITION { uuid::Uuid::new_v4().as_bytes()[0] % PARTITIONS } else { partition };
            match self.request_once(format!("ask.{from}.{to}.{asked}.{name}"), to, body.clone()).await {
                Err(Error::NoService(Role::Orchestrator)) => tokio::time::sleep(OWNER_PAUSE).await,
                Err(Error::Failed(Fault::Elsewhere(owner))) => partition = owner,
                result => return result,
            }
        }
        Err(Error::NoService(to))
    }

    async fn request_once(&self, subject: String, to: Role, body: Bytes) -> Result<Bytes, Error> {
        self.require_connection()?;
        let (headers, body) = self.pack(body).await?;
        // Each kind of request has its own time-out.
        let request = async_nats::Request::new().headers(headers).payload(body).timeout(None);
        let asking = self.client.send_request(self.subject(&subject), request);
        let reply = asking.await.map_err(|error| match error.kind() {
            RequestErrorKind::NoResponders => Error::NoService(to),
            _ => transport(error),
        })?;
        if reply.headers.as_ref().is_some_and(|headers| headers.get(FAILED).is_some()) {
            return Err(Error::Failed(decode(&reply.payload)?));
        }
        self.unpack(reply).await
    }

    pub async fn serve(self: Arc<Self>, role: Role, name: &str, handler: EncodedHandler) -> Result<(), Error> {
        if role == Role::Orchestrator {
            self.handlers.write().unwrap_or_else(PoisonError::into_inner).insert(name.into(), handler);
            return Ok(());
        }
        let subject = self.subject(&format!("ask.*.{role}.*.{name}"));
        let requests = self.client.queue_subscribe(subject, role.to_string()).await.map_err(transport)?;
        self.settle().await?;
        vital::spawn("a service", self.answer_all(requests, SHARED_PARTITION, move |_, _| Some(handler.clone())));
        Ok(())
    }

    pub async fn hold(self: Arc<Self>, partition: u8) -> Result<Held, Error> {
        // Not in a queue group, where a frozen former owner would swallow its share.
        let subject = self.subject(&format!("ask.*.{}.{partition}.*", Role::Orchestrator));
        let requests = self.client.subscribe(subject).await.map_err(transport)?;
        let mut answering = JoinSet::new();
        let answer_all = self.clone().answer_all(requests, partition, |nats, name| {
            nats.handlers.read().unwrap_or_else(PoisonError::into_inner).get(name).cloned()
        });
        answering.spawn(vital::guard("a partition's service", answer_all));
        self.settle().await?;
        Ok(Held { _requests: answering, inputs: Some(self.take_inputs(partition)) })
    }

    async fn answer_all(
        self: Arc<Self>,
        mut requests: Subscriber,
        partition: u8,
        find: impl Fn(&Self, &str) -> Option<EncodedHandler>,
    ) {
        let (mut draining, mut open) = (self.draining.subscribe(), true);
        loop {
            let request = tokio::select! {
                request = requests.next() => request,
                _ = draining.changed(), if open => {
                    // Those already on their way still arrive. It fails only on a connection that has closed.
                    let _ = requests.drain().await;
                    open = false;
                    continue;
                }
            };
            let Some(request) = request else { return };
            let Some(handler) = request.subject.rsplit('.').next().and_then(|name| find(&self, name)) else { continue };
            let (nats, busy) = (self.clone(), self.busy.clone());
            tokio::spawn(async move {
                let _busy = busy;
                if let Err(error) = nats.answer(request, partition, handler).await {
                    tracing::warn!(%error, "a request could not be answered");
                }
            });
        }
    }

    async fn answer(&self, request: Message, partition: u8, handler: EncodedHandler) -> Result<(), Error> {
        let (Some(from), Some(inbox)) = (Self::sender(&request.subject), Self::inbox(&request)) else { return Ok(()) };
        self.intake.confirm_ownership().await;
        let (headers, body) = match handler(from, self.unpack(request).await?).await {
            Ok(reply) => self.pack(reply).await?,
            // The partition's new owner may have this request too, and its answer is the one that counts.
            Err(Fault::Elsewhere(owner)) if owner == partition => return Ok(()),
            Err(fault) => {
                let mut headers = HeaderMap::new();
                headers.insert(FAILED, "1");
                (headers, encode(&fault)?)
            }
        };
        self.client.publish_with_headers(inbox, headers, body).await.map_err(transport)
    }
}
