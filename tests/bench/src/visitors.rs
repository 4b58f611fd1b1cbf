//! People who write on WhatsApp, as Meta's signed webhooks.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Result, anyhow};
use futures::{StreamExt, TryStreamExt, stream};
use ring::hmac;
use serde_json::json;
use tokio::sync::oneshot;

use crate::Bench;
use crate::engine::{APP_SECRET, Engine};
use crate::stand_ins::{EMAIL, ORDER, PHONE_NUMBER_ID};

pub const CONVERSATION_TURNS: usize = 10;
const REPLY_WAIT_MAX: Duration = Duration::from_secs(120);
static NEXT_PHONE: AtomicU64 = AtomicU64::new(15_550_000_000);

pub struct Visitor<'a> {
    bench: &'a Bench,
    engine: &'a Engine,
    phone: String,
}

/// A message that the engine has acknowledged.
pub struct Pending<'a> {
    bench: &'a Bench,
    engine: &'a Engine,
    posted: Instant,
    reply: oneshot::Receiver<Instant>,
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

/// Runs whole conversations, checks them, and gives each turn's milliseconds and the seconds that all took.
pub async fn converse(bench: &Bench, engine: &Engine, count: usize, at_once: usize) -> Result<(Vec<f64>, f64)> {
    let began = Instant::now();
    let each = stream::iter(0..count).map(|_| async { Visitor::new(bench, engine).turns(CONVERSATION_TURNS).await });
    let times: Vec<f64> = each.buffer_unordered(at_once).try_concat().await?;
    let seconds = began.elapsed().as_secs_f64();
    bench.stand_ins.settle(times.len()).await?;
    Ok((times, seconds))
}

impl<'a> Visitor<'a> {
    pub fn new(bench: &'a Bench, engine: &'a Engine) -> Self {
        Self { bench, engine, phone: NEXT_PHONE.fetch_add(1, Ordering::Relaxed).to_string() }
    }

    pub async fn turns(&self, count: usize) -> Result<Vec<f64>> {
        let mut times = Vec::with_capacity(count);
        for _ in 0..count {
            times.push(self.ask().await?.answered().await?);
        }
        Ok(times)
    }

    pub async fn ask(&self) -> Result<Pending<'a>> {
        let Self { bench, engine, phone } = self;
        let message = json!({
            "from": phone,
            "id": format!("wamid.{:032x}", fastrand::u128(..)),
            "timestamp": UNIX_EPOCH.elapsed()?.as_secs().to_string(),
            "type": "text",
            "text": {"body": format!("Has order {ORDER} been sent yet? I used {EMAIL}.")},
        });
        let value = json!({
            "messaging_product": "whatsapp",
            "metadata": {"phone_number_id": PHONE_NUMBER_ID},
            "contacts": [{"wa_id": phone, "profile": {"name": "Ana"}}],
            "messages": [message],
        });
        let entry = json!({"id": "1", "changes": [{"field": "messages", "value": value}]});
        let body = json!({"object": "whatsapp_business_account", "entry": [entry]}).to_string();
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, APP_SECRET.as_bytes()), body.as_bytes());
        let request = engine.http.post(format!("{}/webhooks/whatsapp", engine.url));
        let request = request.header("x-hub-signature-256", format!("sha256={}", hex::encode(signature)));
        let (reply, posted) = (bench.stand_ins.await_reply(phone), Instant::now());
        request.header("content-type", "application/json").body(body).send().await?.error_for_status()?.bytes().await?;
        Ok(Pending { bench, engine, posted, reply })
    }
}

impl Pending<'_> {
    /// Milliseconds from the webhook's start to the reply's arrival at the channel.
    pub async fn answered(self) -> Result<f64> {
        if let Ok(Ok(arrived)) = tokio::time::timeout(REPLY_WAIT_MAX, self.reply).await {
            return Ok(milliseconds(arrived - self.posted));
        }
        let fault = self.bench.stand_ins.fault().unwrap_or_else(|| "a reply is missing".into());
        Err(anyhow!("{fault}. The engine logged:\n{}", self.engine.logs()))
    }
}
