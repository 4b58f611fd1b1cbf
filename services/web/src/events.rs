//! A visitor's conversation as server-sent events, with no gap and no repeat.
//!
//! Broadcasts can be lost, so they are only a short cut: whenever one does not follow on from what was sent, and at
//! each heartbeat, the stream reads from the log.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use prusik_bus::messages::{ReadTranscript, Update, Visitor};
use prusik_conversation::ConversationId;
use prusik_conversation::transcript::{Item, Presence};
use serde_json::json;
use tokio::time::Instant;

use crate::access::Client;
use crate::error::Error;
use crate::extract::Caller;
use crate::hub::Subscription;
use crate::{Web, view};

/// A conversation, and the index of the last item that the client has of it.
type Position = (ConversationId, u32);

pub(crate) async fn follow(
    State(web): State<Arc<Web>>,
    Extension(Client(address)): Extension<Client>,
    Caller(visitor): Caller,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Error> {
    // An id that names nothing gets the whole conversation, after a reset.
    let position = headers.get("last-event-id").and_then(|id| read_position(id.to_str().ok()?));
    // Subscribing comes before reading, so that nothing falls between the two.
    let subscription = web.hub.subscribe(&visitor.alias, (web.options.address_rate > 0).then_some(address))?;
    let heartbeat_at = Instant::now() + web.options.heartbeat;
    let mut feed = Feed { web, visitor, subscription, heartbeat_at, position, presence: None, ready: VecDeque::new() };
    feed.catch_up().await?;
    let events = futures::stream::unfold(feed, async |mut feed| {
        // If the log cannot be read the stream ends, and the client comes back with its last id.
        let event = feed.next().await.ok()?;
        Some((Ok::<_, Infallible>(event), feed))
    });
    // Without this header, nginx holds events back until its buffer is full.
    Ok(([("x-accel-buffering", "no")], Sse::new(events)))
}

struct Feed {
    web: Arc<Web>,
    visitor: Visitor,
    subscription: Subscription,
    heartbeat_at: Instant,
    position: Option<Position>,
    /// `None` until the first is sent.
    presence: Option<Presence>,
    ready: VecDeque<Event>,
}

impl Feed {
    async fn next(&mut self) -> Result<Event, prusik_bus::Error> {
        loop {
            if let Some(event) = self.ready.pop_front() {
                return Ok(event);
            }
            match tokio::time::timeout_at(self.heartbeat_at, self.subscription.updates.recv()).await {
                Ok(Ok(update)) if self.follows_on(&update) => self.show(update.items.clone(), update.presence),
                Ok(_) => self.catch_up().await?,
                Err(_) => {
                    self.catch_up().await?;
                    self.ready.push_back(Event::default().comment("alive"));
                    self.heartbeat_at = Instant::now() + self.web.options.heartbeat;
                }
            }
        }
    }

    /// Only the log knows whether a closed conversation may still be shown.
    fn follows_on(&self, update: &Update) -> bool {
        self.position.as_ref().is_some_and(|(conversation, last)| {
            let next = u64::from(*last) + 1..;
            *conversation == update.conversation
                && !update.presence.closed
                && update.items.iter().zip(next).all(|(item, index)| u64::from(item.index) == index)
        })
    }

    async fn catch_up(&mut self) -> Result<(), prusik_bus::Error> {
        let request = ReadTranscript { visitor: self.visitor.clone(), after: self.position.clone() };
        let transcript = self.web.bus.request(&request).await?;
        let is_first = self.presence.is_none() && self.position.is_none();
        if is_first || transcript.conversation.as_ref() != self.position.as_ref().map(|(conversation, _)| conversation)
        {
            let id = transcript.conversation.as_ref().map(|conversation| format!("{conversation}:0"));
            let data = json!({ "conversation": transcript.conversation });
            self.ready.push_back(event("reset", &data).id(id.unwrap_or_default()));
            self.position = transcript.conversation.map(|conversation| (conversation, 0));
            self.presence = None;
        }
        self.show(transcript.items, transcript.presence);
        Ok(())
    }

    fn show(&mut self, items: Vec<Item>, presence: Presence) {
        if let Some((conversation, last)) = &mut self.position {
            for item in items {
                *last = item.index;
                let data = json!(view::Item::from(item));
                self.ready.push_back(event("item", &data).id(format!("{conversation}:{last}")));
            }
        }
        if self.presence.replace(presence) != Some(presence) {
            self.ready.push_back(event("presence", &json!(presence)));
        }
    }
}

fn event(name: &str, data: &serde_json::Value) -> Event {
    Event::default().event(name).data(data.to_string())
}

fn read_position(id: &str) -> Option<Position> {
    let (conversation, index) = id.split_once(':')?;
    Some((ConversationId::parse(conversation)?, index.parse().ok()?))
}
