//! The agent's model: a server, or the built-in responder when none is configured.

use std::time::Instant;

use prusik_conversation::prompt::{Answer, LeftOut, Prompt, checksum};
use serde::Deserialize;
use serde_json::Value;

use crate::built_in;
use crate::chat::{Chat, Config, Posted, Request};
use crate::options::{Options, TokensField};
use crate::retries::Retries;
use crate::server::{Api, MODEL, Server};
use crate::settings::Settings;
use crate::view::View;

const TIMEOUT_MS_DEFAULT: u32 = 120_000;
/// Reasoning counts against this, so it is far above the length of a reply.
const TOKENS_DEFAULT: u32 = 4096;
const TOKENS_MAX: u32 = 1_000_000;

pub struct Model(Option<Chat>);

/// The model has failed for good. The reason gives the cause and the remedy, and never the key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Failure {
    pub reason: String,
}

impl Model {
    /// `get` gives a setting by its full name. With nothing set, this is the built-in responder.
    pub fn from_settings(get: &dyn Fn(&str) -> Option<String>) -> Result<Model, String> {
        let settings = Settings(get);
        let Some(server) = Server::for_model(settings)? else { return Ok(Self(None)) };
        let fields =
            [("max_tokens", TokensField::MaxTokens), ("max_completion_tokens", TokensField::MaxCompletionTokens)];
        let config = Config {
            model: settings.text(MODEL).unwrap_or_else(|| server.default_model().into()),
            max_tokens: settings.number("PRUSIK_MODEL_MAX_TOKENS", 1..=TOKENS_MAX, TOKENS_DEFAULT)?,
            tokens_field: settings.choice("PRUSIK_MODEL_TOKENS_FIELD", &fields)?,
            effort: settings.text("PRUSIK_MODEL_REASONING_EFFORT"),
            images: settings.choice("PRUSIK_MODEL_IMAGES", &[("on", true), ("off", false)])?.unwrap_or(true),
            timeout: settings.timeout("PRUSIK_MODEL_TIMEOUT_MS", TIMEOUT_MS_DEFAULT)?,
            retries: Retries::from_settings(settings)?,
        };
        Chat::new(server, config).map(|chat| Self(Some(chat)))
    }

    /// One line for a start-up message.
    pub fn describe(&self) -> String {
        match self.0.as_ref().map(|chat| &chat.endpoint.server) {
            Some(server) => format!("{} at {} ({} API)", self.name(), server.address(), server.api.name()),
            None => format!("the built-in responder, which is not a model ({})", built_in::HOW_TO_CONFIGURE),
        }
    }

    /// `openai` (compatible servers too), `anthropic` or `built-in`.
    pub fn provider(&self) -> &'static str {
        self.0.as_ref().map_or(built_in::NAME, |chat| match chat.endpoint.server.api {
            Api::OpenAi | Api::Responses => "openai",
            Api::Anthropic => "anthropic",
        })
    }

    pub fn name(&self) -> &str {
        self.0.as_ref().map_or(built_in::NAME, |chat| &chat.config.model)
    }

    pub fn is_built_in(&self) -> bool {
        self.0.is_none()
    }

    /// Retries are made inside, so a failure is final.
    pub async fn ask(&self, prompt: &Prompt) -> Result<Answer, Failure> {
        self.ask_noting(prompt).await.0
    }

    /// Also gives what [`posted_body`] needs to build the request again.
    pub async fn ask_noting(&self, prompt: &Prompt) -> (Result<Answer, Failure>, Posted) {
        let started = Instant::now();
        let (mut answer, posted) = match &self.0 {
            Some(chat) => {
                let (answer, posted) = chat.ask(prompt).await;
                (answer.map_err(|fault| Failure { reason: chat.endpoint.explain(&fault) }), posted)
            }
            None => (Ok(built_in::answer(prompt)), Posted { body: checksum(prompt), ..Posted::default() }),
        };
        if let Ok(answer) = &mut answer {
            if answer.model.is_empty() {
                answer.model = self.name().into();
            }
            answer.elapsed_ms = started.elapsed().as_millis().try_into().unwrap_or(i64::MAX);
        }
        (answer, posted)
    }

    /// What [`Self::ask`] posts first. The built-in responder posts nothing, and for it this is the prompt itself.
    pub fn request_body(&self, prompt: &Prompt) -> Value {
        let body = match &self.0 {
            Some(chat) => serde_json::to_value(chat.first_request(prompt)),
            None => serde_json::to_value(prompt),
        };
        body.unwrap_or_default()
    }
}

/// The body of a recorded request, with its checksum. Options that name no API give the prompt itself.
pub fn posted_body(prompt: &Prompt, options: &Value, left_out: LeftOut) -> (Value, u32) {
    match Options::deserialize(options) {
        Ok(options) => {
            let request = Request::new(View::without(prompt, left_out), options);
            (serde_json::to_value(&request).unwrap_or_default(), checksum(&request))
        }
        Err(_) => (serde_json::to_value(prompt).unwrap_or_default(), checksum(prompt)),
    }
}
