//! How commands reach the console: a running one, the data folder opened in this process, or an engine of their own.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail};
use backon::{ConstantBuilder, Retryable};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use prusik_conversation::{ConversationId, Recording, Snapshot, WaitingFor};
use prusik_http::Code;
use prusik_messages::ReadRecords;
use prusik_store::Store;
use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::net::TcpListener;

use crate::engine::{self, Engine, Plan, data};
use crate::place::Place;
use crate::refusal::{Refusal, Unanswered};
use crate::stopped::Stopped;

/// Another command may hold the data folder for a moment.
const LOCK_RETRY: ConstantBuilder = ConstantBuilder::new().with_delay(Duration::from_millis(100)).with_max_times(50);
pub const POLL: Duration = Duration::from_millis(20);
/// The pauses before a request whose answer was lost is made again.
const RESEND_PAUSES: [Duration; 3] = [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(3)];
const SETTLE_MAX: Duration = Duration::from_secs(300);
/// Requests to a stopped store need an address, though they never leave the process.
const STOPPED_URL: &str = "http://localhost";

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
    console: Console,
}

enum Console {
    Running(String),
    Stopped(Stopped),
    Started(Engine),
}

pub fn segment(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

impl Client {
    pub async fn connect(place: &Place, need: Need) -> Result<Self> {
        let found = (|| find_console(place, need)).retry(LOCK_RETRY).when(data::is_locked).await;
        let console = found.map_err(|error| match data::is_locked(&error) {
            true => anyhow!("{error}. If that one is an orchestrator, set PRUSIK_URL to its console"),
            false => error,
        })?;
        let (url, token) = match &console {
            Console::Running(url) | Console::Started(Engine { url, .. }) => {
                (url.clone(), data::admin_token(place, false)?)
            }
            Console::Stopped(stopped) => (STOPPED_URL.into(), stopped.token.clone()),
        };
        let local = reqwest::Url::parse(&url)
            .is_ok_and(|url| matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")));
        let http = reqwest::Client::builder().connect_timeout(Duration::from_secs(5));
        let http =
            if local { http.no_proxy().tls_built_in_root_certs(url.starts_with("https")) } else { http }.build()?;
        Ok(Self { url: url.trim_end_matches('/').into(), token, http, console })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn is_own(&self) -> bool {
        !matches!(self.console, Console::Running(_))
    }

    pub fn stopped(&self) -> Option<&Stopped> {
        if let Console::Stopped(stopped) = &self.console { Some(stopped) } else { None }
    }

    /// The folder whose data it reads, if that is the one which `place` names.
    pub fn data_folder(&self, place: &Place) -> Option<PathBuf> {
        place.data().ok().filter(|folder| self.is_own() || data::advertised(folder).as_ref() == Some(&self.url))
    }

    /// That folder, or else the console's address.
    pub fn source(&self, place: &Place) -> String {
        self.data_folder(place).map_or_else(|| self.url.clone(), |folder| folder.display().to_string())
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let user = std::env::var("USER").unwrap_or_else(|_| "developer".into());
        let request =
            self.http.request(method, format!("{}/api/v1{path}", self.url)).bearer_auth(self.token.expose_secret());
        request.header("Prusik-Actor", segment(&user)).header("Prusik-Via", "cli")
    }

    fn unanswered(&self, error: reqwest::Error) -> Unanswered {
        Unanswered { url: self.url.clone(), connected: !error.is_connect(), cause: prusik_http::root_cause(error) }
    }

    fn strange(&self, status: reqwest::StatusCode) -> String {
        format!("{} answered {status}, and not as a console does. Check PRUSIK_URL and the versions", self.url)
    }

    /// A successful answer, with its body still to be read.
    pub async fn open(&self, request: RequestBuilder) -> Result<reqwest::Response> {
        let response = match &self.console {
            Console::Stopped(stopped) => stopped.answer(request.build()?).await?,
            _ => request.send().await.map_err(|error| self.unanswered(error))?,
        };
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body: Value = response.json().await.unwrap_or_default();
        bail!(Refusal {
            status,
            code: body["code"].as_str().map(Code::named),
            message: body["error"].as_str().map_or_else(|| self.strange(status), String::from),
            request_id: body["request_id"].as_str().filter(|_| !self.is_own()).map(String::from),
        })
    }

    async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.read(self.open(request).await?).await
    }

    async fn read<T: DeserializeOwned>(&self, response: reqwest::Response) -> Result<T> {
        let (status, body) = (response.status(), response.bytes().await.map_err(|error| self.unanswered(error))?);
        serde_json::from_slice(if body.is_empty() { b"null" } else { &body }).with_context(|| self.strange(status))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, Option<String>)]) -> Result<T> {
        let query: Vec<_> = query.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))).collect();
        self.send(self.request(Method::GET, path).query(&query)).await
    }

    /// From a stopped folder they come as they are, since JSON would cost more than replaying them.
    pub async fn records(&self, id: &ConversationId) -> Result<Recording> {
        if let Some(stopped) = self.stopped()
            && let Some(records) = stopped.bus.request(&ReadRecords(id.clone())).await?
        {
            return Ok(Recording::of_records_only(records));
        }
        self.get(&format!("/conversations/{id}/recording"), &[("records_only", Some("true".into()))]).await
    }

    pub async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: &impl Serialize) -> Result<T> {
        self.send(self.request(method, path).json(body)).await
    }

    /// Posts under an idempotency key, the body's or a new one, and again if the answer is lost.
    pub async fn post_once<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        let given = body["idempotency_key"].as_str();
        let key = given.map_or_else(|| uuid::Uuid::new_v4().to_string(), String::from);
        let post = || {
            let request = self.request(Method::POST, path).json(body);
            self.open(if given.is_some() { request } else { request.header("Idempotency-Key", &key) })
        };
        let mut may_be_done = false;
        let is_lost = |error: &Error| {
            may_be_done = match error.downcast_ref() {
                Some(Refusal { status, .. }) => status.is_server_error(),
                None => may_be_done || matches!(error.downcast_ref(), Some(Unanswered { connected: true, .. })),
            };
            may_be_done
        };
        match post.retry(RESEND_PAUSES.into_iter()).when(is_lost).await {
            Err(mut error) if may_be_done => {
                let keyed = body.get("text").or(body.get("to")).map(|_| format!(", or repeat it with --key {key}"));
                let text =
                    format!("{error}. It may have been done all the same: look first{}", keyed.unwrap_or_default());
                let Some(refusal) = error.downcast_mut::<Refusal>() else { bail!(text) };
                refusal.message = text;
                Err(error)
            }
            posted => self.read(posted?).await,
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
                | WaitingFor::Send
                | WaitingFor::Callback => false,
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
        match self.console {
            Console::Running(_) => {}
            Console::Stopped(stopped) => stopped.close().await,
            Console::Started(engine) => engine.stop().await,
        }
    }
}

async fn find_console(place: &Place, need: Need) -> Result<Console> {
    // A data folder that was named comes before an address, unless an engine holds it.
    let names_store = need == Need::Data && place.named_data.as_deref().is_some_and(Store::exists);
    if let Some(url) = place.url.clone().filter(|_| !names_store).or_else(|| data::advertised(&place.data().ok()?)) {
        return Ok(Console::Running(url));
    }
    let own = match need {
        Need::Data => Stopped::open(place).await.map(Console::Stopped),
        Need::Turns => start_engine(place).await.map(Console::Started),
    };
    own.or_else(|error| place.url.clone().filter(|_| data::is_locked(&error)).map(Console::Running).ok_or(error))
}

async fn start_engine(place: &Place) -> Result<Engine> {
    if place.settings.get("PRUSIK_NATS").is_some() {
        bail!("over NATS, commands use the running console. Set PRUSIK_URL and PRUSIK_ADMIN_TOKEN");
    }
    // The usual address if it is free, since that is where a backend looks for the signing keys.
    let listener = match engine::listen(&place.settings).await {
        Ok(listener) => listener,
        Err(_) => TcpListener::bind("127.0.0.1:0").await?,
    };
    Engine::start(place, Plan { roles: Vec::new(), workspace: place.workspace()?, listener }).await
}
