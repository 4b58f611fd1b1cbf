//! Turns texts into vectors through the OpenAI embeddings API.

use std::time::Duration;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;

use crate::endpoint::{Endpoint, Fault};
use crate::retries::Retries;
use crate::server::{Api, Server};
use crate::settings::Settings;

const PREFIX: &str = "PRUSIK_EMBED";
const TIMEOUT_MS_DEFAULT: u32 = 3_000;
/// Nobody waits for passages, and a server on a CPU takes its time.
const PASSAGES_TIMEOUT: Duration = Duration::from_secs(180);
/// OpenAI's models are trained to be cut short. This takes a third of the memory and of a search's time.
const OPENAI_DIMENSIONS: u32 = 512;

pub struct Embedder {
    for_queries: Endpoint,
    for_passages: Endpoint,
    model: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Embedding {
    Query,
    Passages,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Embedder {
    /// `None` when there is no server to ask, or `PRUSIK_EMBED_URL` is `off`.
    pub fn from_settings(get: &dyn Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let settings = Settings(get);
        if settings.text("PRUSIK_EMBED_URL").is_some_and(|url| url.eq_ignore_ascii_case("off")) {
            return Ok(None);
        }
        let model = settings.text("PRUSIK_EMBED_MODEL");
        let is_asked_for = ["PRUSIK_EMBED_URL", "PRUSIK_EMBED_MODEL"].iter().any(|name| settings.text(name).is_some());
        // Most compatible servers have no embeddings, or make poor ones with their chat model.
        let agent =
            Server::for_model(settings)?.filter(|it| it.api != Api::Anthropic && (is_asked_for || it.is_openai()));
        let server = match Server::beside(settings, PREFIX, agent.as_ref())? {
            Some(server) => server,
            None if is_asked_for || settings.text("PRUSIK_EMBED_KEY").is_some() => Server::openai(settings, PREFIX)?,
            // An OpenAI key that happens to be set is no reason to send questions to a second company.
            None => return Ok(None),
        };
        let model =
            model.unwrap_or_else(|| if server.is_openai() { "text-embedding-3-small" } else { "default" }.into());
        // Keywords answer at once, and passages are tried again later.
        let endpoint = |timeout| {
            Endpoint::new(server.clone(), "embeddings", timeout, Retries { period: Duration::ZERO, count: 0 })
        };
        let for_queries = endpoint(settings.timeout("PRUSIK_EMBED_TIMEOUT_MS", TIMEOUT_MS_DEFAULT)?)?;
        Ok(Some(Self { for_queries, for_passages: endpoint(PASSAGES_TIMEOUT)?, model }))
    }

    pub fn model(&self) -> &str {
        &self.model
    }

    pub fn describe(&self) -> String {
        format!("{} at {}", self.model, self.for_queries.server.address())
    }

    /// One vector for each text, all of one size.
    pub async fn embed(&self, texts: &[&str], what: Embedding) -> Result<Vec<Vec<f32>>, String> {
        let endpoint = if what == Embedding::Query { &self.for_queries } else { &self.for_passages };
        let mut body = json!({"model": self.model, "input": texts, "encoding_format": "float"});
        if endpoint.server.is_openai() && self.model.starts_with("text-embedding-3") {
            body["dimensions"] = OPENAI_DIMENSIONS.into();
        }
        let answer = endpoint.post_body(Bytes::from(body.to_string()), |_| true).await.and_then(|answer| {
            let Answer { mut data } = serde_json::from_slice(&answer.bytes).map_err(|_| Fault::Unreadable)?;
            data.sort_by_key(|item| item.index);
            let is_whole =
                data.len() == texts.len() && data.iter().all(|it| it.embedding.len() == data[0].embedding.len().max(1));
            is_whole.then(|| data.into_iter().map(|item| item.embedding).collect()).ok_or(Fault::Unreadable)
        });
        answer.map_err(|fault| endpoint.explain(&fault))
    }
}
