//! Calls to the Graph API. Each is one request, never repeated or redirected.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use prusik_conversation::Millis;
use prusik_http::root_cause;
use reqwest::multipart::{Form, Part};
use reqwest::{Client, RequestBuilder, header, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

use crate::client::client;
use crate::media::read_up_to;
use crate::{Account, Failure, Refusal, Settings, json, now};

const GET_TIMEOUT: Duration = Duration::from_secs(10);
/// Within the bus's time-out for `Transmit`, so that the outcome is always reported.
const POST_MS_MAX: Millis = 18_000;
const RETRY_AFTER_SECONDS_MAX: Millis = 3600;
const ANSWER_BYTES_MAX: usize = 1024 * 1024;

pub struct Upload<'a> {
    pub fields: [(&'static str, String); 2],
    pub file_field: &'static str,
    pub mime: &'a str,
    pub bytes: Vec<u8>,
    pub id_field: &'static str,
}

/// Clones share one token.
#[derive(Clone)]
pub struct Graph {
    client: Client,
    api_url: Url,
    token: Arc<RwLock<SecretString>>,
}

impl Graph {
    pub fn new(settings: &Settings, account: &Account) -> Result<Self, String> {
        let token = Arc::new(RwLock::new(account.token.clone()));
        Ok(Self { client: client(redirect::Policy::none())?, api_url: settings.api_url.clone(), token })
    }

    pub fn token(&self) -> SecretString {
        self.token.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn replace_token(&self, token: SecretString) {
        *self.token.write().unwrap_or_else(PoisonError::into_inner) = token;
    }

    pub async fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Value, Failure> {
        let token = self.token();
        let request = self.client.get(self.url(path)).query(query).bearer_auth(token.expose_secret());
        call(request.timeout(GET_TIMEOUT), &token).await
    }

    /// Instagram's token endpoints sit outside the versioned path, and take the token in the query.
    pub async fn get_at_origin(&self, path: &str, query: &[(&str, &str)]) -> Result<Value, Failure> {
        let (token, mut url) = (self.token(), self.api_url.clone());
        url.set_path(path);
        let request = self.client.get(url).query(query).query(&[("access_token", token.expose_secret())]);
        call(request.timeout(GET_TIMEOUT), &token).await
    }

    pub async fn post(&self, path: &[&str], body: &Value, deadline: Millis) -> Result<Value, Failure> {
        self.send(self.client.post(self.url(path)).json(body), deadline).await
    }

    /// Posts a form with these fields and the file, and gives its id.
    pub async fn upload(&self, path: &[&str], upload: Upload<'_>, deadline: Millis) -> Result<String, Failure> {
        let Upload { fields, file_field, mime, bytes, id_field } = upload;
        // Instagram refuses a name that is not ASCII, and WhatsApp takes the name with the send.
        let name = format!("file.{}", mime.rsplit(['/', '.', '-']).next().unwrap_or_default());
        let part = Part::bytes(bytes).file_name(name).mime_str(mime);
        let part = part.map_err(|error| Failure::Unreachable { cause: root_cause(error) })?;
        let form = fields.into_iter().fold(Form::new(), |form, (name, value)| form.text(name, value));
        let answer =
            self.send(self.client.post(self.url(path)).multipart(form.part(file_field, part)), deadline).await?;
        json::id(&answer[id_field]).ok_or_else(|| Failure::Unanswered { cause: "it gave the upload no id".into() })
    }

    /// Not started after the deadline, and cut at it.
    async fn send(&self, request: RequestBuilder, deadline: Millis) -> Result<Value, Failure> {
        let left_ms = deadline.saturating_sub(now()).min(POST_MS_MAX);
        if left_ms <= 0 {
            return Err(Failure::Late);
        }
        let token = self.token();
        let request = request.bearer_auth(token.expose_secret());
        call(request.timeout(Duration::from_millis(left_ms.unsigned_abs())), &token).await
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.api_url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }
}

async fn call(request: RequestBuilder, token: &SecretString) -> Result<Value, Failure> {
    let response = request.send().await.map_err(|error| {
        if error.is_connect() || error.is_builder() {
            Failure::Unreachable { cause: root_cause(error) }
        } else {
            Failure::Unanswered { cause: root_cause(error) }
        }
    })?;
    let status = response.status();
    let seconds = response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let after_ms = Millis::clamp(seconds.unwrap_or(0), 0, RETRY_AFTER_SECONDS_MAX) * 1000;
    let bytes = read_up_to(response, ANSWER_BYTES_MAX).await.unwrap_or_default();
    let answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();

    let error = &answer["error"];
    if let Some(code) = json::integer(&error["code"]) {
        // Meta quotes a token that it cannot parse.
        let said = error["error_data"]["details"].as_str().or(error["message"].as_str());
        let detail = said.and_then(|said| json::phrase(&said.replace(token.expose_secret(), "[token]").into()));
        let subcode = json::integer(&error["error_subcode"]);
        Err(Failure::Refused(Refusal { code, subcode, detail, status: status.as_u16(), after_ms }))
    } else if !status.is_success() {
        Err(Failure::Bare { status: status.as_u16(), after_ms })
    } else if answer.is_object() {
        Ok(answer)
    } else {
        Err(Failure::Unanswered { cause: "it was cut off, or is not JSON".into() })
    }
}
