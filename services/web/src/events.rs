//! A visitor's conversation as server-sent events, with no gap and no repeat.
//!
//! Broadcasts can be lost, so they are only a short cut: whenever one does not follow on from what was sent, and at
//! each heartbeat, the stream reads from the log. Each read checks the caller's token again.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use prusik_conversation::ConversationId;
use prusik_conversation::transcript::{Item, Presence, Transcript};
use prusik_messages::{Denied, ReadChat, Update};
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
    caller: Caller,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Error> {
    // An id that names nothing gets the whole conversation, after a reset.
    let position = headers.get("last-event-id").and_then(|id| read_position(id.to_str().ok()?));
    // Subscribing comes before reading, so that nothing falls between the two.
    let subscription = web.hub.subscribe(&caller.alias, (web.options.address_rate > 0).then_some(address))?;
    let heartbeat_at = Instant::now() + web.options.heartbeat;
    let mut feed = Feed {
        web,
        caller,
        subscription,
        heartbeat_at,
        position,
        presence: None,
        ready: VecDeque::new(),
        ended: false,
    };
    let transcript = feed.read().await??;
    feed.take(transcript);
    let events = futures::stream::unfold(feed, async |mut feed| {
        let event = feed.next().await?;
        Some((Ok::<_, Infallible>(event), feed))
    });
    // Without this header, nginx holds events back until its buffer is full.
    Ok(([("x-accel-buffering", "no")], Sse::new(events)))
}

struct Feed {
    web: Arc<Web>,
    caller: Caller,
    subscription: Subscription,
    heartbeat_at: Instant,
    position: Option<Position>,
    /// `None` until the first is sent.
    presence: Option<Presence>,
    ready: VecDeque<Event>,
    ended: bool,
}

impl Feed {
    async fn next(&mut self) -> Option<Event> {
        while self.ready.is_empty() && !self.ended {
            // The heartbeat comes first, or steady updates would keep an expired token's stream open.
            let update = tokio::select! {
                biased;
                () = tokio::time::sleep_until(self.heartbeat_at) => None,
                update = self.subscription.updates.recv() => Some(update),
            };
            match update {
                Some(Ok(update)) if self.follows_on(&update) => self.show(update.items.clone(), update.presence),
                Some(_) => self.catch_up().await,
                None => {
                    self.catch_up().await;
                    self.ready.push_back(Event::default().comment("alive"));
                    self.heartbeat_at = Instant::now() + self.web.options.heartbeat;
                }
            }
        }
        self.ready.pop_front()
    }

    /// Only the log knows whether a conversation may still be shown once it is closed, or has been signed in.
    fn follows_on(&self, update: &Update) -> bool {
        self.position.as_ref().is_some_and(|(conversation, last)| {
            let next = u64::from(*last) + 1..;
            *conversation == update.conversation
                && !update.presence.closed
                && update.bound == self.caller.token.is_some()
                && update.items.iter().zip(next).all(|(item, index)| u64::from(item.index) == index)
        })
    }

    async fn read(&self) -> Result<Result<Transcript, Denied>, prusik_bus::Error> {
        self.web.bus.request(&self.caller.proves(ReadChat { after: self.position.clone() })).await
    }

    /// When the stream ends, the client comes back with its last id and is told the cause.
    async fn catch_up(&mut self) {
        match self.read().await {
            Ok(Ok(transcript)) => return self.take(transcript),
            Ok(Err(Denied::OtherSubject)) => self.take(Transcript::default()),
            Ok(Err(_)) | Err(_) => {}
        }
        self.ended = true;
    }

    fn take(&mut self, transcript: Transcript) {
        let is_first = self.presence.is_none() && self.position.is_none();
        if is_first || transcript.conversation.as_ref() != self.position.as_ref().map(|(conversation, _)| conversation)
        {
            let id = transcript.conversation.as_ref().map(|conversation| format!("{conversation}:0"));
            let data = json!({ "conversation": transcript.conversation, "earlier": view::earlier(transcript.earlier) });
            self.ready.push_back(event("reset", &data).id(id.unwrap_or_default()));
            self.position = transcript.conversation.map(|conversation| (conversation, 0));
            self.presence = None;
        }
        self.show(transcript.items, transcript.presence);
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
