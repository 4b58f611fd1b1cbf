//! Asks a chat server, and reshapes the request when it is refused.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use prusik_conversation::prompt::{Answer, LeftOut, Prompt, checksum_of_json};
use serde::Serialize;
use serde_json::{Value, json};

use crate::endpoint::{Endpoint, Fault, Received};
use crate::options::{Options, TokensField};
use crate::refusal::Refusal;
use crate::schema::{LatestTools, Tools};
use crate::server::{Api, Server};
use crate::view::View;
use crate::{anthropic, openai, responses};

/// Enough to halve a long history down to its last message, with and without its images.
const RESHAPES_MAX: usize = 24;

pub(crate) struct Config {
    pub model: String,
    pub max_tokens: u32,
    pub tokens_field: Option<TokensField>,
    pub effort: Option<String>,
    pub images: bool,
    pub timeout: Duration,
    pub retries: crate::retries::Retries,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Request<'a> {
    OpenAi(openai::Request<'a>),
    Responses(responses::Request<'a>),
    Anthropic(anthropic::Request<'a>),
}

impl<'a> Request<'a> {
    pub fn new(view: View<'a>, options: Options<'a>) -> Self {
        Self::with(view, &Tools::new(&view.prompt.tools, options.portable), options)
    }

    fn with(view: View<'a>, tools: &Tools, options: Options<'a>) -> Self {
        match options.api {
            Api::OpenAi => Self::OpenAi(openai::request(view, tools, options)),
            Api::Responses => Self::Responses(responses::request(view, tools, options)),
            Api::Anthropic => Self::Anthropic(anthropic::request(view, tools, options)),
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
    /// What the server is known to want. Its model and its settings are not filled in.
    learnt: Mutex<Options<'static>>,
    /// The size of the smallest request that failed where a shorter one then worked.
    overflow_bytes: AtomicUsize,
    tools: LatestTools,
}

impl Chat {
    pub fn new(server: Server, config: Config) -> Result<Self, String> {
        let path = match server.api {
            Api::OpenAi => "chat/completions",
            Api::Responses => "responses",
            Api::Anthropic => "messages",
        };
        let (host, model) = (server.base.host_str().unwrap_or_default(), config.model.to_lowercase());
        let learnt = Options {
            api: server.api,
            model: "",
            max_tokens: config.max_tokens,
            // Ollama silently ignores the newer field, whereas servers that need it say so.
            tokens_field: if server.is_openai() { TokensField::MaxCompletionTokens } else { TokensField::MaxTokens },
            effort: None,
            alternate: false,
            portable: true,
            // Not by the model's name, since others who serve DeepSeek's models refuse the field.
            reasoning_content: host == "api.deepseek.com",
            short_ids: host.ends_with(".mistral.ai") || model.contains("stral") || model.contains("xtral"),
            bridge: false,
            no_include: false,
        };
        let endpoint = Endpoint::new(server, path, config.timeout, config.retries)?;
        Ok(Self {
            endpoint,
            config,
            learnt: Mutex::new(learnt),
            overflow_bytes: usize::MAX.into(),
            tools: LatestTools::default(),
        })
    }

    pub fn first_request<'a>(&'a self, prompt: &'a Prompt) -> Request<'a> {
        Request::new(View::whole(prompt, self.config.images), self.options())
    }

    pub async fn ask(&self, prompt: &Prompt) -> (Result<Answer, Fault>, Posted) {
        let (mut view, mut options) = (View::whole(prompt, self.config.images), self.options());
        let tools = self.tools.portable(&prompt.tools);
        let mut body = 0;
        let mut answer =
            self.post_reshaping(&mut view, &tools, &mut options, &mut body).await.and_then(|body| match options.api {
                Api::OpenAi => openai::answer(&body.json),
                Api::Responses => responses::answer(&body.json),
                Api::Anthropic => anthropic::answer(&body),
            });
        answer.iter_mut().flat_map(|answer| &mut answer.calls).for_each(|call| tools.restore(call));
        (answer, Posted { options: json!(options), left_out: view.left_out(), body })
    }

    async fn post_reshaping<'a>(
        &self,
        view: &mut View<'a>,
        tools: &Tools,
        options: &mut Options<'a>,
        last_checksum: &mut u32,
    ) -> Result<Received, Fault> {
        let (mut reshapes, mut failed_bytes, mut has_waited) = (0, usize::MAX, false);
        loop {
            let body = serde_json::to_vec(&Request::with(*view, tools, *options));
            // Without its spare room, since it is held for as long as the model takes.
            let body = Bytes::from(body.map_err(|error| Fault::Unreachable(error.to_string()))?.into_boxed_slice());
            *last_checksum = checksum_of_json(&body);
            let (bytes, messages) = (body.len(), view.messages.len());
            // A server's own error may be an outage or an overflow. It is waited out once, and not at all at a size
            // that has overflowed before.
            let has_overflowed = bytes >= self.overflow_bytes.load(Relaxed) && view.newer_half().is_some();
            let skips_wait = |refusal: &Refusal| (has_waited || has_overflowed) && refusal.may_be_overflow();
            let refusal = match self.endpoint.post_body(body, skips_wait).await {
                Ok(answer) => {
                    self.remember(*options, bytes, failed_bytes);
                    return Ok(answer);
                }
                Err(Fault::Refused(refusal)) if reshapes < RESHAPES_MAX => refusal,
                Err(fault) => return Err(fault),
            };
            let Some(change) = self.adapt(&refusal, options).or_else(|| self.reduce(&refusal, view)) else {
                return Err(Fault::Refused(refusal));
            };
            tracing::info!(status = refusal.status, change, "request refused, asking again");
            has_waited |= refusal.is_transient() && !has_overflowed;
            failed_bytes = if view.messages.len() < messages { bytes } else { failed_bytes };
            reshapes += 1;
        }
    }

    fn options(&self) -> Options<'_> {
        let learnt = *self.learnt.lock().unwrap_or_else(PoisonError::into_inner);
        Options {
            model: &self.config.model,
            tokens_field: self.config.tokens_field.unwrap_or(learnt.tokens_field),
            effort: self.config.effort.as_deref().or(learnt.effort),
            ..learnt
        }
    }

    /// Changes an option that the server objects to, unless a setting chose it.
    fn adapt(&self, refusal: &Refusal, options: &mut Options) -> Option<&'static str> {
        let may_rename = self.config.tokens_field.is_none() && options.tokens_field == TokensField::MaxTokens;
        let turn_on = |option: &mut bool, wanted: bool| wanted && !std::mem::replace(option, true);
        if options.api != Api::OpenAi {
            let refuses_include = options.api == Api::Responses && refusal.refuses_include();
            turn_on(&mut options.no_include, refuses_include).then_some("encrypted reasoning not asked for")
        } else if options.effort.is_none() && refusal.mentions("reasoning_effort") {
            options.effort = Some("none");
            Some("reasoning turned off")
        } else if may_rename && refusal.mentions("max_completion_tokens") && !refusal.is_overflow() {
            options.tokens_field = TokensField::MaxCompletionTokens;
            Some("token limit renamed")
        } else if turn_on(&mut options.reasoning_content, refusal.mentions("reasoning_content")) {
            Some("reasoning_content filled in")
        } else if turn_on(&mut options.short_ids, refusal.is_about_call_ids()) {
            Some("call ids shortened")
        } else if turn_on(&mut options.alternate, refusal.wants_alternation()) {
            Some("user messages merged")
        } else if turn_on(&mut options.bridge, refusal.wants_alternation() || refusal.mentions("after role 'tool'")) {
            Some("results parted from user messages")
        } else {
            None
        }
    }

    /// Leaves out a part of the prompt that the server may be unable to take. Its words only choose what goes first.
    fn reduce(&self, refusal: &Refusal, view: &mut View) -> Option<&'static str> {
        let half = view.newer_half().filter(|_| refusal.may_be_overflow());
        if refusal.disowns_thinking() && view.has_opaque() {
            view.opaque = false;
            Some("thinking dropped")
        } else if refusal.may_be_about_images() && view.has_images() && !(refusal.is_overflow() && half.is_some()) {
            view.images = false;
            Some("images left out")
        } else {
            // Leaving the images out did not help, so they are not the cause.
            *view = View { images: self.config.images, ..half? };
            Some("older history dropped")
        }
    }

    /// Called only once a request has worked, so a misread refusal leaves no trace.
    fn remember(&self, options: Options, bytes: usize, failed_bytes: usize) {
        if bytes >= self.overflow_bytes.fetch_min(failed_bytes, Relaxed) {
            self.overflow_bytes.store(failed_bytes, Relaxed);
        }
        let mut learnt = self.learnt.lock().unwrap_or_else(PoisonError::into_inner);
        if options.tokens_field == TokensField::MaxCompletionTokens {
            learnt.tokens_field = options.tokens_field;
        }
        learnt.effort = learnt.effort.or((options.effort == Some("none")).then_some("none"));
        learnt.alternate |= options.alternate;
        learnt.reasoning_content |= options.reasoning_content;
        learnt.short_ids |= options.short_ids;
        learnt.bridge |= options.bridge;
        learnt.no_include |= options.no_include;
    }
}
