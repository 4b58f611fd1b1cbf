//! Someone who writes and reads in the same way on every channel.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering};

use prusik_stand_ins::meta::{Channel, Person, Sent};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{System, answer, eventually, http, items, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Via {
    Whatsapp,
    Instagram,
    Web,
    /// The API behind `prusik chat`.
    Terminal,
}

impl Via {
    pub const ALL: [Self; 4] = [Self::Whatsapp, Self::Instagram, Self::Web, Self::Terminal];

    pub fn name(self) -> &'static str {
        self.messenger().map_or(if self == Self::Web { "web" } else { "terminal" }, Channel::name)
    }

    pub fn messenger(self) -> Option<Channel> {
        match self {
            Self::Whatsapp => Some(Channel::Whatsapp),
            Self::Instagram => Some(Channel::Instagram),
            Self::Web | Self::Terminal => None,
        }
    }
}

/// A message as the visitor sees it.
#[derive(Debug, Clone, PartialEq)]
pub struct Heard {
    pub text: String,
    pub card: Option<Card>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Card {
    pub code: String,
    /// The first button's choice, for [`Visitor::tap`].
    pub approve: String,
    pub deny: String,
}

pub struct Visitor<'a> {
    pub system: &'a System,
    pub via: Via,
    /// A phone's digits, an Instagram id, a web key or a terminal name.
    pub id: String,
    read: Cell<usize>,
    /// The last that signed them in.
    token: RefCell<Option<String>>,
}

fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl<'a> Visitor<'a> {
    pub(super) async fn new(system: &'a System, via: Via) -> Self {
        let id = match via {
            Via::Whatsapp => format!("4477009{:05}", unique()),
            Via::Instagram => format!("91000000000{:05}", unique()),
            Via::Terminal => format!("visitor-{}", unique()),
            Via::Web => {
                let (_, made) = answer(http().post(format!("{}/api/v1/chat/visitors", system.url("web")))).await;
                text(&made["key"]).into()
            }
        };
        Self { system, via, id, read: Cell::new(0), token: RefCell::default() }
    }

    /// Builds this visitor's webhooks, on WhatsApp or Instagram.
    pub fn person(&self) -> Person {
        Person::new(self.via.messenger().expect("a visitor on a messenger"), &self.id)
    }

    /// A request of this visitor's, on the web or in the terminal.
    pub fn request(&self, method: Method, route: &str) -> RequestBuilder {
        if self.via == Via::Terminal {
            return self.system.api(method, &format!("/terminal/{}/{route}", self.id));
        }
        let request = http().request(method, format!("{}/api/v1/chat/{route}", self.system.url("web")));
        let token = self.token.borrow();
        token.iter().fold(request.bearer_auth(&self.id), |request, token| request.header("prusik-token", token))
    }

    /// A message with an id of its own, which [`Self::post`] can send more than once.
    pub fn compose(&self, text: &str, choice: Option<&str>) -> Value {
        match (self.via.messenger(), choice) {
            (Some(_), None) => self.person().text(text),
            (Some(_), Some(choice)) => self.person().tap(text, choice),
            (None, _) => json!({"id": format!("m{}", unique()), "text": text, "choice": choice}),
        }
    }

    /// Gives the status.
    pub async fn post(&self, message: &Value) -> u16 {
        match self.via.messenger() {
            Some(channel) => self.system.webhook(channel, message).await,
            None => answer(self.request(Method::POST, "messages").json(message)).await.0,
        }
    }

    /// Sends again after a 503, as Meta and the widget do.
    pub async fn deliver(&self, message: &Value) {
        let status = eventually("a message to be taken", async || Some(self.post(message).await).filter(|s| *s != 503));
        assert_eq!(status.await / 100, 2, "{message} was refused");
    }

    pub async fn say(&self, text: &str) {
        self.deliver(&self.compose(text, None)).await;
    }

    pub async fn tap(&self, choice: &str) {
        self.deliver(&self.compose("A button", Some(choice))).await;
    }

    /// Says something, and gives the next message.
    pub async fn ask(&self, text: &str) -> String {
        self.say(text).await;
        self.hear().await.text
    }

    /// Waits for the first message that has not been heard yet.
    pub async fn hear(&self) -> Heard {
        let what = format!("message {} on {:?}", self.read.get() + 1, self.via);
        let heard = eventually(&what, async || self.inbox().await.into_iter().nth(self.read.get())).await;
        self.read.set(self.read.get() + 1);
        heard
    }

    /// Hears messages until one is a card.
    pub async fn card(&self) -> (String, Card) {
        loop {
            if let Heard { text, card: Some(card) } = self.hear().await {
                return (text, card);
            }
        }
    }

    /// The texts that have not been heard, once the conversation is at rest. Over NATS an acknowledged message may
    /// still be queued, so wait for it with [`Self::wait_for`] first.
    pub async fn rest(&self) -> Vec<String> {
        self.system.idle(&self.conversation().await).await;
        let inbox = self.inbox().await;
        let read = self.read.replace(inbox.len());
        inbox.into_iter().skip(read).map(|heard| heard.text).collect()
    }

    /// All that has been sent to them. On the web and in the terminal, that is in their latest conversation.
    pub async fn inbox(&self) -> Vec<Heard> {
        if self.via.messenger().is_some() {
            return self.system.meta.sent().into_iter().filter(|sent| sent.to == self.id).map(from_meta).collect();
        }
        items(&self.transcript().await["items"]).iter().filter_map(from_item).collect()
    }

    /// Call it when a new conversation begins on the web or in the terminal.
    pub fn forget(&self) {
        self.read.set(0);
    }

    pub async fn transcript(&self) -> Value {
        let route = if self.via == Via::Web { "messages" } else { "transcript" };
        let (status, body) = answer(self.request(Method::GET, route)).await;
        assert_eq!(status, 200, "{body}");
        body
    }

    /// The id of their latest conversation, once they have one.
    pub async fn conversation(&self) -> String {
        eventually("a conversation", async || {
            let id = match self.via.messenger() {
                Some(_) => {
                    let page = self.system.get(&format!("/conversations?contact={}", self.id)).await;
                    page["conversations"][0]["id"].clone()
                }
                None => self.transcript().await["conversation"].take(),
            };
            id.as_str().map(String::from)
        })
        .await
    }

    /// The events of one type in their latest conversation.
    pub async fn events(&self, kind: &str) -> Vec<Value> {
        let events = self.system.events(&self.conversation().await).await;
        events.into_iter().filter(|event| event["type"] == kind).collect()
    }

    /// The same, once there are at least `count`.
    pub async fn wait_for(&self, count: usize, kind: &str) -> Vec<Value> {
        let what = format!("{count} of {kind} on {:?}", self.via);
        eventually(&what, async || Some(self.events(kind).await).filter(|events| events.len() >= count)).await
    }

    /// On the web or in the terminal. Gives the status and the body.
    pub async fn sign_in(&self, token: &str) -> (u16, Value) {
        let answered = answer(self.request(Method::PUT, "identity").json(&json!({"token": token}))).await;
        if answered.0 == 204 {
            self.token.replace(Some(token.into()));
        }
        answered
    }
}

fn from_meta(sent: Sent) -> Heard {
    let code = sent.text.split_once("NO ").and_then(|(_, rest)| rest.split_whitespace().next()).unwrap_or_default();
    let card = match &sent.buttons[..] {
        [(_, approve), (_, deny)] if approve.starts_with("approve:") => {
            Some(Card { code: code.into(), approve: approve.clone(), deny: deny.clone() })
        }
        _ => None,
    };
    Heard { text: sent.text, card }
}

fn from_item(item: &Value) -> Option<Heard> {
    let item = item.get("shown").unwrap_or(item);
    match text(&item["type"]) {
        "reply" => Some(Heard { text: text(&item["text"]).into(), card: None }),
        "card" => {
            let field = |field: &Value| format!("{}: {}\n", text(&field["label"]), text(&field["value"]));
            let fields: String = items(&item["fields"]).iter().map(field).collect();
            let [heading, summary, footer, code, id] =
                ["heading", "summary", "footer", "code", "approval"].map(|key| text(&item[key]));
            let card = Card { code: code.into(), approve: format!("approve:{id}"), deny: format!("deny:{id}") };
            Some(Heard { text: format!("{heading}\n{summary}\n{fields}{footer}"), card: Some(card) })
        }
        _ => None,
    }
}
