//! Queues for the parsers, in which no one sender has all the places.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use lru::LruCache;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

const NETWORKS_KEPT_MAX: usize = 50_000;

/// Where each web visitor's latest file came from. The key is their alias, and none of it is stored.
static NETWORKS: LazyLock<Mutex<LruCache<String, IpAddr>>> = LazyLock::new(|| Mutex::new(LruCache::unbounded()));

/// Keys cost nothing, so on the web it is the address that counts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Sender {
    Network(IpAddr),
    Visitor(String),
}

pub(crate) fn note_network(visitor: String, network: IpAddr) {
    let mut networks = NETWORKS.lock().unwrap_or_else(PoisonError::into_inner);
    networks.put(visitor, network);
    if networks.len() > NETWORKS_KEPT_MAX {
        networks.pop_lru();
    }
}

pub(super) struct Queue {
    places: Semaphore,
    sender_places: usize,
    senders: Mutex<BTreeMap<Sender, Weak<Semaphore>>>,
}

impl Queue {
    pub const fn new(places: usize, sender_places: usize) -> Self {
        Self { places: Semaphore::const_new(places), sender_places, senders: Mutex::new(BTreeMap::new()) }
    }

    /// A sender's surplus waits in a line of its own, so others pass it.
    pub async fn place(&self, visitor: &str) -> Option<(OwnedSemaphorePermit, SemaphorePermit<'_>)> {
        let network = NETWORKS.lock().unwrap_or_else(PoisonError::into_inner).get(visitor).copied();
        let own = self.line_of(network.map_or_else(|| Sender::Visitor(visitor.into()), Sender::Network));
        Some((own.acquire_owned().await.ok()?, self.places.acquire().await.ok()?))
    }

    fn line_of(&self, sender: Sender) -> Arc<Semaphore> {
        let mut senders = self.senders.lock().unwrap_or_else(PoisonError::into_inner);
        senders.get(&sender).and_then(Weak::upgrade).unwrap_or_else(|| {
            let own = Arc::new(Semaphore::new(self.sender_places));
            senders.retain(|_, other| other.strong_count() > 0);
            senders.insert(sender, Arc::downgrade(&own));
            own
        })
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn the_visitors_of_one_address_share_its_places() {
        let (queue, id) = (Queue::new(2, 1), |number: u64| format!("visitor {number}"));
        [1, 2].into_iter().for_each(|number| note_network(id(number), [192, 0, 2, 1].into()));
        let first = queue.place(&id(1)).now_or_never();
        assert!(first.is_some() && queue.place(&id(2)).now_or_never().is_none());
        assert!(queue.place(&id(3)).now_or_never().is_some());
        drop(first);
        assert!(queue.place(&id(2)).now_or_never().is_some());
    }
}
