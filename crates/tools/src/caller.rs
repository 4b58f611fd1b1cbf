//! Signs a call and sends it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::Retryable;
use prusik_conversation::ToolAnswer;
use prusik_http::{Unread, read_text, root_cause};
use prusik_identity::{SignedCall, Signer};
use prusik_workspace::{Effect, Http, Tool};
use reqwest::{Client, ClientBuilder, Response};

use crate::Invocation;
use crate::answer::{ANSWER_BYTES_MAX, Outcome, Unusable, answer};
use crate::mask::Mask;
use crate::request::{Prepared, prepare, set_header};
use crate::values::Refusal;

/// Below the default time-out, so that a host that never connects is known not to have acted.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const READ_RETRY_WAITS: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];

#[derive(Clone)]
pub struct Caller {
    signer: Arc<dyn Fn() -> Option<Arc<Signer>> + Send + Sync>,
    reads: Client,
    /// Keeps no connections: one that the backend closes while idle would make a write's outcome unknown.
    writes: Client,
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
        Ok(Self {
            signer: Arc::new(signer),
            reads: build(prusik_http::client())?,
            writes: build(prusik_http::client().pool_max_idle_per_host(0))?,
        })
    }

    /// A write is sent once. A read may be sent again, within the tool's one time-out.
    pub async fn call(&self, tool: &Tool, call: &Invocation<'_>) -> ToolAnswer {
        let started = Instant::now();
        let Some(http) = tool.http() else {
            return Refusal::NotConfigured(format!("{} is built in, and has no request", tool.name)).into_answer();
        };
        let (request, signature) = match self.signed(tool, http, call) {
            Ok(signed) => signed,
            Err(refusal) => return refusal.into_answer(),
        };
        let deadline = started + Duration::from_millis(http.request.timeout_ms);
        let outcome = match tool.policy.effect {
            Effect::Read => send_with_retries(&self.reads, &request, deadline).await,
            Effect::Write => send(&self.writes, &request, deadline).await,
        };
        let elapsed_ms = started.elapsed().as_millis().try_into().unwrap_or_default();
        ToolAnswer { elapsed_ms, ..answer(tool.policy.effect, http, outcome, &Mask::new(tool, call, &signature)) }
    }

    fn signed(&self, tool: &Tool, http: &Http, call: &Invocation<'_>) -> Result<(Prepared, String), Refusal> {
        if !tool.understood {
            let detail = "this release cannot apply all that the tool's stored file holds; \
                          run the release that pushed it, or run `prusik check` and push again";
            return Err(Refusal::NotConfigured(detail.into()));
        }
        let mut request = prepare(tool, &http.request, call)?;
        let signed = SignedCall {
            audience: call.slug,
            method: request.method.as_str(),
            url: request.url.as_str(),
            body: request.body.as_deref().unwrap_or_default(),
            conversation: call.conversation,
            call_id: call.call_id,
            subject: call.subject,
        };
        let no_key = || Refusal::NotConfigured("there is no signing key; run `prusik keys rotate signing`".into());
        let signature =
            (self.signer)().ok_or_else(no_key)?.sign(&signed, call.now_s).map_err(Refusal::NotConfigured)?;
        set_header(&mut request.headers, "Prusik-Signature", &signature)?;
        set_header(&mut request.headers, "Idempotency-Key", call.call_id)?;
        Ok((request, signature))
    }
}

async fn send_with_retries(client: &Client, request: &Prepared, deadline: Instant) -> Outcome {
    let attempt = || async {
        let outcome = send(client, request, deadline).await;
        match &outcome {
            Outcome::Answered { status, .. } if matches!(status.as_u16(), 502..=504) => Err(outcome),
            Outcome::NotConnected { .. } | Outcome::Cut { .. } => Err(outcome),
            Outcome::Answered { .. } | Outcome::TimedOut => Ok(outcome),
        }
    };
    let waits = READ_RETRY_WAITS.into_iter().take_while(move |wait| Instant::now() + *wait < deadline);
    attempt.retry(waits).await.unwrap_or_else(|last| last)
}

async fn send(client: &Client, request: &Prepared, deadline: Instant) -> Outcome {
    let mut builder = client
        .request(request.method.clone(), request.url.clone())
        .headers(request.headers.clone())
        .timeout(deadline.saturating_duration_since(Instant::now()));
    if let Some(body) = &request.body {
        builder = builder.body(body.clone());
    }
    match builder.send().await {
        Ok(response) => Outcome::Answered { status: response.status(), body: read(response).await },
        Err(error) if error.is_connect() || error.is_builder() => Outcome::NotConnected { cause: root_cause(error) },
        Err(error) if error.is_timeout() => Outcome::TimedOut,
        Err(error) => Outcome::Cut { cause: root_cause(error) },
    }
}

async fn read(mut response: Response) -> Result<String, Unusable> {
    read_text(&mut response, ANSWER_BYTES_MAX).await.map_err(|unread| match unread {
        Unread::TooLarge => Unusable::AnswerTooLarge,
        Unread::Cut(_) => Unusable::Cut,
    })
}
