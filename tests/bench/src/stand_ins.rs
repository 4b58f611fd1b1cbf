//! The model, the shop and WhatsApp, on one loopback port. They answer at once, and check what they are sent.
//!
//! If a tool call or reply is missing, wrong or repeated, the run fails and writes no table or chart. The stand-ins
//! and the visitors share one thread, on the same machine as the engine.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{Method, StatusCode, Uri};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, oneshot};

pub const ORDER: &str = "A-1042";
pub const EMAIL: &str = "ana@example.com";
pub const REPLY: &str = "Good news about order A-1042: we packed it on Monday and the courier has it now. \
    Expect it on Thursday, by the evening. You can follow it with the code TRK-55501234. Is there anything more I could do?";
pub const PHONE_NUMBER_ID: &str = "1000";
const TRACKING: &str = "TRK-55501234";
const TOOLS: usize = 3;
const BACKLOG_MAX: u32 = 4096;
/// Time for a stray request to arrive, and for the engine to record its last send.
const SETTLING: Duration = Duration::from_millis(100);

pub struct StandIns {
    pub url: String,
    shared: Arc<Shared>,
}

pub struct Reply {
    pub arrived: Instant,
    /// The id that the channel gave it.
    pub id: String,
}

struct Shared {
    seen: Mutex<Seen>,
    /// Lets held model calls go.
    gate: Semaphore,
}

#[derive(Default)]
struct Seen {
    completions: usize,
    lookups: usize,
    replies: usize,
    fault: Option<String>,
    /// By recipient.
    awaited: HashMap<String, oneshot::Sender<Reply>>,
    /// How many URLs, never seen before, each order's status holds.
    urls: usize,
    /// How many model calls are held, while the model is slow.
    held: Option<usize>,
}

#[derive(Deserialize)]
struct Completion<'a> {
    model: &'a str,
    #[serde(borrow)]
    messages: Vec<&'a RawValue>,
    tools: Vec<IgnoredAny>,
}

impl StandIns {
    pub fn start() -> Result<Self> {
        let socket = tokio::net::TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        let listener = socket.listen(BACKLOG_MAX)?;
        let url = format!("http://{}", listener.local_addr()?);
        let shared = Arc::new(Shared { seen: Mutex::default(), gate: Semaphore::new(0) });
        let router = Router::new().fallback(answer).with_state(shared.clone());
        tokio::spawn(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).into_future());
        Ok(Self { url, shared })
    }

    /// Gives the next right reply to this recipient.
    pub fn await_reply(&self, to: &str) -> oneshot::Receiver<Reply> {
        let (sender, receiver) = oneshot::channel();
        self.shared.seen().awaited.insert(to.into(), sender);
        receiver
    }

    /// Until the next `settle`, the first model call of each turn waits for `release`.
    pub fn hold_model(&self) {
        self.shared.gate.forget_permits(usize::MAX);
        self.shared.seen().held = Some(0);
    }

    /// Until the next `settle`, each order comes with this many new URLs.
    pub fn add_urls(&self, count: usize) {
        self.shared.seen().urls = count;
    }

    pub fn held(&self) -> usize {
        self.shared.seen().held.unwrap_or(0)
    }

    pub fn release(&self, calls: usize) {
        self.shared.gate.add_permits(calls);
    }

    /// The first wrong request, if there was one.
    pub fn fault(&self) -> Option<String> {
        self.shared.seen().fault.clone()
    }

    /// Fails unless exactly this many whole and right turns were seen since the last call.
    pub async fn settle(&self, turns: usize) -> Result<()> {
        tokio::time::sleep(SETTLING).await;
        let Seen { completions, lookups, replies, fault, .. } = std::mem::take(&mut *self.shared.seen());
        if let Some(fault) = fault {
            bail!(fault);
        }
        ensure!(
            (completions, lookups, replies) == (2 * turns, turns, turns),
            "{turns} turns made {completions} model calls, {lookups} tool calls and {replies} replies"
        );
        Ok(())
    }
}

async fn answer(State(shared): State<Arc<Shared>>, method: Method, uri: Uri, body: Bytes) -> (StatusCode, Json<Value>) {
    let answered = match (method, uri.path()) {
        (Method::POST, "/v1/chat/completions") => shared.complete(&body).await,
        (Method::POST, "/orders/lookup") => shared.look_up(&body),
        (Method::POST, path) if path.ends_with(&format!("/{PHONE_NUMBER_ID}/messages")) => shared.deliver(&body),
        _ => Err(anyhow::anyhow!("no turn calls this")),
    };
    match answered {
        Ok(value) => (StatusCode::OK, Json(value)),
        Err(error) => {
            let mut seen = shared.seen();
            // Whoever waits for a reply learns of the fault at once.
            seen.awaited.clear();
            let fault = seen.fault.get_or_insert(format!("a wrong request to {uri}: {error}"));
            (StatusCode::BAD_REQUEST, Json(json!({"error": {"message": fault}})))
        }
    }
}

impl Shared {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn complete(&self, body: &[u8]) -> Result<Value> {
        let Completion { model, messages, tools } = serde_json::from_slice(body)?;
        ensure!(tools.len() == TOOLS, "{} tools are offered, not {TOOLS}", tools.len());
        let last = messages.last().context("it has no messages")?.get();
        // Ids must differ, since a framework may merge messages that share one.
        let id = fastrand::u64(..);
        let (message, finish) = if serde_json::from_str::<Value>(last)?["role"] == "tool" {
            ensure!(last.contains(TRACKING), "the tool's result is {last}");
            (json!({"role": "assistant", "content": REPLY}), "stop")
        } else {
            ensure!(last.contains(ORDER) && last.contains(EMAIL), "the question is {last}");
            let held = self.seen().held.as_mut().map(|held| *held += 1).is_some();
            if held {
                self.gate.acquire().await?.forget();
            }
            let function = json!({"name": "order_status", "arguments": arguments().to_string()});
            let call = json!({"id": format!("call_{id:x}"), "type": "function", "function": function});
            (json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
        };
        self.seen().completions += 1;
        Ok(json!({
            "id": format!("chatcmpl-{id:x}"),
            "object": "chat.completion",
            "created": std::time::UNIX_EPOCH.elapsed()?.as_secs(),
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": 600, "completion_tokens": 50, "total_tokens": 650},
        }))
    }

    fn look_up(&self, body: &[u8]) -> Result<Value> {
        let given: Value = serde_json::from_slice(body)?;
        ensure!(given == arguments(), "the arguments are {given}");
        let mut seen = self.seen();
        seen.lookups += 1;
        let urls: String =
            (0..seen.urls).map(|item| format!(" https://post.example/{}/{item}", seen.lookups)).collect();
        Ok(json!({"order": ORDER, "status": format!("shipped{urls}"), "eta": "Thursday", "tracking": TRACKING}))
    }

    fn deliver(&self, body: &[u8]) -> Result<Value> {
        let (arrived, sent) = (Instant::now(), serde_json::from_slice::<Value>(body)?);
        if sent["status"] == "read" {
            return Ok(json!({"success": true}));
        }
        ensure!(sent["text"]["body"] == REPLY, "the reply is {sent}");
        let to = sent["to"].as_str().context("the reply has no recipient")?;
        let (mut seen, id) = (self.seen(), format!("wamid.{:x}", fastrand::u64(..)));
        seen.replies += 1;
        if let Some(visitor) = seen.awaited.remove(to.trim_start_matches('+')) {
            visitor.send(Reply { arrived, id: id.clone() }).ok();
        }
        Ok(json!({
            "messaging_product": "whatsapp",
            "contacts": [{"input": to, "wa_id": to}],
            "messages": [{"id": id}],
        }))
    }
}

fn arguments() -> Value {
    json!({"order": ORDER, "email": EMAIL})
}
