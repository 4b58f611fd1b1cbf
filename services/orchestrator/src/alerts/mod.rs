//! Event webhooks, signed as Standard Webhooks.
//!
//! A commit only notes which event is owed. Sending happens here, from the log, so a dead receiver holds nothing up.

mod kinds;
mod queue;
mod receiver;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use kinds::{Repeats, concerns, log};
use prusik_bus::now;
use prusik_conversation::{Conversation, ConversationId, Event, Millis};
use prusik_store::{Alert, Error, Store};
pub(crate) use queue::deliver;
pub(crate) use receiver::Receiver;
use serde_json::json;

use crate::engine::Engine;

const GIVE_UP_AFTER_MS: Millis = 3 * 24 * 60 * 60 * 1000;

/// What a commit notes of an event.
pub(crate) fn owed(
    log: &Store,
    at: Millis,
    conversation: &ConversationId,
    seq: u64,
    event: &Event,
) -> Result<Alert, Error> {
    let kind = kinds::describe(event).map(|(kind, _)| kind.to_owned()).unwrap_or_default();
    Ok(Alert { at, conversation: conversation.clone(), seq, kind, after_restore: log.restored_at()?.is_some() })
}

/// An event that a restore lost may have had the same conversation and number, but it had another time.
fn webhook_id(Alert { at, conversation, seq, after_restore, .. }: &Alert) -> String {
    if *after_restore { format!("evt_{conversation}_{seq}_{at}") } else { format!("evt_{conversation}_{seq}") }
}

/// Gives nothing if it has been delivered meanwhile, or its conversation is gone.
fn body(log: &Store, alert: &Alert) -> Result<Option<String>, Error> {
    if !log.owes(alert)? {
        return Ok(None);
    }
    let (first, record) = (log.record_at(&alert.conversation, 1)?, log.record_at(&alert.conversation, alert.seq)?);
    let event = record.as_ref().and_then(|record| record.events.get(alert.seq.checked_sub(record.seq)? as usize));
    let (Some((kind, mut data)), Some(state)) =
        (event.and_then(kinds::describe), first.as_ref().and_then(Conversation::before))
    else {
        return Ok(None);
    };
    (data["conversation"], data["seq"]) = (json!(state.id), json!(alert.seq));
    (data["channel"], data["contact"]) = (json!(state.channel), json!(state.contact));
    if let Some(call) = data["call"].as_u64() {
        data["call_id"] = json!(state.id.call_id(call as u32));
    }
    let timestamp = jiff::Timestamp::from_millisecond(alert.at).unwrap_or_default();
    Ok(Some(json!({"type": kind, "timestamp": timestamp, "data": data}).to_string()))
}

struct Courier {
    engine: Arc<Engine>,
    /// So that a first try and a retry of one event never overlap.
    under_way: Mutex<HashSet<Alert>>,
}

impl Courier {
    fn under_way(&self) -> MutexGuard<'_, HashSet<Alert>> {
        self.under_way.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An error means that the try failed and the event is still owed.
    async fn try_once(&self, alert: Alert) -> Result<(), String> {
        let is_ours = self.engine.owned.borrow().contains(alert.conversation.partition());
        // After a failed write, the log may show what is not on disk.
        if !is_ours || self.engine.failure.get().is_some() || !self.under_way().insert(alert.clone()) {
            return Ok(());
        }
        let result = self.post_and_clear(alert.clone()).await;
        self.under_way().remove(&alert);
        result
    }

    async fn post_and_clear(&self, alert: Alert) -> Result<(), String> {
        let (Some(receiver), wanted) = (&self.engine.options.events, alert.clone()) else { return Ok(()) };
        let sent = match self.read(move |log| body(log, &wanted)).await {
            Ok(Some(body)) => receiver.post(webhook_id(&alert), body).await,
            nothing => nothing.map(drop),
        };
        match sent {
            Ok(()) => {}
            Err(error) if now() - alert.at <= GIVE_UP_AFTER_MS => return Err(error),
            Err(error) => {
                let (id, kind) = (webhook_id(&alert), &alert.kind);
                tracing::warn!(error, id, kind, "an event webhook is dropped after three days. Check its receiver");
            }
        }
        let cleared = self.engine.commit_for_contact(move |committer| {
            committer.enter(alert.conversation.partition())?;
            committer.transaction.clear_alert(&alert);
            Ok(())
        });
        // After a failure it is sent again, under the same id.
        let _ = cleared.await;
        Ok(())
    }

    /// With no wait for the journal, as `Engine::read` makes: a partition's owner has all of it.
    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Store) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, String> {
        let log = self.engine.log.clone();
        let result = tokio::task::spawn_blocking(move || read(&log)).await.map_err(|error| error.to_string())?;
        result.map_err(|error| error.to_string())
    }
}
