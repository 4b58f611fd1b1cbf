//! Posts to one URL, with a time-out, a bound on the answer and retries.

use std::time::{Duration, Instant};

use backon::Retryable;
use bytes::Bytes;
use prusik_http::{Unread, read_body, root_cause};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, RequestBuilder, Url};
use secrecy::ExposeSecret;
use serde::Serialize;
use serde_json::Value;

use crate::refusal::Refusal;
use crate::retries::Retries;
use crate::server::{Api, MODEL, Server};

pub(crate) const ANSWER_BYTES_MAX: usize = 4 << 20;
const QUOTE_CHARS_MAX: usize = 300;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ANTHROPIC_VERSION: &str = "2023-06-01";

pub(crate) struct Endpoint {
    pub server: Server,
    client: Client,
    url: Url,
    timeout: Duration,
    retries: Retries,
}

pub(crate) struct Received {
    pub json: Value,
    pub bytes: Vec<u8>,
}

/// Why a request brought nothing usable.
#[derive(Debug)]
pub(crate) enum Fault {
    Unreachable(String),
    TimedOut,
    TooLarge,
    /// A success status, with a body that is not what the API promises.
    Unreadable,
    /// The provider's safety system withheld the answer.
    Withheld(String),
    Refused(Box<Refusal>),
}

impl Endpoint {
    pub fn new(server: Server, path: &str, timeout: Duration, retries: Retries) -> Result<Self, String> {
        let mut url = server.base.clone();
        url.set_path(&format!("{}/{path}", server.base.path().trim_end_matches('/')));
        let builder =
            prusik_http::client().default_headers(headers(&server)?).connect_timeout(CONNECT_TIMEOUT).timeout(timeout);
        let builder = if server.is_loopback() {
            builder.no_proxy().tls_built_in_root_certs(url.scheme() == "https")
        } else {
            builder
        };
        let client = builder.build().map_err(|error| {
            format!("No HTTP client could be made ({}). Check the system's CA certificates.", root_cause(error))
        })?;
        Ok(Self { server, client, url, timeout, retries })
    }

    pub async fn post_json(&self, body: &(impl Serialize + Sync)) -> Result<Value, Fault> {
        let body = Bytes::from(serde_json::to_vec(body).map_err(|error| Fault::Unreachable(error.to_string()))?);
        Ok(self.post_body(body, |_| false).await?.json)
    }

    /// A refusal for which `is_final` holds is not retried.
    pub async fn post_body(&self, json: Bytes, is_final: impl Fn(&Refusal) -> bool) -> Result<Received, Fault> {
        let kind = HeaderValue::from_static("application/json");
        self.post(|request| request.header(CONTENT_TYPE, kind.clone()).body(json.clone()), is_final).await
    }

    pub async fn post(
        &self,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
        is_final: impl Fn(&Refusal) -> bool,
    ) -> Result<Received, Fault> {
        let mut pauses = self.retries.pauses();
        let pause = move |fault: &Fault, _| {
            let (may_pass, asked) = match fault {
                Fault::Unreachable(_) => (true, None),
                // A visitor has already waited out a whole time-out, so only a first attempt is repeated.
                Fault::TimedOut => (!pauses.has_failed_before(), None),
                Fault::Refused(refusal) => (refusal.is_transient() && !is_final(refusal), refusal.retry_after),
                Fault::TooLarge | Fault::Unreadable | Fault::Withheld(_) => (false, None),
            };
            pauses.after(Instant::now(), asked).filter(|_| may_pass)
        };
        let log = |fault: &Fault, delay| {
            let status = if let Fault::Refused(refusal) = fault { Some(refusal.status) } else { None };
            tracing::info!(server = self.server.address(), status, ?delay, "request failed, retrying");
        };
        // Each pause depends on the fault before it, so none is planned ahead.
        let post = move || attempt(fill(self.client.post(self.url.clone())));
        post.retry(std::iter::empty()).adjust(pause).notify(log).await
    }

    /// The cause and the remedy, for the engineer on call.
    pub fn explain(&self, fault: &Fault) -> String {
        let (address, prefix) = (self.server.address(), self.server.prefix);
        let check_url = format!("Check {prefix}_URL, which normally ends in /v1");
        match fault {
            Fault::Unreachable(cause) => {
                format!(
                    "{address} could not be reached ({}). Check that it is up, and {prefix}_URL.",
                    self.quote(cause)
                )
            }
            Fault::TimedOut => {
                let ms = self.timeout.as_millis();
                format!("{address} timed out after {ms} ms. If the server is only slow, raise {prefix}_TIMEOUT_MS.")
            }
            Fault::TooLarge => format!("{address} sent more than {ANSWER_BYTES_MAX} bytes. {check_url}."),
            Fault::Unreadable => format!("{address} sent an answer that is not in the API's format. {check_url}."),
            Fault::Withheld(why) => format!(
                "{address} withheld its answer ({}). Read the conversation, and the provider's content rules.",
                self.quote(why)
            ),
            Fault::Refused(refusal) => {
                let said = [refusal.message.as_str(), refusal.request_id.as_str()].map(|text| self.quote(text));
                let said = match said {
                    [message, id] if id.is_empty() => message,
                    [message, id] => format!("{message}; request {id}"),
                };
                format!("{address} answered {} ({said}). {}.", refusal.status, self.remedy(refusal, check_url))
            }
        }
    }

    fn remedy(&self, refusal: &Refusal, check_url: String) -> String {
        let prefix = self.server.prefix;
        let model = if prefix == MODEL { MODEL.into() } else { format!("{prefix}_MODEL") };
        match refusal.status {
            _ if refusal.is_out_of_credit() => "Add credit or raise the spending limit at the provider".into(),
            _ if refusal.is_overflow() => {
                "Shorten the instructions or the tools' results, or use a model with a larger context".into()
            }
            _ if self.server.api == Api::Anthropic && refusal.is_about_workspace() => {
                format!("Set {prefix}_WORKSPACE_ID to the id of a workspace that the key may use")
            }
            _ if self.server.api == Api::OpenAi && refusal.mentions("/v1/responses") => {
                "Set PRUSIK_MODEL_API to responses".into()
            }
            300..=399 => format!("Redirects are not followed, so set {prefix}_URL to the final address"),
            401 | 403 if self.server.key.is_none() => format!("No key was sent. Set {prefix}_KEY"),
            401 | 403 => format!("Check the key ({prefix}_KEY), and that it may use this model"),
            404 | 405 => format!("{check_url}, and that the server has the model in {model}"),
            429 => "Raise the account's rate limit at the provider, or send less traffic".into(),
            408 | 409 | 500.. => "Check the server's log or the provider's status page".into(),
            _ => format!("Check that {model} names a model that takes this request, and the other {prefix} settings"),
        }
    }

    /// Masks before shortening, so that no start of the key is left at the cut.
    fn quote(&self, text: &str) -> String {
        let masked = match &self.server.key {
            Some(key) => text.replace(key.expose_secret(), "[key]"),
            None => text.to_owned(),
        };
        masked.trim().chars().take(QUOTE_CHARS_MAX).map(|c| if c.is_control() { ' ' } else { c }).collect()
    }
}

async fn attempt(request: RequestBuilder) -> Result<Received, Fault> {
    let mut response = request.send().await.map_err(transport)?;
    let bytes = read_body(&mut response, ANSWER_BYTES_MAX).await.map_err(|unread| match unread {
        Unread::TooLarge => Fault::TooLarge,
        Unread::Cut(error) => transport(error),
    })?;
    // Some APIs give a call's arguments as JSON within the body, where a long number would be rounded.
    let body = serde_json::from_str::<Value>(&prusik_workspace::numbers::quote_long(&String::from_utf8_lossy(&bytes)));
    let status = match &body {
        _ if !response.status().is_success() => response.status().as_u16(),
        // Gateways that have already sent 200 report the provider's failure in the body.
        Ok(body) if body["error"].is_object() || body["error"].as_str().is_some_and(|said| !said.is_empty()) => {
            body["error"]["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(502)
        }
        _ => return body.map(|json| Received { json, bytes }).map_err(|_| Fault::Unreadable),
    };
    Err(Fault::Refused(Box::new(Refusal::new(status, response.headers(), &body.unwrap_or_default()))))
}

fn transport(error: reqwest::Error) -> Fault {
    if error.is_timeout() && !error.is_connect() {
        return Fault::TimedOut;
    }
    Fault::Unreachable(root_cause(error))
}

fn headers(server: &Server) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    if server.api == Api::Anthropic {
        headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        if let Some(id) = server.workspace.as_ref().and_then(|id| HeaderValue::try_from(id).ok()) {
            headers.insert("anthropic-workspace-id", id);
        }
    }
    let Some(key) = server.key.as_ref().map(ExposeSecret::expose_secret) else { return Ok(headers) };
    let (name, value) = match server.api {
        Api::OpenAi | Api::Responses => (AUTHORIZATION, format!("Bearer {key}")),
        Api::Anthropic => (reqwest::header::HeaderName::from_static("x-api-key"), key.to_owned()),
    };
    let mut value = HeaderValue::try_from(value)
        .map_err(|_| format!("{}_KEY cannot go in a header. Copy the key again.", server.prefix))?;
    value.set_sensitive(true);
    headers.insert(name, value);
    Ok(headers)
}
