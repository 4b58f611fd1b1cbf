//! The bus inside one process. It has no queue: a publish returns when the orchestrator has committed.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use bytes::Bytes;
use futures::Stream;
use prusik_conversation::Envelope;
use tokio::sync::broadcast;

use crate::{Consumer, Error, Handler, Role};
use prusik_messages::Update;

const UPDATES_QUEUED_MAX: usize = 4096;

pub(crate) struct Local {
    consumer: RwLock<Option<Consumer>>,
    handlers: RwLock<HashMap<(Role, &'static str), Handler>>,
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
        consumer(envelopes.into_iter().map(|envelope| (from, envelope)).collect()).await.map_err(Error::Failed)
    }

    pub fn consume(&self, consumer: Consumer) {
        *self.consumer.write().unwrap_or_else(PoisonError::into_inner) = Some(consumer);
    }

    pub async fn request(&self, from: Role, to: Role, name: &'static str, body: Bytes) -> Result<Bytes, Error> {
        let handler = self.handlers.read().unwrap_or_else(PoisonError::into_inner).get(&(to, name)).cloned();
        let answering = tokio::spawn(handler.ok_or(Error::NoService(to))?(from, body));
        answering.await.map_err(|error| Error::Transport(error.to_string()))?.map_err(Error::Failed)
    }

    pub fn serve(&self, role: Role, name: &'static str, handler: Handler) {
        self.handlers.write().unwrap_or_else(PoisonError::into_inner).insert((role, name), handler);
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
