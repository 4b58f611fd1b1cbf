//! What Meta refuses to send.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use axum::http::StatusCode;
use serde_json::Value;

use super::{Channel, Refusal, Sent, World, templates, unique};

const PAIR_BURST: f64 = 45.0;
const PAIR_GAP_SECONDS: f64 = 6.0;
const FILE_KINDS: [&str; 5] = ["image", "audio", "video", "document", "file"];

/// To whom, what text, and which buttons.
type Message = (String, String, Vec<(String, String)>);

pub(super) fn admit(world: &mut World, channel: Channel, node: &str, body: Value) -> Result<Sent, Refusal> {
    let ((to, text, mut buttons), id, may_reopen) = match channel {
        Channel::Whatsapp => (whatsapp(&body)?, unique("wamid.OUT"), body["type"] == "template"),
        Channel::Instagram => {
            let tagged = body["messaging_type"] == "MESSAGE_TAG" && body["tag"] == "HUMAN_AGENT";
            if tagged && world.human_agent_unreviewed {
                let refusal = Refusal::new(10, None, "The Human Agent feature has not been reviewed");
                return Err(Refusal { status: StatusCode::FORBIDDEN, ..refusal });
            }
            (instagram(&body)?, unique("mid.OUT"), tagged)
        }
    };
    if body["type"] == "template" {
        buttons = templates::admit(&world.templates, &body["template"])?;
    }
    let from = if node == "me" { channel.account_id() } else { node }.to_owned();
    let attached = body["type"].as_str().or(body["message"]["attachment"]["type"].as_str());
    if let Some(kind) = attached.filter(|kind| FILE_KINDS.contains(kind)) {
        require(world.uploads.get(&text).is_some_and(|file| file.channel == channel && file.kind == kind), "media id")?;
    }
    if !may_reopen && world.closed_windows.contains(&(channel, to.clone())) {
        return Err(match channel {
            Channel::Whatsapp => Refusal::new(131047, None, "The window has closed"),
            Channel::Instagram => Refusal::new(10, Some(2534022), "The window has closed"),
        });
    }
    if let Some(rates) = &mut world.rates {
        rates.admit(channel, &from, &to)?;
    }
    if let Some(left) = world.free_messages_left.as_mut().filter(|_| channel == Channel::Whatsapp) {
        let free = left.checked_sub(1).filter(|_| body["type"] != "template");
        *left = free.ok_or_else(|| Refusal::new(131042, None, "The account has no payment method"))?;
    }
    Ok(Sent { channel, from, to, text, buttons, id: world.next_id.take().unwrap_or(id), body })
}

fn whatsapp(body: &Value) -> Result<Message, Refusal> {
    require(body["messaging_product"] == "whatsapp", "messaging_product")?;
    if let reference @ Value::String(_) = &body["biz_opaque_callback_data"] {
        sized(reference, 512, "biz_opaque_callback_data")?;
    }
    let to = match &body["to"] {
        Value::Null => sized(&body["recipient"], 140, "recipient")?,
        to => sized(to, 140, "to")?.trim_start_matches('+').to_owned(),
    };
    require(to.contains('.') || !body["to"].is_null(), "recipient is no user id")?;
    match body["type"].as_str() {
        Some("text") => Ok((to, sized(&body["text"]["body"], 4096, "text.body")?, Vec::new())),
        Some("interactive") if body["interactive"]["type"] == "list" => {
            let action = &body["interactive"]["action"];
            sized(&action["button"], 20, "list button")?;
            let rows = list(&action["sections"]).iter().flat_map(|section| list(&section["rows"])).map(|row| {
                require(row.get("description").is_none_or(|it| sized(it, 72, "").is_ok()), "row description")?;
                Ok((sized(&row["title"], 24, "row title")?, sized(&row["id"], 200, "row id")?))
            });
            let rows = rows.collect::<Result<Vec<_>, Refusal>>()?;
            require((1..=10).contains(&rows.len()), "number of rows")?;
            require(HashSet::<&String>::from_iter(rows.iter().map(|(_, id)| id)).len() == rows.len(), "repeated row")?;
            Ok((to, sized(&body["interactive"]["body"]["text"], 4096, "interactive.body")?, rows))
        }
        Some("interactive") if body["interactive"]["type"] == "cta_url" => {
            let action = &body["interactive"]["action"];
            require(action["name"] == "cta_url", "action.name")?;
            let (label, url) = (&action["parameters"]["display_text"], &action["parameters"]["url"]);
            let button = (sized(label, 20, "display_text")?, sized(url, 2000, "url")?);
            Ok((to, sized(&body["interactive"]["body"]["text"], 1024, "interactive.body")?, vec![button]))
        }
        Some("interactive") => {
            let interactive = &body["interactive"];
            require(interactive["type"] == "button", "interactive.type")?;
            let buttons = list(&interactive["action"]["buttons"]).iter().map(|button| {
                require(button["type"] == "reply", "button type")?;
                Ok((
                    sized(&button["reply"]["title"], 20, "button title")?,
                    sized(&button["reply"]["id"], 256, "button id")?,
                ))
            });
            let buttons = buttons.collect::<Result<Vec<_>, Refusal>>()?;
            let (titles, ids): (HashSet<_>, HashSet<_>) = buttons.iter().cloned().unzip();
            require((1..=3).contains(&buttons.len()), "number of buttons")?;
            require(titles.len() == buttons.len() && ids.len() == buttons.len(), "repeated button")?;
            Ok((to, sized(&interactive["body"]["text"], 1024, "interactive.body")?, buttons))
        }
        Some("template") => template(&body["template"]).map(|()| (to, String::new(), Vec::new())),
        Some(kind) if FILE_KINDS.contains(&kind) => Ok((to, sized(&body[kind]["id"], 64, "media id")?, Vec::new())),
        _ => Err(Refusal::new(131051, None, "Unsupported message type")),
    }
}

fn template(template: &Value) -> Result<(), Refusal> {
    sized(&template["name"], 512, "template.name")?;
    sized(&template["language"]["code"], 16, "template.language.code")?;
    let parameters = list(&template["components"]).iter().flat_map(|component| list(&component["parameters"]));
    let values: Vec<&str> =
        parameters.filter(|it| it["type"] == "text").map(|it| it["text"].as_str().unwrap_or_default()).collect();
    if values.iter().any(|value| value.is_empty() || value.contains(['\n', '\t']) || value.contains("     ")) {
        return Err(Refusal::new(132012, None, "A variable is malformed"));
    }
    if values.concat().encode_utf16().count() > 1024 {
        return Err(Refusal::new(132005, None, "The template is too long"));
    }
    Ok(())
}

fn instagram(body: &Value) -> Result<Message, Refusal> {
    let to = sized(&body["recipient"]["id"], 140, "recipient.id")?;
    if let attachment @ Value::Object(_) = &body["message"]["attachment"] {
        require(body["message"]["text"].is_null(), "text beside an attachment")?;
        if attachment["type"] == "template" {
            let payload = &attachment["payload"];
            require(
                payload["template_type"] == "button" && (1..=3).contains(&list(&payload["buttons"]).len()),
                "template",
            )?;
            let buttons = list(&payload["buttons"]).iter().map(|button| {
                require(button["type"] == "web_url", "button type")?;
                Ok((sized(&button["title"], 20, "title")?, sized(&button["url"], 2000, "url")?))
            });
            return Ok((to, sized(&payload["text"], 640, "text")?, buttons.collect::<Result<_, Refusal>>()?));
        }
        return Ok((to, sized(&attachment["payload"]["attachment_id"], 64, "attachment_id")?, Vec::new()));
    }
    let text = sized(&body["message"]["text"], usize::MAX, "message.text")?;
    if text.len() > 1000 {
        return Err(Refusal::new(100, Some(2534038), "The text is too long"));
    }
    let replies = &body["message"]["quick_replies"];
    require(replies.is_null() || (1..=13).contains(&list(replies).len()), "number of quick replies")?;
    let buttons = list(replies).iter().map(|reply| {
        require(reply["content_type"] == "text", "content_type")?;
        // Instagram cuts a long title, where WhatsApp refuses it.
        let title = sized(&reply["title"], usize::MAX, "title")?.chars().take(20).collect();
        Ok((title, sized(&reply["payload"], 1000, "payload")?))
    });
    Ok((to, text, buttons.collect::<Result<_, Refusal>>()?))
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn sized(value: &Value, units_max: usize, name: &str) -> Result<String, Refusal> {
    let text = value.as_str().unwrap_or_default();
    require((1..=units_max).contains(&text.encode_utf16().count()), name).map(|()| text.into())
}

fn require(holds: bool, name: &str) -> Result<(), Refusal> {
    holds.then_some(()).ok_or_else(|| Refusal::new(100, None, &format!("Invalid parameter: {name}")))
}

/// Token buckets: one for each account, and one for each WhatsApp recipient.
pub(super) struct Rates {
    sends_per_second: f64,
    buckets: HashMap<String, (f64, Instant)>,
}

impl Rates {
    pub fn new(sends_per_second: u32) -> Self {
        Self { sends_per_second: sends_per_second.into(), buckets: HashMap::new() }
    }

    fn admit(&mut self, channel: Channel, from: &str, to: &str) -> Result<(), Refusal> {
        if !self.take(from, self.sends_per_second, self.sends_per_second) {
            return Err(Refusal::new(if channel == Channel::Whatsapp { 130429 } else { 613 }, None, "Too many sends"));
        }
        if channel == Channel::Whatsapp && !self.take(&format!("{from} {to}"), PAIR_BURST, 1.0 / PAIR_GAP_SECONDS) {
            return Err(Refusal::new(131056, None, "Too many sends to one recipient"));
        }
        Ok(())
    }

    fn take(&mut self, bucket: &str, size: f64, refill_per_second: f64) -> bool {
        let now = Instant::now();
        let (left, at) = self.buckets.entry(bucket.into()).or_insert((size, now));
        *left = size.min(*left + now.duration_since(*at).as_secs_f64() * refill_per_second);
        *at = now;
        let granted = *left >= 1.0;
        if granted {
            *left -= 1.0;
        }
        granted
    }
}
