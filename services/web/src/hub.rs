//! Hands the bus's updates to the open streams of the visitor whom they concern.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use prusik_messages::{Update, WEB_CHANNEL};
use tokio::sync::broadcast;

use crate::error::Error;

pub(crate) const VISITOR_STREAMS_MAX: usize = 8;
const ADDRESS_STREAMS_MAX: usize = 256;
const STREAMS_MAX: usize = 10_000;
/// A reader that falls further behind catches up from the log.
const UPDATES_QUEUED_MAX: usize = 16;
const FULL_WAIT: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(crate) struct Hub(Mutex<Streams>);

#[derive(Default)]
struct Streams {
    by_alias: HashMap<String, Audience>,
    /// `None` stands for every address when they are not limited.
    by_address: HashMap<Option<IpAddr>, usize>,
    count: usize,
}

struct Audience {
    updates: broadcast::Sender<Arc<Update>>,
    count: usize,
}

/// Holds its place until it is dropped.
pub(crate) struct Subscription {
    pub updates: broadcast::Receiver<Arc<Update>>,
    hub: Arc<Hub>,
    alias: String,
    address: Option<IpAddr>,
}

impl Hub {
    pub fn start(mut updates: BoxStream<'static, Arc<Update>>) -> Arc<Self> {
        let hub = Arc::new(Self::default());
        let weak = Arc::downgrade(&hub);
        prusik_bus::vital::spawn("following conversations", async move {
            while let (Some(update), Some(hub)) = (updates.next().await, weak.upgrade()) {
                hub.forward(&update);
            }
        });
        hub
    }

    pub fn subscribe(self: &Arc<Self>, alias: &str, address: Option<IpAddr>) -> Result<Subscription, Error> {
        let full = |who: &str, max: usize| {
            Err(Error::too_many(format!("One {who} may have {max} event streams open. Close one first."), FULL_WAIT))
        };
        let mut streams = self.streams();
        if streams.by_alias.get(alias).is_some_and(|audience| audience.count >= VISITOR_STREAMS_MAX) {
            return full("visitor", VISITOR_STREAMS_MAX);
        }
        if address.is_some() && streams.by_address.get(&address).is_some_and(|&count| count >= ADDRESS_STREAMS_MAX) {
            return full("address", ADDRESS_STREAMS_MAX);
        }
        if streams.count >= STREAMS_MAX {
            return Err(Error::unavailable("Too many event streams are open."));
        }
        streams.count += 1;
        *streams.by_address.entry(address).or_default() += 1;
        let nobody = || Audience { updates: broadcast::Sender::new(UPDATES_QUEUED_MAX), count: 0 };
        let audience = streams.by_alias.entry(alias.into()).or_insert_with(nobody);
        audience.count += 1;
        Ok(Subscription { updates: audience.updates.subscribe(), hub: self.clone(), alias: alias.into(), address })
    }

    fn forward(&self, update: &Arc<Update>) {
        let Some(visitor) = update.visitor.as_ref().filter(|visitor| visitor.channel == WEB_CHANNEL) else { return };
        if let Some(audience) = self.streams().by_alias.get(&visitor.alias) {
            // An error only means that the last reader is just leaving.
            let _ = audience.updates.send(update.clone());
        }
    }

    fn streams(&self) -> MutexGuard<'_, Streams> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let was_last = |count: &mut usize| {
            *count -= 1;
            *count == 0
        };
        let mut streams = self.hub.streams();
        streams.count -= 1;
        if streams.by_alias.get_mut(&self.alias).is_some_and(|audience| was_last(&mut audience.count)) {
            streams.by_alias.remove(&self.alias);
        }
        if streams.by_address.get_mut(&self.address).is_some_and(was_last) {
            streams.by_address.remove(&self.address);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_a_bounded_number_of_streams_and_closed_ones_leave_nothing_behind() {
        let (hub, address) = (Arc::new(Hub::default()), Some(IpAddr::from([192, 0, 2, 1])));
        let open: Vec<_> = (0..ADDRESS_STREAMS_MAX).map(|n| hub.subscribe(&n.to_string(), address).unwrap()).collect();
        assert!(hub.subscribe("another", address).is_err());
        assert!(hub.subscribe("another", Some(IpAddr::from([192, 0, 2, 2]))).is_ok());
        drop(open);
        let streams = hub.streams();
        assert_eq!((streams.count, streams.by_alias.len(), streams.by_address.len()), (0, 0, 0));
    }
}
