//! What WhatsApp itself reports: statuses, errors, preferences, and changes of number or id.

use prusik_conversation::{Activity, Actor, Address, ConsentChange, Input, Progress, SendOutcome, Status};
use prusik_meta_adapter::{Arrival, Failure, Refusal, json, whatsapp_aliases};
use serde_json::Value;

use super::people::{People, address};
use crate::codes;
use crate::options::WHATSAPP;

pub(super) fn status(item: &Value, people: &People) -> Result<Arrival, String> {
    let external_id = json::id(&item["id"]).ok_or("a status with no message id")?;
    let name = json::label(&item["status"]);
    let progress = match name.as_str() {
        "sent" => Progress::Sent,
        "delivered" => Progress::Delivered,
        "read" | "played" => Progress::Read,
        "failed" => Progress::Failed,
        _ => return Err(format!("the unknown status `{name}`")),
    };
    let (error, outcome) = (progress == Progress::Failed).then(|| why_failed(&item["errors"][0])).unzip();
    // With no recipient, the reference can still lead to the conversation.
    let recipient = people.find(&item["recipient_user_id"], &item["recipient_id"]).unwrap_or_default();
    let key = format!("status:{external_id}:{name}");
    let status =
        Status { external_id, reference: json::id(&item["biz_opaque_callback_data"]), progress, error, outcome };
    Ok(Arrival { aliases: whatsapp_aliases(&recipient.address), key, input: Input::Status(status) })
}

fn why_failed(error: &Value) -> (String, SendOutcome) {
    let Some(code) = json::integer(&error["code"]) else {
        let reason = "WhatsApp gave no reason. Check the number's standing in WhatsApp Manager";
        return (reason.into(), SendOutcome::Failed { reason: reason.into() });
    };
    let detail = json::phrase(&error["error_data"]["details"]).or_else(|| json::phrase(&error["title"]));
    let failure = Failure::Refused(Refusal { code, detail, ..Refusal::default() });
    (failure.explain(&WHATSAPP, codes::advise).1, failure.outcome(&WHATSAPP, codes::advise))
}

/// An error about no message in particular can only be recorded.
pub(super) fn error(item: &Value, _: &People) -> Result<Arrival, String> {
    Err(format!("WhatsApp reported error {} about no message in particular", json::label(&item["code"])))
}

pub(super) fn preference(item: &Value, people: &People) -> Result<Arrival, String> {
    let address = people.find(&item["user_id"], &item["wa_id"])?.address;
    let aliases = whatsapp_aliases(&address);
    let [category, value, at] = ["category", "value", "timestamp"].map(|key| json::label(&item[key]));
    let (by, sent_at) =
        (Actor { name: "visitor".into(), via: "whatsapp settings".into() }, json::integer(&item["timestamp"]));
    let consent =
        |change| Input::Consent { by, change, address, sent_at: sent_at.map(|seconds| seconds.saturating_mul(1000)) };
    let input = match (category.as_str(), value.as_str()) {
        ("marketing_messages", "stop") => consent(ConsentChange::StopMarketing),
        ("marketing_messages", "resume") => consent(ConsentChange::ResumeMarketing),
        _ => Input::Activity {
            activity: Activity::Other { what: format!("set the preference `{category}` to `{value}`") },
        },
    };
    Ok(Arrival { key: format!("preference:{}:{category}:{value}:{at}", aliases.join(",")), aliases, input })
}

pub(super) fn id_update(item: &Value, _: &People) -> Result<Arrival, String> {
    let old = address(&item["user_id"]["previous"], &Value::Null);
    let new = address(&item["user_id"]["current"], &item["wa_id"]);
    let current = new.user_id.as_deref().ok_or("a change of user id with no new id")?;
    let key = format!("moved:{current}:{}", json::label(&item["timestamp"]));
    Ok(moved(&old, new, key))
}

/// `None` for a `system` message that names no new number or id.
pub(super) fn change_of_address(item: &Value, id: &str) -> Option<Arrival> {
    let system = &item["system"];
    let new = address(&system["user_id"], &system["wa_id"]);
    if system["type"] == "customer_identity_changed" || new == Address::default() {
        return None;
    }
    let mut old = address(&system["previous_user_id"], &item["from"]);
    old.user_id =
        old.user_id.or_else(|| old_id_in_words(system)).or(address(&item["from_user_id"], &Value::Null).user_id);
    Some(moved(&old, new, format!("message:{id}")))
}

/// Some notices give the old id only in their sentence. That begins with a name that the visitor chose, so only its
/// very end is read.
fn old_id_in_words(system: &Value) -> Option<String> {
    let rest = system["body"].as_str()?.strip_suffix(system["user_id"].as_str()?)?.strip_suffix(" to ")?;
    let (rest, old) = rest.rsplit_once(' ')?;
    address(&Value::Null, &old.into()).user_id.filter(|_| rest.ends_with(" changed from"))
}

/// The old names come first, so that the contact with the history is the one found.
fn moved(old: &Address, new: Address, key: String) -> Arrival {
    let mut aliases = whatsapp_aliases(old);
    for alias in whatsapp_aliases(&new) {
        if !aliases.contains(&alias) {
            aliases.push(alias);
        }
    }
    Arrival { aliases, key, input: Input::Activity { activity: Activity::Moved { address: new } } }
}
