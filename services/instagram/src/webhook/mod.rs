//! A webhook body as inputs. Every item gets an outcome of its own.

mod content;
mod events;

use prusik_conversation::Envelope;
use prusik_meta_adapter::Batch;
use prusik_meta_adapter::json::{self, Node};
use serde_json::value::RawValue;

use crate::options::INSTAGRAM;

/// The account that the dashboard's Test buttons name.
const TEST_ACCOUNT: &str = "0";

/// The envelopes of a body, oldest first. Fails only if the body is not JSON.
pub fn read_webhook(body: &[u8], accounts: &[String]) -> Result<Vec<Envelope>, String> {
    Batch::read(&INSTAGRAM, accounts, body, read_entry)
}

fn read_entry(batch: &mut Batch, raw: &RawValue) {
    let entry = Node::of(raw);
    let account = entry.value("id");
    match json::id(&account).as_deref() {
        Some(TEST_ACCOUNT) => return batch.skip(raw, "a test from Meta's app dashboard; the webhook works".into()),
        Some(_) => {}
        None => return batch.skip(raw, "an entry that names no account".into()),
    }
    let Some(ours) = batch.enter(raw, &account) else { return };
    let [messaging, standby, changes] = ["messaging", "standby", "changes"].map(|key| entry.list(key));
    if messaging.is_empty() && standby.is_empty() && changes.is_empty() {
        batch.skip(raw, "an entry with no items".into());
    }
    for item in messaging {
        batch.add(item, |item| events::read(item, ours));
    }
    for item in standby {
        batch.skip(item, "an event on standby: another app owns the thread, and answers it".into());
    }
    for item in changes {
        let field = json::label(&Node::of(item).value("field"));
        batch.skip(item, format!("a `{field}` change, which is not a direct message"));
    }
}
