//! Tells the bus which partition takes each queued input.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::FutureExt;
use futures::future::BoxFuture;
use prusik_bus::{Router, now};
use prusik_conversation::Envelope;
use prusik_messages::{Fault, Role};
use prusik_partition::Homes;
use prusik_replication::Replica;
use prusik_store::Store;

pub(crate) struct Contacts {
    store: Arc<Store>,
    replica: Arc<Replica>,
    homes: Mutex<Homes>,
}

impl Contacts {
    pub fn new(store: Arc<Store>, replica: Arc<Replica>) -> Self {
        Self { store, replica, homes: Mutex::default() }
    }

    fn homes(&self) -> MutexGuard<'_, Homes> {
        self.homes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Router for Contacts {
    fn begin(&self) {
        *self.homes() = Homes::default();
    }

    fn catch_up(&self) -> BoxFuture<'_, Result<(), Fault>> {
        self.replica.catch_up().boxed()
    }

    fn holds_lease(&self) -> bool {
        self.replica.holds_lease()
    }

    fn route(&self, from: Role, envelope: &Envelope) -> Result<Option<u8>, Fault> {
        if !from.may_publish(envelope) {
            tracing::error!(role = %from, "an input that this role may not publish was dropped");
            return Ok(None);
        }
        self.homes().of(&self.store.begin(), envelope, now())
    }

    fn is_committed(&self, Envelope { channel, dedup_key, .. }: &Envelope) -> bool {
        dedup_key.as_ref().is_some_and(|key| self.store.begin().has_seen(*channel, key, now()).unwrap_or(false))
    }
}
