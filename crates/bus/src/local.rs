//! The bus inside one process. It has no queue: a publish returns when the orchestrator has committed.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use futures::Stream;
use prusik_conversation::Envelope;
use tokio::sync::broadcast;

use crate::{Consumer, Error, Handler, Role};
use prusik_messages::{Fault, Request, Update};

const UPDATES_QUEUED_MAX: usize = 4096;

/// A [`Handler`] of the request that it is filed under.
type AnyHandler = Box<dyn Any + Send + Sync>;

pub(crate) struct Local {
    consumer: RwLock<Option<Consumer>>,
    handlers: RwLock<HashMap<(Role, &'static str), AnyHandler>>,
    updates: broadcast::Sender<Arc<Update>>,
}

impl Default for Local {
    fn default() -> Self {
        let updates = broadcast::Sender::new(UPDATES_QUEUED_MAX);
        Self { consumer: RwLock::default(), handlers: RwLock::default(), updates }
    }
}

impl Local {
    pub async fn publish(&self, from: Role, envelopes: Vec<Envelope>) -> Result<(), Error> {
        let consumer = self.consumer.read().unwrap_or_else(PoisonError::into_inner).clone();
        let consumer = consumer.ok_or(Error::NoService(Role::Orchestrator))?;
        let is_mixed = !envelopes.iter().all(Envelope::is_receipt);
        let receipts = envelopes.iter().filter(|envelope| is_mixed && envelope.is_receipt());
        let receipts = Vec::from_iter(receipts.map(|receipt| (from, receipt.clone())));
        let taken = consumer(envelopes.into_iter().map(|envelope| (from, envelope)).collect()).await;
        if taken == Err(Fault::Overloaded) && !receipts.is_empty() {
            consumer(receipts).await?;
        }
        Ok(taken?)
    }

    pub fn consume(&self, consumer: Consumer) {
        *self.consumer.write().unwrap_or_else(PoisonError::into_inner) = Some(consumer);
    }

    pub async fn request<R: Request>(&self, from: Role, trace: Option<String>, request: R) -> Result<R::Reply, Error> {
        let (to, find) = (request.to(), |any: &Box<dyn Any + Send + Sync>| any.downcast_ref().cloned());
        let handler: Option<Handler<R, R::Reply>> =
            self.handlers.read().unwrap_or_else(PoisonError::into_inner).get(&(to, R::NAME)).and_then(find);
        let answering = tokio::spawn(handler.ok_or(Error::NoService(to))?(from, trace, request));
        Ok(answering.await.map_err(|error| Error::Transport(error.to_string()))??)
    }

    pub fn serve<R: Request>(&self, role: Role, handler: Handler<R, R::Reply>) {
        self.handlers.write().unwrap_or_else(PoisonError::into_inner).insert((role, R::NAME), Box::new(handler));
    }

    pub fn broadcast(&self, update: Update) {
        // An error only means that nobody is listening.
        let _ = self.updates.send(Arc::new(update));
    }

    pub fn updates(&self) -> impl Stream<Item = Arc<Update>> + use<> {
        futures::stream::unfold(self.updates.subscribe(), |mut receiver| async move {
            loop {
                match receiver.recv().await {
                    Ok(update) => return Some((update, receiver)),
                    Err(broadcast::error::RecvError::Lagged(_)) => {}
                    Err(broadcast::error::RecvError::Closed) => return None,
                }
            }
        })
    }
}
