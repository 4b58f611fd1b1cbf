//! One item of `messaging`.
//!
//! Deletions, reads, edits and reactions carry the id of the message that they are about, so each key names its kind.

use prusik_conversation::{Activity, Address, Echo, Inbound, Input, Progress, Status};
use prusik_meta_adapter::{Arrival, json};
use serde_json::Value;

use super::content;

pub(super) fn read(item: &Value, account_id: &str) -> Result<Arrival, String> {
    let message = &item["message"];
    let sender = json::id(&item["sender"]["id"]).ok_or("an event with no sender")?;
    if message["is_self"] == true {
        return Err("a message from the account to itself".into());
    }
    if message["is_echo"] == true || sender == account_id {
        return echo(item, account_id);
    }
    let address = Address { user_id: Some(sender.clone()), phone: None };
    let headed =
        |id| Inbound { external_id: Some(id), sent_at: json::time(&item["timestamp"]), address, ..Inbound::default() };
    let (key, input) = if message.is_object() && message["is_deleted"] != true {
        let id = mid(message)?;
        let kind = if message["is_unsupported"] == true { "placeholder" } else { "message" };
        (format!("{kind}:{id}"), Input::Message(content::read(message, headed(id))))
    } else if let postback @ Value::Object(_) = &item["postback"] {
        let (id, choice) = (mid(postback)?, json::id(&postback["payload"]));
        let text = json::phrase(&postback["title"]).or_else(|| choice.clone()).ok_or("a postback with no content")?;
        let context = content::referral(&postback["referral"]);
        (format!("postback:{id}"), Input::Message(Inbound { text, choice, context, ..headed(id) }))
    } else if item["read"].is_object() {
        let external_id = mid(&item["read"])?;
        let key = format!("read:{external_id}");
        (
            key,
            Input::Status(Status {
                external_id,
                reference: None,
                progress: Progress::Read,
                error: None,
                outcome: None,
            }),
        )
    } else {
        activity(item, &sender).map(|(key, activity)| (key, Input::Activity { activity }))?
    };
    Ok(Arrival { aliases: vec![sender], key, input })
}

fn activity(item: &Value, sender: &str) -> Result<(String, Activity), String> {
    let at = json::label(&item["timestamp"]);
    if item["message"].is_object() {
        let target = mid(&item["message"])?;
        Ok((format!("unsent:{target}"), Activity::Unsent { target }))
    } else if let reaction @ Value::Object(_) = &item["reaction"] {
        let (target, action) = (mid(reaction)?, json::label(&reaction["action"]));
        let shown = json::phrase(&reaction["emoji"]).or_else(|| json::phrase(&reaction["reaction"]));
        let emoji = (action != "unreact").then(|| shown.unwrap_or_else(|| "a reaction".into()));
        Ok((format!("reaction:{target}:{action}:{at}"), Activity::Reacted { target, emoji }))
    } else if let edit @ Value::Object(_) = &item["message_edit"] {
        let (target, text) = (mid(edit)?, json::text(&edit["text"]).ok_or("an edit with no text")?);
        let version = json::integer(&edit["num_edit"]).map_or(at, |count| count.to_string());
        Ok((format!("edit:{target}:{version}"), Activity::Edited { target, text }))
    } else if let Some(what) = content::referral(&item["referral"]) {
        Ok((format!("referral:{sender}:{at}"), Activity::Other { what }))
    } else {
        Err("an event of an unknown kind".into())
    }
}

/// In an echo the business is the sender, so the contact is the recipient.
fn echo(item: &Value, account_id: &str) -> Result<Arrival, String> {
    let message = &item["message"];
    if !message.is_object() || message["is_deleted"] == true {
        return Err("the business's own reaction, edit, read or deletion, which is not a reply".into());
    }
    let visitor =
        json::id(&item["recipient"]["id"]).filter(|id| id != account_id).ok_or("an echo with no recipient")?;
    let external_id = mid(message)?;
    let text = json::text(&message["text"]).unwrap_or_else(|| match &message["attachments"][0]["type"] {
        Value::Null => "[unsupported]".into(),
        kind => format!("[{}]", json::label(kind)),
    });
    let (key, address) = (format!("echo:{external_id}"), Address { user_id: Some(visitor.clone()), phone: None });
    Ok(Arrival { aliases: vec![visitor], key, input: Input::Echo(Echo { external_id, address, text }) })
}

fn mid(event: &Value) -> Result<String, String> {
    json::id(&event["mid"]).ok_or_else(|| "an event with no message id".into())
}
