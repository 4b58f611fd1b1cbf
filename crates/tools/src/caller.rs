//! Makes a call: with a token if it needs one, and again if that is safe.

use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::Retryable;
use prusik_conversation::{ResultKind, ToolAnswer, ToolResult};
use prusik_http::root_cause;
use prusik_identity::Signer;
use prusik_workspace::{Effect, Http, Tool};
use reqwest::{Client, ClientBuilder, StatusCode};

use crate::answer::{Outcome, answer};
use crate::mask::Mask;
use crate::mcp::Connection;
use crate::oauth::{Credentials, Tokens};
use crate::request::{Prepared, prepare, set_header};
use crate::sending::send;
use crate::shown::shown;
use crate::signing::Signing;
use crate::values::{Refusal, check_access};
use crate::{Invocation, callback, mcp};

/// Below the default time-out, so that a host that never connects is known not to have acted.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const READ_RETRY_WAITS: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];

#[derive(Clone)]
pub struct Caller {
    pub(crate) signer: Arc<dyn Fn() -> Option<Arc<Signer>> + Send + Sync>,
    reads: Client,
    /// Keeps no connections: one that the backend closes while idle would make a write's outcome unknown.
    pub(crate) writes: Client,
    pub(crate) tokens: Tokens,
}

impl Caller {
    /// `signer` is asked for each call, since the key can be rotated.
    pub fn new(signer: impl Fn() -> Option<Arc<Signer>> + Send + Sync + 'static) -> Result<Self, String> {
        let build = |client: ClientBuilder| {
            client
                .connect_timeout(CONNECT_TIMEOUT)
                .build()
                .map_err(|error| format!("no HTTP client ({}); install CA certificates", root_cause(error)))
        };
        let writes = build(prusik_http::client().pool_max_idle_per_host(0))?;
        let tokens = Tokens::new(writes.clone());
        Ok(Self { signer: Arc::new(signer), reads: build(prusik_http::client())?, writes, tokens })
    }

    /// A write is sent once, unless its token is refused. A read may be sent again, within the tool's one time-out.
    /// The result is pending if a slow tool answered 202.
    pub async fn call(&self, tool: &Tool, call: &Invocation<'_>) -> ToolAnswer {
        let started = Instant::now();
        let Some(http) = tool.http() else {
            return Refusal::NotConfigured(format!("{} is built in, and has no request", tool.name)).into_answer();
        };
        let (outcome, signing) = match self.exchange(tool, http, call).await {
            Ok(ended) => ended,
            Err(refusal) => return refusal.into_answer(),
        };
        let mask = Mask::new(&http.request, call, [signing.made(), self.tokens.known()].concat());
        let answer = match outcome {
            Outcome::Answered { status: StatusCode::ACCEPTED, .. } if tool.policy.wait_ms.is_some() => {
                ToolAnswer { status: Some(202), ..ToolResult::pending("It is under way.").into() }
            }
            outcome => answer(tool.policy.effect, http, outcome, &mask),
        };
        let request = (answer.result.result == ResultKind::Error).then(|| mask.text(&shown(http, call)));
        ToolAnswer { elapsed_ms: started.elapsed().as_millis().try_into().unwrap_or_default(), request, ..answer }
    }

    async fn exchange(&self, tool: &Tool, http: &Http, call: &Invocation<'_>) -> Result<(Outcome, Signing), Refusal> {
        if !tool.understood {
            let detail = "this release cannot apply all that the tool's stored file holds; \
                          run the release that pushed it, or run `prusik check` and push again";
            return Err(Refusal::NotConfigured(detail.into()));
        }
        check_access(tool, call)?;
        let mut request = prepare(Some(tool), &http.request, call)?;
        if tool.policy.wait_ms.is_some() {
            callback::offer(call.callback, &mut request)?;
        }
        let no_key = || Refusal::NotConfigured("there is no signing key; run `prusik keys rotate signing`".into());
        let signing = Signing::new((self.signer)().ok_or_else(no_key)?, call);
        let mcp = http.mcp.as_ref().map(|mcp| mcp::Call::new(tool, http, mcp, call)).transpose()?;
        let is_read = tool.policy.effect == Effect::Read;
        let client = if is_read { &self.reads } else { &self.writes };

        let attempt = |mut request: Prepared| async {
            let deadline = Instant::now() + Duration::from_millis(http.request.timeout_ms);
            if mcp.is_none() {
                signing.sign(&mut request)?;
            }
            let request = request;
            let once = || async {
                let outcome = match &mcp {
                    Some(mcp) => {
                        let (client, request, signing) = (client.clone(), request.clone(), Some(signing.clone()));
                        mcp.make(Connection { client, request, signing, deadline }).await
                    }
                    None => send(client, &request, deadline).await,
                };
                if is_read && outcome.may_pass() { Err(outcome) } else { Ok(outcome) }
            };
            let waits = READ_RETRY_WAITS.into_iter().take_while(move |wait| Instant::now() + *wait < deadline);
            Ok(match once.retry(waits).await.unwrap_or_else(|last| last) {
                refused @ Outcome::Answered { status: StatusCode::UNAUTHORIZED, .. } => Err(refused),
                outcome => Ok(outcome),
            })
        };
        let credentials = Credentials::of(&http.request, call)?;
        let outcome = self.with_token(credentials.as_ref(), &request, attempt).await?;
        Ok((outcome.unwrap_or_else(|failure| failure), signing))
    }

    /// A 401 means that nothing ran, so even a write is sent once more with a new token.
    pub(crate) async fn with_token<T, F: Future<Output = Result<Result<T, Outcome>, Refusal>>>(
        &self,
        credentials: Option<&Credentials>,
        request: &Prepared,
        attempt: impl Fn(Prepared) -> F,
    ) -> Result<Result<T, Outcome>, Refusal> {
        let Some(credentials) = credentials else { return attempt(request.clone()).await };
        let mut refused = None;
        loop {
            let token = match self.tokens.get(credentials, refused.as_deref()).await {
                Ok(token) => token,
                Err(cause) => return Ok(Err(Outcome::NoToken { cause })),
            };
            let mut request = request.clone();
            set_header(&mut request.headers, "Authorization", &format!("Bearer {token}"))?;
            match attempt(request).await? {
                Err(Outcome::Answered { status: StatusCode::UNAUTHORIZED, .. }) if refused.is_none() => {
                    refused = Some(token)
                }
                outcome => return Ok(outcome),
            }
        }
    }
}
