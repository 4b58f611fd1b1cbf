//! The terminal's visitor, as the console's API sees them.

use anyhow::Result;
use prusik_conversation::transcript::{Item, Presence, Shown, Transcript};
use prusik_conversation::{ConversationId, Outcome};
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::{Client, POLL, segment};

pub struct Visitor<'a> {
    client: &'a Client,
    path: String,
    phone: Option<String>,
    account: Option<String>,
    seen: u32,
    pub conversation: Option<ConversationId>,
    pub presence: Presence,
}

impl<'a> Visitor<'a> {
    pub fn new(client: &'a Client, alias: &str, phone: Option<String>, account: Option<String>) -> Self {
        let path = format!("/terminal/{}", segment(alias));
        Self { client, path, phone, account, seen: 0, conversation: None, presence: Presence::default() }
    }

    pub async fn start_over(&self) -> Result<()> {
        self.client.call::<Value>(Method::POST, &format!("{}/new", self.path), &json!({})).await.map(drop)
    }

    /// With no token, someone who was signed in is signed out: each command says who it is.
    pub async fn identify(&self, token: Option<String>) -> Result<Outcome> {
        self.client.call(Method::PUT, &format!("{}/identity", self.path), &json!({"token": token})).await
    }

    /// What has been added since the last look.
    pub async fn catch_up(&mut self) -> Result<Vec<Item>> {
        let known = self.conversation.as_ref();
        let query = [("conversation", known.map(ToString::to_string)), ("after", known.map(|_| self.seen.to_string()))];
        let transcript: Transcript = self.client.get(&format!("{}/transcript", self.path), &query).await?;
        let seen = if transcript.conversation == self.conversation { self.seen } else { 0 };
        self.seen = transcript.items.last().map_or(seen, |item| item.index);
        (self.conversation, self.presence) = (transcript.conversation, transcript.presence);
        Ok(transcript.items)
    }

    /// Gives everything up to the end of the turn.
    pub async fn say(&mut self, text: &str, choice: Option<String>) -> Result<Vec<Item>> {
        let id = uuid::Uuid::new_v4().to_string();
        let mut body = json!({"id": id, "text": text, "choice": choice, "phone": self.phone, "account": self.account});
        body.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let _: Value = self.client.call(Method::POST, &format!("{}/messages", self.path), &body).await?;
        let (mut items, started) = (Vec::new(), std::time::Instant::now());
        loop {
            items.extend(self.catch_up().await?);
            let arrived =
                items.iter().any(|item| matches!(&item.shown, Shown::Visitor { id: Some(sent), .. } if *sent == id));
            if arrived && !self.presence.typing {
                return Ok(items);
            }
            tokio::time::sleep((started.elapsed() / 10).clamp(POLL, POLL * 10)).await;
        }
    }
}
