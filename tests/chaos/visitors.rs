//! Visitors on each channel, with Meta's webhooks about what is sent to them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use prusik_stand_ins::meta::{self, Channel, MetaStandIn, Person, Sent};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::seen::Heard;
use crate::world::{MESSAGES_PER_CONTACT, Part, TRY_TIMEOUT, World, answer, channel_of, part_of};

const FIRST_ID: u64 = 447_000_000_000;
const GAP_MS_MAX: u64 = 800;
const WEB_LOOK_EVERY: Duration = Duration::from_millis(700);

/// A phone's digits, or an Instagram id.
fn id_of(contact: u64) -> String {
    (FIRST_ID + contact).to_string()
}

impl World {
    async fn webhook(&self, channel: Channel, body: &Value) {
        let post = |url: String| async move {
            (tokio::time::timeout(TRY_TIMEOUT, meta::post(&url, channel, body)).await == Ok(200)).then_some(())
        };
        self.insist(channel.name(), body.to_string(), post).await;
    }

    /// A POST with a body, and otherwise a GET.
    async fn chat(&self, key: &str, route: &str, body: Option<&Value>) -> Value {
        let ask = |url: String| async move {
            let url = format!("{url}/api/v1/chat/{route}");
            let request = body.map_or_else(|| self.http.get(&url), |body| self.http.post(&url).json(body));
            let (status, body) = answer(request.bearer_auth(key)).await;
            (status / 100 == 2 && !body.is_null()).then_some(body)
        };
        self.insist("web", (key, body.map(Value::to_string)), ask).await
    }

    /// Writes each message once the one before is acknowledged, without waiting for replies. Some come twice.
    async fn write<F: Future>(&self, contact: u64, compose: impl Fn(u64, String) -> Value, post: impl Fn(Value) -> F) {
        for number in 0..MESSAGES_PER_CONTACT {
            let message = (contact, number);
            tokio::time::sleep(Duration::from_millis(self.pick(("gap", message), GAP_MS_MAX))).await;
            let wish = if number == 2 && part_of(contact) != Part::GetsAStaffReply { " Kindly undo it." } else { "" };
            let body = compose(number, format!("note/{contact}/{number}/ visitor{contact}x{wish}"));
            self.seen().posted.insert(message, Instant::now());
            post(body.clone()).await;
            self.seen().acknowledged.insert(message);
            if self.pick(("repeat", message), 20) == 0 {
                post(body).await;
            }
        }
    }

    /// A web visitor reads until they are answered, and again each time that `reread` changes.
    pub async fn visit(self: Arc<Self>, contact: u64, mut reread: watch::Receiver<()>) {
        let world = &*self;
        if let Some(channel) = channel_of(contact) {
            let person = Person::new(channel, &id_of(contact));
            let post = |body| async move { world.webhook(channel, &body).await };
            return self.write(contact, |_, text| person.text(&text), post).await;
        }
        let made = self.chat("", "visitors", Some(&json!({}))).await;
        let (key, mut items) = (made["key"].as_str().expect("a key"), Vec::new());
        let post = |body| async move { world.chat(key, "messages", Some(&body)).await };
        let writing = self.write(contact, |number, text| json!({"id": format!("m{number}"), "text": text}), post);
        let reading = async {
            while !self.seen().is_answered((contact, MESSAGES_PER_CONTACT - 1)) {
                tokio::time::sleep(WEB_LOOK_EVERY).await;
                self.read_transcript(contact, key, &mut items).await;
            }
            while reread.changed().await.is_ok() {
                self.read_transcript(contact, key, &mut items).await;
            }
        };
        tokio::join!(writing, reading);
    }

    async fn read_transcript(&self, contact: u64, key: &str, known: &mut Vec<Value>) {
        let transcript = self.chat(key, "messages", None).await;
        let items = transcript["items"].as_array().expect("items");
        if !items.starts_with(known) {
            self.seen().rewritten.insert(contact);
        }
        for item in items.iter().skip(known.len()) {
            if let Some(text) = item["text"].as_str().filter(|_| item["type"] == "reply") {
                let (id, at) = (format!("web {contact} {}", item["index"]), Instant::now());
                self.seen().hear(Heard {
                    contact,
                    text: text.into(),
                    id,
                    reference: None,
                    whole: item.to_string(),
                    at,
                });
            }
            if item["type"] == "card" && part_of(contact) == Part::ApprovesACard {
                self.seen().approved.insert(contact);
                let choice = format!("approve:{}", item["approval"].as_str().expect("an id"));
                for id in ["tap1", "tap2"] {
                    self.chat(key, "messages", Some(&json!({"id": id, "text": "Approve", "choice": choice}))).await;
                }
            }
        }
        known.clone_from(items);
    }

    /// Posts a status or an echo for every send, and taps twice for those who approve their card.
    pub async fn answer_sends(self: Arc<Self>, meta: MetaStandIn) {
        let mut known = 0;
        loop {
            let looked = Instant::now();
            for sent in meta.sent().into_iter().skip(known) {
                let contact = sent.to.parse::<u64>().expect("digits") - FIRST_ID;
                let reference = sent.body["biz_opaque_callback_data"].as_str().map(String::from);
                let (text, id, whole) = (sent.text.clone(), sent.id.clone(), sent.body.to_string());
                self.seen().hear(Heard { contact, text, id, reference, whole, at: looked });
                tokio::spawn(self.clone().answer_send(contact, sent));
                known += 1;
            }
            // A look costs more as the list grows.
            tokio::time::sleep(Duration::from_millis(100).max(looked.elapsed() * 8)).await;
        }
    }

    async fn answer_send(self: Arc<Self>, contact: u64, sent: Sent) {
        let channel = sent.channel;
        self.webhook(channel, &if channel == Channel::Whatsapp { sent.status("delivered") } else { sent.echo() }).await;
        self.seen().confirmed.insert(sent.id.clone(), Instant::now());
        let approval = sent.buttons.iter().find(|(_, id)| id.starts_with("approve:"));
        if let Some((title, id)) = approval.filter(|_| part_of(contact) == Part::ApprovesACard) {
            self.seen().approved.insert(contact);
            for _ in 0..2 {
                self.webhook(channel, &Person::new(channel, &sent.to).tap(title, id)).await;
            }
        }
    }
}
