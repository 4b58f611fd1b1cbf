//! Rotating the master key in NATS. Each orchestrator reseals its own folder when it starts. A round of snapshots then
//! reseals the keys in the bucket, and the trim behind it removes all else that a former key has sealed.

use prusik_bus::now;
use prusik_conversation::Millis;
use prusik_messages::Fault;

use crate::replica::Replica;
use crate::snapshots::{Catalog, Resealing};

/// An adapter may go on sealing inputs to the former public key for a few seconds.
const ADAPTERS_NOTICE_MS: Millis = 10_000;

/// Asks for a round, if the current key has not had one. Says whether it did.
pub(crate) async fn begin(replica: &Replica, catalog: &Catalog) -> Result<bool, Fault> {
    let (master, key) = (replica.store.master(), replica.store.master().id());
    if !master.is_rotating() || catalog.resealing.as_ref().is_some_and(|resealing| resealing.key == key) {
        return Ok(false);
    }
    let resealing = Resealing { key, after: replica.journal.extent().await?.last, at: now() };
    let ask =
        |catalog: &mut Catalog| (catalog.wanted_after, catalog.resealing) = (resealing.after, Some(resealing.clone()));
    Catalog::change(replica, ask).await.map(|_| true)
}

/// Whether nothing in NATS needs a former key.
pub async fn is_resealed(replica: &Replica) -> Result<bool, Fault> {
    let (catalog, _) = Catalog::read(&replica.journal, &replica.store).await?;
    let is_ours = |it: &Resealing| it.key == replica.store.master().id() && catalog.trimmed > it.after;
    let Some(resealing) = catalog.resealing.clone().filter(is_ours) else { return Ok(false) };
    let oldest_input = replica.journal.oldest_input_at().await?.unwrap_or_else(now);
    Ok(oldest_input > resealing.at + ADAPTERS_NOTICE_MS)
}
