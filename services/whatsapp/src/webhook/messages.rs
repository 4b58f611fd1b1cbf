//! What a visitor sent, and what staff sent from the WhatsApp Business app.

use prusik_conversation::{Activity, Echo, Inbound, Input};
use prusik_meta_adapter::{Arrival, json, whatsapp_aliases};
use serde_json::Value;

use super::people::{People, Person};
use super::{content, notices};

pub(super) fn read(item: &Value, people: &People) -> Result<Arrival, String> {
    let id = private_id(item)?;
    let kind = json::label(&item["type"]);
    if kind == "system"
        && let Some(moved) = notices::change_of_address(item, &id)
    {
        return Ok(moved);
    }
    let Person { address, name } = people.find(&item["from_user_id"], &item["from"])?;
    let (aliases, key) = (whatsapp_aliases(&address), format!("message:{id}"));
    if let Some(activity) = activity(&kind, &item[&kind])? {
        return Ok(Arrival { aliases, key, input: Input::Activity { activity } });
    }
    let (key, said) = match content::read(&kind, &item[&kind])? {
        Some(said) => (key, said),
        // The content may follow under the same id, and must not then pass for a duplicate.
        None => {
            (format!("placeholder:{id}"), Inbound { context: Some(content::why_missing(item)), ..Inbound::default() })
        }
    };
    let message = Inbound {
        external_id: Some(id),
        sent_at: json::time(&item["timestamp"]),
        address,
        name,
        context: json::join([said.context, content::origin(item)], " "),
        quoted: json::id(&item["context"]["id"]),
        ..said
    };
    Ok(Arrival { aliases, key, input: Input::Message(message) })
}

pub(super) fn read_echo(item: &Value, people: &People) -> Result<Arrival, String> {
    let id = private_id(item)?;
    let kind = json::label(&item["type"]);
    if matches!(kind.as_str(), "edit" | "revoke" | "reaction") {
        return Err(format!("the business's own `{kind}` in the phone app, which is not a reply"));
    }
    let Person { address, .. } = people.find(&item["to_user_id"], &item["to"])?;
    // Whatever its kind, a person has replied, so an echo that cannot be read still counts.
    let said = content::read(&kind, &item[&kind]).ok().flatten().unwrap_or_default();
    let text = if said.attachments.is_empty() && !said.text.is_empty() {
        said.text
    } else {
        format!("[{kind}] {}", said.text).trim_end().to_owned()
    };
    let (aliases, key) = (whatsapp_aliases(&address), format!("echo:{id}"));
    Ok(Arrival { aliases, key, input: Input::Echo(Echo { external_id: id, address, text }) })
}

fn private_id(item: &Value) -> Result<String, String> {
    if !item["group_id"].is_null() {
        return Err("a message in a group, where the agent does not speak".into());
    }
    json::id(&item["id"]).ok_or_else(|| "a message with no id".into())
}

/// `None` for the kinds that call for an answer.
fn activity(kind: &str, content: &Value) -> Result<Option<Activity>, String> {
    let target = |key| json::id(&content[key]).ok_or_else(|| format!("a `{kind}` that names no message"));
    Ok(Some(match kind {
        "reaction" => Activity::Reacted { target: target("message_id")?, emoji: json::phrase(&content["emoji"]) },
        "revoke" => Activity::Unsent { target: target("original_message_id")? },
        "edit" => {
            let kind = json::label(&content["message"]["type"]);
            let said = content::read(&kind, &content["message"][&kind])?.ok_or("an edit with no content")?;
            Activity::Edited { target: target("original_message_id")?, text: said.text }
        }
        "system" => Activity::Other { what: format!("WhatsApp reported `{}`", json::label(&content["type"])) },
        "request_welcome" => Activity::Other { what: "opened the chat".into() },
        _ => return Ok(None),
    }))
}
