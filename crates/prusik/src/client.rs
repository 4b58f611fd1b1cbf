//! How commands reach the console: a running one, or one that they start for as long as they need it.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use prusik_conversation::{ConversationId, Snapshot, WaitingFor};
use prusik_messages::Role;
use prusik_store::Store;
use prusik_workspace::Workspace;
use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::net::TcpListener;

use crate::engine::{self, Engine, Plan, data};
use crate::place::Place;

/// Another command may hold the data folder for a moment.
const LOCK_TRIES: u32 = 50;
pub const POLL: Duration = Duration::from_millis(20);
/// The pauses before a request whose answer was lost is made again.
const RESEND_PAUSES: [Duration; 3] = [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(3)];
const SETTLE_MAX: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// Reading or keeping data: no model, tool or channel is called.
    Data,
    Turns,
}

pub struct Client {
    url: String,
    token: SecretString,
    http: reqwest::Client,
    own: Option<Engine>,
}

pub fn segment(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

impl Client {
    pub async fn connect(place: &Place, need: Need) -> Result<Self> {
        let stopped_data = need == Need::Data && place.named_data.as_deref().is_some_and(Store::exists);
        let mut tries = 0;
        let (url, own) = loop {
            let named = place.url.clone().filter(|_| !stopped_data || tries > 0);
            if let Some(url) = named.or_else(|| data::advertised(&place.data().ok()?)) {
                break (url, None);
            }
            match start_own(place, need).await {
                Ok(engine) => break (engine.url.clone(), Some(engine)),
                Err(error) if matches!(error.downcast_ref(), Some(prusik_store::Error::Locked(_))) => {
                    if tries == LOCK_TRIES {
                        bail!("{error}. If that one is an orchestrator, set PRUSIK_URL to its console");
                    }
                    tries += 1;
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
                Err(error) => return Err(error),
            }
        };
        let local = reqwest::Url::parse(&url)
            .is_ok_and(|url| matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")));
        let http = reqwest::Client::builder().connect_timeout(Duration::from_secs(5));
        let http =
            if local { http.no_proxy().tls_built_in_root_certs(url.starts_with("https")) } else { http }.build()?;
        Ok(Self { url: url.trim_end_matches('/').into(), token: data::admin_token(place, false)?, http, own })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn is_own(&self) -> bool {
        self.own.is_some()
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let user = std::env::var("USER").unwrap_or_else(|_| "developer".into());
        let request =
            self.http.request(method, format!("{}/api/v1{path}", self.url)).bearer_auth(self.token.expose_secret());
        request.header("Prusik-Actor", segment(&user)).header("Prusik-Via", "cli")
    }

    fn unreachable(&self) -> String {
        format!("the console at {} does not answer. Start `prusik serve`, or correct PRUSIK_URL", self.url)
    }

    fn strange(&self, status: reqwest::StatusCode) -> String {
        format!("{} answered {status}, and not as a console does. Check PRUSIK_URL and the versions", self.url)
    }

    /// A successful answer, with its body still to be read.
    pub async fn open(&self, request: RequestBuilder) -> Result<reqwest::Response> {
        self.accept(request.send().await.map_err(|_| anyhow!(self.unreachable()))?).await
    }

    async fn accept(&self, response: reqwest::Response) -> Result<reqwest::Response> {
        let status = response.status();
        if !status.is_success() {
            let body: Value = response.json().await.unwrap_or_default();
            bail!(body["error"].as_str().map_or_else(|| self.strange(status), String::from));
        }
        Ok(response)
    }

    async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.read(self.open(request).await?).await
    }

    async fn read<T: DeserializeOwned>(&self, response: reqwest::Response) -> Result<T> {
        let (status, body) = (response.status(), response.bytes().await.with_context(|| self.unreachable())?);
        serde_json::from_slice(if body.is_empty() { b"null" } else { &body }).with_context(|| self.strange(status))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, Option<String>)]) -> Result<T> {
        let query: Vec<_> = query.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))).collect();
        self.send(self.request(Method::GET, path).query(&query)).await
    }

    pub async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: &impl Serialize) -> Result<T> {
        self.send(self.request(method, path).json(body)).await
    }

    /// Posts under an idempotency key, the body's or a new one, and again if the answer is lost.
    pub async fn post_once<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        let given = body["idempotency_key"].as_str();
        let key = given.map_or_else(|| uuid::Uuid::new_v4().to_string(), String::from);
        let (mut pauses, mut may_be_done) = (RESEND_PAUSES.into_iter(), false);
        loop {
            let request = self.request(Method::POST, path).json(body);
            let request = if given.is_some() { request } else { request.header("Idempotency-Key", &key) };
            let failure = match request.send().await {
                Ok(response) if response.status().is_server_error() => self.accept(response).await.err(),
                Ok(response) => return self.read(self.accept(response).await?).await,
                Err(error) if error.is_connect() && !may_be_done => bail!(self.unreachable()),
                Err(_) => None,
            };
            may_be_done = true;
            let Some(pause) = pauses.next() else {
                let cause = failure.map_or_else(|| self.unreachable(), |error| error.to_string());
                let keyed = body.get("text").or(body.get("to")).map(|_| format!(", or repeat it with --key {key}"));
                bail!("{cause}. It may have been done all the same: look first{}", keyed.unwrap_or_default());
            };
            tokio::time::sleep(pause).await;
        }
    }

    pub async fn delete<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(self.request(Method::DELETE, path)).await
    }

    /// An engine of the command's own ends with it, so what the command set going is seen through first.
    pub async fn see_through(&self, id: &ConversationId) -> Result<()> {
        let started = std::time::Instant::now();
        while self.is_own() {
            let snapshot: Snapshot = self.get(&format!("/conversations/{id}"), &[]).await?;
            let Some((waiting_for, doing)) = snapshot.waiting_for.zip(snapshot.doing) else { break };
            let thinking = match waiting_for {
                WaitingFor::Tool
                | WaitingFor::Model
                | WaitingFor::Check
                | WaitingFor::Attachment
                | WaitingFor::Guardrail => true,
                WaitingFor::Burst
                | WaitingFor::Window
                | WaitingFor::Confirmation
                | WaitingFor::Retry
                | WaitingFor::Send => false,
            };
            if started.elapsed() > if thinking { SETTLE_MAX } else { Duration::from_secs(5) } {
                eprintln!("No engine is running, and this is still {doing}. It goes on when `prusik serve` starts.");
                break;
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    pub async fn finish(self) {
        if let Some(engine) = self.own {
            engine.stop().await;
        }
    }
}

async fn start_own(place: &Place, need: Need) -> Result<Engine> {
    let any_port = || TcpListener::bind("127.0.0.1:0");
    let plan = match need {
        Need::Data => {
            // Each conversation is read under its own stored version, so a broken or missing folder is no obstacle.
            let placeholder =
                || Workspace::load(prusik_workspace::starter("unnamed")).map_err(|_| anyhow!("the starter is invalid"));
            let (workspace, roles) =
                (place.workspace().or_else(|_| placeholder())?, vec![Role::Orchestrator, Role::Console]);
            Plan { roles, workspace, listener: any_port().await?, passive: true }
        }
        Need::Turns if place.settings.get("PRUSIK_NATS").is_some() => {
            bail!("over NATS, commands use the running console. Set PRUSIK_URL and PRUSIK_ADMIN_TOKEN")
        }
        Need::Turns => {
            // The usual address if it is free, since that is where a backend looks for the signing keys.
            let listener = match engine::listen(&place.settings).await {
                Ok(listener) => listener,
                Err(_) => any_port().await?,
            };
            Plan { roles: Vec::new(), workspace: place.workspace()?, listener, passive: false }
        }
    };
    Engine::start(place, plan).await
}
