//! Which partition a queued input belongs to, before the inputs ahead of it are committed.
//!
//! Every orchestrator reads the whole queue in order and asks this of each input. They reach the same answers, so a
//! person's inputs meet in one partition, in order, whichever of their aliases each one carries.

use std::collections::HashMap;

use prusik_conversation::{Channel, Envelope, Millis, partition_of};
use prusik_messages::Fault;

use crate::routing::referred_to;
use crate::storage::Storage;

const CLAIMS_UNSWEPT_MIN: usize = 1024;

#[derive(Default)]
pub struct Homes {
    /// Where an alias will lead once the input with this duplicate key is committed.
    claims: HashMap<(Channel, String), (u8, String)>,
    sweep_at: usize,
}

impl Homes {
    /// Gives nothing for an input that is committed already.
    pub fn of(&mut self, storage: &dyn Storage, envelope: &Envelope, now: Millis) -> Result<Option<u8>, Fault> {
        let (channel, key) = (envelope.channel, envelope.dedup_key.as_ref());
        if key.map_or(Ok(false), |key| storage.has_seen(channel, key, now))? {
            return Ok(None);
        }
        if let Some(conversation) = referred_to(envelope) {
            return Ok(Some(conversation.partition()));
        }
        let mut found = Vec::new();
        for alias in &envelope.aliases {
            found.push(match self.claims.get(&(channel, alias.clone())) {
                Some((home, key)) if !storage.has_seen(channel, key, now)? => Some(*home),
                _ => storage.contact_of(channel, alias)?.map(|contact| partition_of(&contact)),
            });
        }
        let known = found.iter().flatten().next().copied();
        let home = known.unwrap_or_else(|| envelope.partition());
        if let Some(key) = key.filter(|_| known.is_some() || envelope.input.opens_a_conversation()) {
            let moving = envelope.aliases.iter().zip(found).filter(|(_, found)| *found != Some(home));
            self.claims.extend(moving.map(|(alias, _)| ((channel, alias.clone()), (home, key.clone()))));
        }
        if self.claims.len() > self.sweep_at {
            self.claims.retain(|(channel, _), (_, key)| storage.has_seen(*channel, key, now) != Ok(true));
            self.sweep_at = CLAIMS_UNSWEPT_MIN.max(2 * self.claims.len());
        }
        Ok(Some(home))
    }
}
