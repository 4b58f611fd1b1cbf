//! Asks a chat server, and reshapes the request when a refusal shows how.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use prusik_conversation::prompt::{Answer, LeftOut, Prompt, checksum};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::endpoint::{Endpoint, Fault};
use crate::refusal::Refusal;
use crate::server::{Api, Server};
use crate::view::View;
use crate::{anthropic, openai};

/// Enough to halve a long history down to its last turn.
const RESHAPES_MAX: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TokensField {
    MaxTokens,
    MaxCompletionTokens,
}

pub(crate) struct Config {
    pub model: String,
    pub max_tokens: u32,
    pub tokens_field: Option<TokensField>,
    pub effort: Option<String>,
    pub images: bool,
    pub timeout: Duration,
    pub retries: crate::retries::Retries,
}

/// What one request is sent with: the configuration, and where that is silent, what the server has asked for.
/// They are recorded, so their names are part of the format.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Options<'a> {
    pub api: Api,
    pub model: &'a str,
    pub max_tokens: u32,
    pub tokens_field: TokensField,
    #[serde(borrow)]
    pub effort: Option<&'a str>,
    /// Whether user messages in a row are merged.
    pub alternate: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Request<'a> {
    OpenAi(openai::Request<'a>),
    Anthropic(anthropic::Request<'a>),
}

impl<'a> Request<'a> {
    pub fn new(view: View<'a>, options: Options<'a>) -> Self {
        match options.api {
            Api::OpenAi => Self::OpenAi(openai::request(view, options)),
            Api::Anthropic => Self::Anthropic(anthropic::request(view, options)),
        }
    }
}

/// How the last request of a call differed from its prompt.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Posted {
    /// Null for the built-in responder, which posts nothing.
    pub options: Value,
    pub left_out: LeftOut,
    /// A checksum of the body.
    pub body: u32,
}

pub(crate) struct Chat {
    pub endpoint: Endpoint,
    pub config: Config,
    wants_completion_tokens: AtomicBool,
    wants_no_reasoning: AtomicBool,
    wants_alternation: AtomicBool,
}

impl Chat {
    pub fn new(server: Server, config: Config) -> Result<Self, String> {
        let path = match server.api {
            Api::OpenAi => "chat/completions",
            Api::Anthropic => "messages",
        };
        Ok(Self {
            // Ollama silently ignores the newer field, whereas servers that need it say so.
            wants_completion_tokens: server.is_provider().into(),
            wants_no_reasoning: false.into(),
            wants_alternation: false.into(),
            endpoint: Endpoint::new(server, path, config.timeout, config.retries)?,
            config,
        })
    }

    pub fn first_request<'a>(&'a self, prompt: &'a Prompt) -> Request<'a> {
        Request::new(View::whole(prompt, self.config.images), self.options())
    }

    pub async fn ask(&self, prompt: &Prompt) -> (Result<Answer, Fault>, Posted) {
        let (mut view, mut options) = (View::whole(prompt, self.config.images), self.options());
        let answer = self.ask_reshaping(&mut view, &mut options).await;
        let body = checksum(&Request::new(view, options));
        (answer, Posted { options: json!(options), left_out: view.left_out(), body })
    }

    async fn ask_reshaping<'a>(&self, view: &mut View<'a>, options: &mut Options<'a>) -> Result<Answer, Fault> {
        let mut reshapes = 0;
        let body = loop {
            match self.endpoint.post_json(&Request::new(*view, *options)).await {
                Ok(body) => break body,
                Err(Fault::Refused(refusal)) if reshapes < RESHAPES_MAX => {
                    let Some(change) = self.adapt(&refusal, options).or_else(|| reduce(&refusal, view)) else {
                        return Err(Fault::Refused(refusal));
                    };
                    tracing::info!(status = refusal.status, change, "request refused, asking again");
                    reshapes += 1;
                }
                Err(fault) => return Err(fault),
            }
        };
        if reshapes > 0 {
            self.remember(*options);
        }
        match self.endpoint.server.api {
            Api::OpenAi => openai::answer(&body),
            Api::Anthropic => anthropic::answer(&body),
        }
    }

    fn options(&self) -> Options<'_> {
        let wanted = match self.wants_completion_tokens.load(Relaxed) {
            true => TokensField::MaxCompletionTokens,
            false => TokensField::MaxTokens,
        };
        Options {
            api: self.endpoint.server.api,
            model: &self.config.model,
            max_tokens: self.config.max_tokens,
            tokens_field: self.config.tokens_field.unwrap_or(wanted),
            effort: self.config.effort.as_deref().or(self.wants_no_reasoning.load(Relaxed).then_some("none")),
            alternate: self.wants_alternation.load(Relaxed),
        }
    }

    /// Changes an option that the server objects to, unless a setting chose it.
    fn adapt(&self, refusal: &Refusal, options: &mut Options) -> Option<&'static str> {
        let may_rename = self.config.tokens_field.is_none() && options.tokens_field == TokensField::MaxTokens;
        if self.endpoint.server.api != Api::OpenAi {
            None
        } else if options.effort.is_none() && refusal.mentions("reasoning_effort") {
            options.effort = Some("none");
            Some("reasoning turned off")
        } else if may_rename && refusal.mentions("max_completion_tokens") && !refusal.is_overflow() {
            options.tokens_field = TokensField::MaxCompletionTokens;
            Some("token limit renamed")
        } else if !options.alternate && refusal.wants_alternation() {
            options.alternate = true;
            Some("user messages merged")
        } else {
            None
        }
    }

    /// Called only once the changed options have worked, so a misread refusal leaves no trace.
    fn remember(&self, options: Options) {
        self.wants_completion_tokens.fetch_or(options.tokens_field == TokensField::MaxCompletionTokens, Relaxed);
        self.wants_no_reasoning.fetch_or(options.effort == Some("none"), Relaxed);
        self.wants_alternation.fetch_or(options.alternate, Relaxed);
    }
}

/// Leaves out the part of the prompt that the server cannot take.
fn reduce(refusal: &Refusal, view: &mut View) -> Option<&'static str> {
    let stale_thinking = refusal.mentions("bound to a different conversation")
        || (refusal.mentions("signature") && refusal.mentions("thinking"));
    if stale_thinking && view.has_opaque() {
        view.opaque = false;
        Some("thinking dropped")
    } else if let Some(half) = view.newer_half().filter(|_| refusal.is_overflow() || refusal.status == 413) {
        *view = half;
        Some("older history dropped")
    } else if refusal.may_be_about_images() && view.has_images() {
        view.images = false;
        Some("images left out")
    } else {
        None
    }
}
