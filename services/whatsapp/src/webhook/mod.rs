//! A webhook body as inputs. Every item gets an outcome of its own.

mod content;
mod messages;
mod notices;
mod people;

use prusik_conversation::Envelope;
use prusik_meta_adapter::json::{self, Node};
use prusik_meta_adapter::{Arrival, Batch};
use serde_json::Value;
use serde_json::value::RawValue;

use self::people::People;
use crate::options::WHATSAPP;

type Translate = fn(&Value, &People) -> Result<Arrival, String>;

/// The envelopes of a body, oldest first. `accounts` are phone number ids. Fails only if the body is not JSON.
pub fn read_webhook(body: &[u8], accounts: &[String]) -> Result<Vec<Envelope>, String> {
    Batch::read(&WHATSAPP, accounts, body, |batch, entry| {
        let changes = Node::of(entry).list("changes");
        if changes.is_empty() {
            batch.skip(entry, "an entry with no changes".into());
        }
        changes.into_iter().for_each(|change| read_change(batch, change));
    })
}

fn read_change(batch: &mut Batch, raw: &RawValue) {
    let change = Node::of(raw);
    let (field, value) = (json::label(&change.value("field")), change.node("value"));
    // The field decides, because `history` also holds messages, and old chats must never be answered.
    let lists: &[(&str, Translate)] = match field.as_str() {
        "messages" => &[("messages", messages::read), ("statuses", notices::status), ("errors", notices::error)],
        "smb_message_echoes" => &[("message_echoes", messages::read_echo)],
        "user_id_update" => &[("user_id_update", notices::id_update)],
        "user_preferences" => &[("user_preferences", notices::preference)],
        _ => return batch.skip(raw, format!("a `{field}` event, which is no part of a live conversation")),
    };
    let number = value.node("metadata").value("phone_number_id");
    if batch.enter(raw, &number).is_none() {
        return;
    }
    let people = People::of(&value.list("contacts"));
    let mut empty = true;
    for (key, translate) in lists {
        for item in value.list(key) {
            empty = false;
            batch.add(item, |item| translate(item, &people));
        }
    }
    if empty {
        batch.skip(raw, format!("a `{field}` event with no items"));
    }
}
