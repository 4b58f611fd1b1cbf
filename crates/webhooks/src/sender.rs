//! One try at one event.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use prusik_bus::now;
use prusik_committer::Committer;
use prusik_conversation::{Conversation, Millis};
use prusik_messages::Fault;
use prusik_partition::alerts::describe;
use prusik_store::{Alert, Edit, Error, Store, Transaction};
use serde_json::json;

use crate::receiver::Receiver;

const GIVE_UP_AFTER_MS: Millis = 3 * 24 * 60 * 60 * 1000;

/// An event that a restore lost may have had the same conversation and number, but it had another time.
fn webhook_id(Alert { at, conversation, seq, after_restore, .. }: &Alert) -> String {
    if *after_restore { format!("evt_{conversation}_{seq}_{at}") } else { format!("evt_{conversation}_{seq}") }
}

/// Gives nothing if it has been delivered meanwhile, or its conversation is gone.
fn body(store: &Store, alert: &Alert) -> Result<Option<String>, Error> {
    if !store.owes(alert)? {
        return Ok(None);
    }
    let (first, record) = (store.record_at(&alert.conversation, 1)?, store.record_at(&alert.conversation, alert.seq)?);
    let event = record.as_ref().and_then(|record| record.events.get(alert.seq.checked_sub(record.seq)? as usize));
    let (Some((kind, mut data)), Some(state)) =
        (event.and_then(describe), first.as_ref().and_then(Conversation::before))
    else {
        return Ok(None);
    };
    (data["conversation"], data["seq"]) = (json!(state.id), json!(alert.seq));
    (data["channel"], data["contact"]) = (json!(state.channel), json!(state.contact));
    if let Some(account) = &state.account {
        data["account_id"] = json!(account);
    }
    if let Some(call) = data["call"].as_u64() {
        data["call_id"] = json!(state.id.call_id(call as u32));
    }
    let timestamp = jiff::Timestamp::from_millisecond(alert.at).unwrap_or_default();
    Ok(Some(json!({"type": kind.name(), "timestamp": timestamp, "data": data}).to_string()))
}

struct Clear(Alert);

impl Edit for Clear {
    type Reply = ();

    fn partition(&self) -> u8 {
        self.0.conversation.partition()
    }

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        transaction.clear_alert(&self.0);
        Ok(())
    }
}

pub(crate) struct Sender {
    pub committer: Committer,
    receiver: Receiver,
    /// So that a first try and a retry of one event never overlap.
    under_way: Mutex<HashSet<Alert>>,
}

impl Sender {
    pub fn new(committer: Committer, receiver: Receiver) -> Self {
        Self { committer, receiver, under_way: Mutex::default() }
    }

    /// An error means that the try failed and the event is still owed.
    pub async fn try_once(&self, alert: Alert) -> Result<(), Fault> {
        let is_ours = self.committer.owned().contains(alert.conversation.partition());
        if !is_ours || self.committer.has_failed() || !self.under_way().insert(alert.clone()) {
            return Ok(());
        }
        let result = self.post_and_clear(alert.clone()).await;
        self.under_way().remove(&alert);
        result
    }

    async fn post_and_clear(&self, alert: Alert) -> Result<(), Fault> {
        let wanted = alert.clone();
        let sent = match self.committer.read_owned(move |store| Ok(body(store, &wanted)?)).await {
            Ok(Some(body)) => self.receiver.post(webhook_id(&alert), body).await,
            nothing => nothing.map(drop),
        };
        match sent {
            Ok(()) => {}
            Err(error) if now() - alert.at <= GIVE_UP_AFTER_MS => return Err(error),
            Err(error) => {
                let (id, kind) = (webhook_id(&alert), &alert.kind);
                tracing::warn!(%error, id, kind, "an event webhook is dropped after three days. Check its receiver");
            }
        }
        // After a failure it is sent again, under the same id.
        let _ = self.committer.edit(Clear(alert)).await;
        Ok(())
    }

    fn under_way(&self) -> MutexGuard<'_, HashSet<Alert>> {
        self.under_way.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
