//! Webhook bodies with the current time and fresh ids. Post one twice to repeat it, or post them in any order.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ring::hmac;
use serde_json::{Value, json};

use super::{BUSINESS_ACCOUNT_ID, Channel, Hosted, Sent, unique};

const BUSINESS_PHONE: &str = "442079460000";

/// A customer. Change the fields to give them a name, or both ids.
#[derive(Debug, Clone)]
pub struct Person {
    pub channel: Channel,
    /// The id of the account that they write to.
    pub account: String,
    pub phone: Option<String>,
    pub user_id: Option<String>,
    pub name: String,
}

impl Person {
    /// On WhatsApp, an id with a dot is a business-scoped id and any other is a phone.
    pub fn new(channel: Channel, id: &str) -> Self {
        let is_phone = channel == Channel::Whatsapp && !id.contains('.');
        Self {
            channel,
            account: channel.account_id().into(),
            phone: is_phone.then(|| id.into()),
            user_id: (!is_phone).then(|| id.into()),
            name: "Odile".into(),
        }
    }

    pub fn text(&self, text: &str) -> Value {
        match self.channel {
            Channel::Whatsapp => self.message(json!({"type": "text", "text": {"body": text}})),
            Channel::Instagram => self.message(json!({"text": text})),
        }
    }

    pub fn tap(&self, title: &str, id: &str) -> Value {
        self.message(match self.channel {
            Channel::Whatsapp => {
                let reply = json!({"type": "button_reply", "button_reply": {"id": id, "title": title}});
                json!({"type": "interactive", "interactive": reply})
            }
            Channel::Instagram => json!({"text": title, "quick_reply": {"payload": id}}),
        })
    }

    /// An image, audio, video or document, as the file's type says.
    pub fn media(&self, file: &Hosted, caption: Option<&str>) -> Value {
        let kind = ["image", "audio", "video"].into_iter().find(|kind| file.mime.starts_with(kind));
        self.message(match self.channel {
            Channel::Whatsapp => {
                let kind = kind.unwrap_or("document");
                json!({"type": kind, kind: {"id": file.id, "mime_type": file.mime, "caption": caption}})
            }
            Channel::Instagram => {
                json!({"text": caption, "attachments": [{"type": kind.unwrap_or("file"), "payload": {"url": file.url}}]})
            }
        })
    }

    /// Any message. `fields` go in WhatsApp's item or Instagram's `message`, and may set its id.
    pub fn message(&self, fields: Value) -> Value {
        match self.channel {
            Channel::Whatsapp => {
                let item = json!({"from": self.phone, "from_user_id": self.user_id, "id": unique("wamid.IN")});
                self.change("messages", "messages", merge(item, fields))
            }
            Channel::Instagram => self.event(json!({"message": merge(json!({"mid": unique("mid.IN")}), fields)})),
        }
    }

    /// Any item of a WhatsApp change.
    pub fn change(&self, field: &str, list: &str, item: Value) -> Value {
        let value = json!({
            "messaging_product": "whatsapp",
            "metadata": {"display_phone_number": BUSINESS_PHONE, "phone_number_id": self.account},
            "contacts": [{"profile": {"name": self.name}, "wa_id": self.phone, "user_id": self.user_id}],
            list: [merge(json!({"timestamp": now().as_secs().to_string()}), item)],
        });
        let entry = json!({"id": BUSINESS_ACCOUNT_ID, "changes": [{"field": field, "value": value}]});
        without_nulls(json!({"object": "whatsapp_business_account", "entry": [entry]}))
    }

    /// Any Instagram event, such as `{"reaction": ...}`.
    pub fn event(&self, fields: Value) -> Value {
        let at = now().as_millis() as u64;
        let item = json!({"sender": {"id": self.user_id}, "recipient": {"id": self.account}, "timestamp": at});
        let entry = json!({"id": self.account, "time": at, "messaging": [merge(item, fields)]});
        without_nulls(json!({"object": "instagram", "entry": [entry]}))
    }

    /// Staff reply to this person from the phone app.
    pub fn staff_echo(&self, text: &str) -> Value {
        self.echo(&unique("APP"), text)
    }

    fn echo(&self, id: &str, text: &str) -> Value {
        match self.channel {
            Channel::Whatsapp => {
                let item = json!({"from": BUSINESS_PHONE, "to": self.phone, "to_user_id": self.user_id, "id": id});
                self.change(
                    "smb_message_echoes",
                    "message_echoes",
                    merge(item, json!({"type": "text", "text": {"body": text}})),
                )
            }
            Channel::Instagram => self.event(json!({
                "sender": {"id": self.account},
                "recipient": {"id": self.user_id},
                "message": {"mid": id, "text": text, "is_echo": true},
            })),
        }
    }
}

impl Sent {
    pub fn recipient(&self) -> Person {
        Person { account: self.from.clone(), ..Person::new(self.channel, &self.to) }
    }

    /// The recipient taps a button, a row or a template's quick reply.
    pub fn tap(&self, title: &str) -> Value {
        let (person, context) = (self.recipient(), json!({"from": BUSINESS_PHONE, "id": self.id}));
        let (_, id) = self.buttons.iter().find(|(own, _)| own == title).expect("a button with that title");
        if self.channel == Channel::Instagram {
            return person.tap(title, id);
        }
        let kind = if self.body["interactive"]["type"] == "list" { "list_reply" } else { "button_reply" };
        person.message(match self.body["type"].as_str() {
            Some("template") => json!({"type": "button", "context": context, "button": {"text": title, "payload": id}}),
            _ => json!({"type": "interactive", "context": context, "interactive": {"type": kind, kind: {"id": id, "title": title}}}),
        })
    }

    /// What Instagram sends back for each message.
    pub fn echo(&self) -> Value {
        self.recipient().echo(&self.id, &self.text)
    }

    /// `sent`, `delivered` or `read`. Instagram has only `read`.
    pub fn status(&self, status: &str) -> Value {
        match self.channel {
            Channel::Whatsapp => self.whatsapp_status(json!({"status": status})),
            Channel::Instagram => self.recipient().event(json!({status: {"mid": self.id}})),
        }
    }

    /// WhatsApp's later word that the message was not delivered.
    pub fn failed(&self, code: i64) -> Value {
        self.whatsapp_status(json!({"status": "failed", "errors": [{"code": code, "title": "A scripted fault"}]}))
    }

    fn whatsapp_status(&self, fields: Value) -> Value {
        let person = self.recipient();
        let item = json!({
            "id": self.id,
            "recipient_id": person.phone,
            "recipient_user_id": person.user_id,
            "biz_opaque_callback_data": self.body["biz_opaque_callback_data"],
        });
        person.change("messages", "statuses", merge(item, fields))
    }
}

/// One body with the entries of all, which must be of one channel.
pub fn batch(bodies: &[Value]) -> Value {
    let entries: Vec<&Value> = bodies.iter().filter_map(|body| body["entry"].as_array()).flatten().collect();
    json!({"object": bodies[0]["object"], "entry": entries})
}

/// The same body, as if its items had been sent that long ago.
pub fn aged(body: Value, age: Duration) -> Value {
    dated(body, now() - age)
}

/// The same body, for an engine whose clock is that far ahead.
pub fn ahead(body: Value, by: Duration) -> Value {
    dated(body, now() + by)
}

fn dated(mut body: Value, at: Duration) -> Value {
    each_object(&mut body, &|object| match object.get_mut("timestamp") {
        Some(seconds @ Value::String(_)) => *seconds = at.as_secs().to_string().into(),
        Some(milliseconds) => *milliseconds = (at.as_millis() as u64).into(),
        None => {}
    });
    body
}

/// The id of the body's first message.
pub fn message_id(body: &Value) -> String {
    let places = ["/entry/0/changes/0/value/messages/0/id", "/entry/0/messaging/0/message/mid"];
    places.into_iter().find_map(|place| body.pointer(place)?.as_str()).expect("a body with a message").into()
}

/// Writes, signs and posts the body as Meta does, with all that is not ASCII escaped. Gives the HTTP status, or 0 if
/// there was no answer.
pub async fn post(engine_url: &str, channel: Channel, body: &Value) -> u16 {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(b'/') => "\\/".into(),
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let bytes = body.to_string().encode_utf16().map(escape).collect::<String>().into_bytes();
    let signature = sign(&channel.app_secret(), &bytes);
    post_bytes(engine_url, channel, bytes, Some(&signature)).await
}

pub async fn post_bytes(engine_url: &str, channel: Channel, bytes: Vec<u8>, signature: Option<&str>) -> u16 {
    // Without a pool, because a connection dies with the runtime of the test that opened it.
    static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| {
        reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).build().expect("an HTTP client")
    });
    let url = format!("{}/webhooks/{}", engine_url.trim_end_matches('/'), channel.name());
    let mut request = CLIENT.post(url).header("content-type", "application/json").body(bytes);
    if let Some(signature) = signature {
        request = request.header("x-hub-signature-256", signature);
    }
    request.send().await.map_or(0, |response| response.status().as_u16())
}

/// The value of `X-Hub-Signature-256`.
pub fn sign(secret: &str, bytes: &[u8]) -> String {
    format!("sha256={}", hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), bytes)))
}

fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

fn merge(mut base: Value, fields: Value) -> Value {
    if let (Some(base), Value::Object(fields)) = (base.as_object_mut(), fields) {
        base.extend(fields);
    }
    base
}

fn without_nulls(mut body: Value) -> Value {
    each_object(&mut body, &|object| object.retain(|_, value| !value.is_null()));
    body
}

fn each_object(value: &mut Value, change: &dyn Fn(&mut serde_json::Map<String, Value>)) {
    match value {
        Value::Object(object) => {
            change(object);
            object.values_mut().for_each(|value| each_object(value, change));
        }
        Value::Array(values) => values.iter_mut().for_each(|value| each_object(value, change)),
        _ => {}
    }
}
