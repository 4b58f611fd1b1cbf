//! Reaching a backend, a token endpoint or an MCP server without calling a tool.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use prusik_workspace::Request;
use reqwest::Method;
use secrecy::SecretString;
use serde_json::Value;

use crate::answer::Outcome;
use crate::mask::Mask;
use crate::mcp::{self, Connection};
use crate::oauth::Credentials;
use crate::request::{Prepared, prepare};
use crate::sending::open;
use crate::shown::address;
use crate::signing::Signing;
use crate::values::{Refusal, Values};
use crate::{Caller, Invocation};

const TIMEOUT: Duration = Duration::from_secs(10);

/// Each error is for a developer, and holds no secret.
pub struct Probe<'a> {
    pub caller: &'a Caller,
    pub slug: &'a str,
    pub secrets: &'a BTreeMap<String, SecretString>,
    pub now_s: i64,
}

impl Probe<'_> {
    fn call(&self) -> Invocation<'_> {
        Invocation {
            slug: self.slug,
            conversation: "",
            call_id: "probe",
            arguments: &Value::Null,
            subject: None,
            token: None,
            phone: None,
            account: None,
            secrets: self.secrets,
            callback: None,
            now_s: self.now_s,
        }
    }

    fn mask(&self, request: &Request) -> Mask {
        Mask::new(request, &self.call(), self.caller.tokens.known())
    }

    /// As it may be printed.
    pub fn address(&self, template: &str) -> String {
        address(template, &self.call())
    }

    /// Gives the status of a GET of the host's root, with no credentials. A base URL's own path may set something off.
    pub async fn reach(&self, request: &Request) -> Result<u16, String> {
        let base = Values::from(&self.call()).address(&request.base_url, "base_url").map_err(Refusal::into_detail)?;
        let url = base.origin().ascii_serialization().parse().unwrap_or(base);
        let root = Prepared { method: Method::GET, url, headers: Default::default(), body: None };
        match open(&self.caller.writes, &root, Instant::now() + TIMEOUT).await.map(|response| response.status()) {
            Ok(status) if matches!(status.as_u16(), 502..=504) => {
                Err(format!("it answers {status}; check that it is up"))
            }
            Ok(status) => Ok(status.as_u16()),
            Err(outcome) => Err(outcome.cause(&self.mask(request))),
        }
    }

    pub async fn token(&self, request: &Request) -> Result<(), String> {
        let Some(credentials) = Credentials::of(request, &self.call()).map_err(Refusal::into_detail)? else {
            return Ok(());
        };
        let fetched = self.caller.tokens.get(&credentials, None).await;
        fetched.map(drop).map_err(|cause| Outcome::NoToken { cause }.cause(&self.mask(request)))
    }

    /// The server's tools, as it describes them.
    pub async fn mcp_tools(&self, server: &Request) -> Result<Vec<Value>, String> {
        let call = self.call();
        let request = prepare(None, server, &call).map_err(Refusal::into_detail)?;
        let credentials = Credentials::of(server, &call).map_err(Refusal::into_detail)?;
        // A data folder that has never served has no key yet.
        let signing = (self.caller.signer)().map(|signer| Signing::new(signer, &call));
        let attempt = |request| async {
            let (client, signing, deadline) = (self.caller.writes.clone(), signing.clone(), Instant::now() + TIMEOUT);
            Ok(mcp::list(Connection { client, request, signing, deadline }).await)
        };
        let listed = self.caller.with_token(credentials.as_ref(), &request, attempt).await;
        let mut hidden = self.caller.tokens.known();
        hidden.extend(signing.iter().flat_map(Signing::made));
        let mask = Mask::new(server, &call, hidden);
        match listed.map_err(Refusal::into_detail)? {
            Ok(tools) => Ok(tools.iter().map(|tool| without_secrets(tool, &mask)).collect()),
            Err(outcome) => Err(outcome.cause(&mask)),
        }
    }
}

/// Its texts go into files. Names and keywords stay, since a secret such as `shop` or `type` would spoil them.
fn without_secrets(value: &Value, mask: &Mask) -> Value {
    let field = |(key, value): (&String, &Value)| match &**key {
        "description" | "title" | "default" if value.is_string() => (key.clone(), mask.value(value)),
        _ => (key.clone(), without_secrets(value, mask)),
    };
    match value {
        Value::Object(fields) => fields.iter().map(field).collect(),
        Value::Array(items) => items.iter().map(|item| without_secrets(item, mask)).collect(),
        _ => value.clone(),
    }
}
