//! OAuth client credentials (RFC 6749, section 4.4): one token for all the calls that share them.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use prusik_http::{read_text, root_cause};
use prusik_workspace::Request;
use reqwest::header::ACCEPT;
use reqwest::{Client, StatusCode};
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::Invocation;
use crate::values::{Refusal, Values};

const TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_BYTES_MAX: usize = 64 * 1024;
/// A token is renewed this long before it expires, or with a quarter of its life left if that is less.
const MARGIN: Duration = Duration::from_secs(60);
const LIFE_MAX: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// For each client. A backend may still quote one that has been replaced.
const TOKENS_MASKED: usize = 3;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Credentials {
    url: Url,
    id: String,
    secret: String,
    scope: Option<String>,
    audience: Option<String>,
}

impl Credentials {
    pub fn of(request: &Request, call: &Invocation<'_>) -> Result<Option<Self>, Refusal> {
        let Some(oauth) = &request.oauth else { return Ok(None) };
        let fill = |template: &String| Values::from(call).of_secrets(template);
        let url = Values::from(call).address(&oauth.token_url, "oauth.token_url")?;
        let (id, secret) = (fill(&oauth.client_id)?, fill(&oauth.client_secret)?);
        let (scope, audience) = (oauth.scope.as_ref().map(fill), oauth.audience.as_ref().map(fill));
        Ok(Some(Self { url, id, secret, scope: scope.transpose()?, audience: audience.transpose()? }))
    }
}

#[derive(Clone)]
pub(crate) struct Tokens {
    http: Client,
    clients: Arc<Mutex<HashMap<Credentials, Arc<Entry>>>>,
}

#[derive(Default)]
struct Entry {
    /// Held while a token is fetched, so that the calls behind it wait for that one.
    state: tokio::sync::Mutex<State>,
    latest: Mutex<VecDeque<String>>,
}

#[derive(Default)]
struct State {
    token: Option<Token>,
    /// When the latest fetch failed, and why.
    failure: Option<(Instant, String)>,
    /// The server wants the credentials in the form, and not in a Basic header.
    in_form: bool,
}

struct Token {
    value: String,
    /// When it is renewed, and when it expires. A server need not say.
    times: Option<(Instant, Instant)>,
}

impl Tokens {
    pub fn new(http: Client) -> Self {
        Self { http, clients: Arc::default() }
    }

    /// Any but `refused`. The error is for a developer, and may quote the server.
    pub async fn get(&self, credentials: &Credentials, refused: Option<&str>) -> Result<String, String> {
        let asked = Instant::now();
        let clients = || self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = clients().entry(credentials.clone()).or_default().clone();
        let mut state = entry.state.lock().await;
        state.token.take_if(|token| {
            Some(&*token.value) == refused || token.times.is_some_and(|(_, expires)| expires <= Instant::now())
        });
        let is_due = state.token.as_ref().is_none_or(|it| it.times.is_some_and(|(renew, _)| renew <= Instant::now()));
        // Those that waited for a fetch share its failure too.
        if is_due && state.failure.as_ref().is_none_or(|(at, _)| *at < asked) {
            match self.fetch(credentials, &mut state.in_form).await {
                Ok(token) => {
                    let mut latest = entry.latest.lock().unwrap_or_else(PoisonError::into_inner);
                    latest.truncate(TOKENS_MASKED - 1);
                    latest.push_front(token.value.clone());
                    (state.token, state.failure) = (Some(token), None);
                }
                Err(cause) => state.failure = Some((Instant::now(), cause)),
            }
        }
        // One that could not be renewed serves until it expires.
        let valid = state
            .token
            .as_ref()
            .filter(|token| state.failure.is_none() || token.times.is_none_or(|(_, expires)| Instant::now() < expires));
        let cause = || state.failure.as_ref().map(|(_, cause)| cause.clone()).unwrap_or_default();
        valid.map(|token| token.value.clone()).ok_or_else(cause)
    }

    pub fn known(&self) -> Vec<String> {
        let clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        clients.values().flat_map(|entry| entry.latest.lock().unwrap_or_else(PoisonError::into_inner).clone()).collect()
    }

    /// Every server must take a Basic header, and many take only the form, so a refusal is followed by the other way.
    async fn fetch(&self, credentials: &Credentials, in_form: &mut bool) -> Result<Token, String> {
        let started = Instant::now();
        let (mut status, mut body) = self.ask(credentials, *in_form, started).await?;
        if matches!(status.as_u16(), 400 | 401 | 403 | 422) {
            let other = self.ask(credentials, !*in_form, started).await?;
            *in_form ^= other.0.is_success();
            // A complaint about the scope shows that the client was accepted.
            if other.0.is_success() || other.1["error"] == "invalid_scope" {
                (status, body) = other;
            }
        }
        if !status.is_success() {
            let said = ["error", "error_description", "detail"].map(|key| body[key].as_str());
            let said: String = said.into_iter().flatten().map(|text| format!(": {text}")).collect();
            let remedy = match status.as_u16() {
                400..=403 | 422 => "check client_id, client_secret and scope under `oauth`",
                _ => "check oauth.token_url, and the server's log",
            };
            return Err(format!("the token endpoint answered {status}{said}; {remedy}"));
        }
        let value =
            body["access_token"].as_str().filter(|token| !token.is_empty() && !token.contains(char::is_control));
        let value =
            value.ok_or("the token endpoint's answer is not JSON with an access_token; check oauth.token_url")?;
        // Some servers write the number as a string.
        let seconds = body["expires_in"].as_f64().or_else(|| body["expires_in"].as_str()?.trim().parse().ok());
        let life = seconds.filter(|seconds| *seconds > 0.0).and_then(|it| Duration::try_from_secs_f64(it).ok());
        let times =
            life.map(|life| life.min(LIFE_MAX)).map(|life| (started + life - MARGIN.min(life / 4), started + life));
        Ok(Token { value: value.into(), times })
    }

    async fn ask(&self, client: &Credentials, in_form: bool, started: Instant) -> Result<(StatusCode, Value), String> {
        let Credentials { url, id, secret, scope, audience } = client;
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend(
            [("scope", scope), ("audience", audience)].iter().filter_map(|(key, it)| Some((*key, it.as_deref()?))),
        );
        let mut request = self.http.post(url.clone()).header(ACCEPT, "application/json");
        if in_form {
            form.extend([("client_id", &**id), ("client_secret", secret)]);
        } else {
            let [id, secret] =
                [id, secret].map(|it| form_urlencoded::byte_serialize(it.as_bytes()).collect::<String>());
            request = request.basic_auth(id, Some(secret));
        }
        let sent = request.form(&form).timeout(TIMEOUT.saturating_sub(started.elapsed())).send().await;
        let mut response = sent.map_err(|error| {
            format!(
                "the token endpoint gave no answer ({}); check oauth.token_url and that it is up",
                root_cause(error)
            )
        })?;
        let text = read_text(&mut response, ANSWER_BYTES_MAX).await.unwrap_or_default();
        Ok((response.status(), serde_json::from_str(&text).unwrap_or_default()))
    }
}
