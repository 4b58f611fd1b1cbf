//! People who write on WhatsApp, as Meta's signed webhooks.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Result, anyhow};
use futures::stream::FuturesUnordered;
use futures::{StreamExt, TryStreamExt, stream};
use ring::hmac;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::Bench;
use crate::engine::{APP_SECRET, Engine};
use crate::stand_ins::{EMAIL, ORDER, PHONE_NUMBER_ID, Reply};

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
    reply: oneshot::Receiver<Reply>,
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

/// Runs whole conversations, checks them, and gives each turn's milliseconds and the seconds that all took.
pub async fn converse(bench: &Bench, engine: &Engine, count: usize, at_once: usize) -> Result<(Vec<f64>, f64)> {
    converse_with(&[], bench, engine, count, at_once).await
}

/// As [`converse`], with each reply followed by these statuses, a webhook each.
pub async fn converse_with(
    statuses: &[&str],
    bench: &Bench,
    engine: &Engine,
    count: usize,
    at_once: usize,
) -> Result<(Vec<f64>, f64)> {
    let began = Instant::now();
    let one = |_| async { Visitor::new(bench, engine).turns_with(statuses, CONVERSATION_TURNS).await };
    let times: Vec<f64> = stream::iter(0..count).map(one).buffer_unordered(at_once).try_concat().await?;
    let seconds = began.elapsed().as_secs_f64();
    bench.stand_ins.settle(times.len()).await?;
    Ok((times, seconds))
}

/// Runs conversations whose messages come on a fixed schedule, `rate` a second in all, and checks them. Gives the
/// milliseconds from when each was due until it was acknowledged, so an engine that falls behind cannot hide it.
pub async fn converse_paced(bench: &Bench, engine: &Engine, count: usize, rate: f64) -> Result<Vec<f64>> {
    let began = tokio::time::Instant::now();
    let lane = async |lane: usize| {
        let (visitor, mut times) = (Visitor::new(bench, engine), Vec::new());
        for turn in 0..CONVERSATION_TURNS {
            let due = began + Duration::from_secs_f64((turn * count + lane) as f64 / rate);
            tokio::time::sleep_until(due).await;
            let pending = visitor.ask().await?;
            times.push(milliseconds(due.elapsed()));
            pending.answered().await?;
        }
        anyhow::Ok(times)
    };
    let times: Vec<f64> = (0..count).map(lane).collect::<FuturesUnordered<_>>().try_concat().await?;
    bench.stand_ins.settle(times.len()).await?;
    Ok(times)
}

impl<'a> Visitor<'a> {
    pub fn new(bench: &'a Bench, engine: &'a Engine) -> Self {
        Self { bench, engine, phone: NEXT_PHONE.fetch_add(1, Ordering::Relaxed).to_string() }
    }

    pub async fn turns(&self, count: usize) -> Result<Vec<f64>> {
        self.turns_with(&[], count).await
    }

    /// The milliseconds from each webhook's start to its reply's arrival at the channel.
    async fn turns_with(&self, statuses: &[&str], count: usize) -> Result<Vec<f64>> {
        let mut times = Vec::with_capacity(count);
        for _ in 0..count {
            let posted = Instant::now();
            let Reply { arrived, id } = self.ask().await?.answered().await?;
            times.push(milliseconds(arrived - posted));
            for status in statuses {
                let status = json!({"id": id, "status": status, "timestamp": now()?, "recipient_id": self.phone});
                self.post(json!({"statuses": [status]})).await?;
            }
        }
        Ok(times)
    }

    pub async fn ask(&self) -> Result<Pending<'a>> {
        let Self { bench, engine, phone } = self;
        let message = json!({
            "from": phone,
            "id": format!("wamid.{:032x}", fastrand::u128(..)),
            "timestamp": now()?,
            "type": "text",
            "text": {"body": format!("Has order {ORDER} been sent yet? I used {EMAIL}.")},
        });
        let reply = bench.stand_ins.await_reply(phone);
        self.post(json!({"contacts": [{"wa_id": phone, "profile": {"name": "Ana"}}], "messages": [message]})).await?;
        Ok(Pending { bench, engine, reply })
    }

    async fn post(&self, mut value: Value) -> Result<()> {
        value["messaging_product"] = "whatsapp".into();
        value["metadata"] = json!({"phone_number_id": PHONE_NUMBER_ID});
        let entry = json!({"id": "1", "changes": [{"field": "messages", "value": value}]});
        let body = json!({"object": "whatsapp_business_account", "entry": [entry]}).to_string();
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, APP_SECRET.as_bytes()), body.as_bytes());
        let request = self.engine.http.post(format!("{}/webhooks/whatsapp", self.engine.url));
        let request = request.header("x-hub-signature-256", format!("sha256={}", hex::encode(signature)));
        request.header("content-type", "application/json").body(body).send().await?.error_for_status()?.bytes().await?;
        Ok(())
    }
}

fn now() -> Result<String> {
    Ok(UNIX_EPOCH.elapsed()?.as_secs().to_string())
}

impl Pending<'_> {
    pub async fn answered(self) -> Result<Reply> {
        if let Ok(Ok(reply)) = tokio::time::timeout(REPLY_WAIT_MAX, self.reply).await {
            return Ok(reply);
        }
        let fault = self.bench.stand_ins.fault().unwrap_or_else(|| "a reply is missing".into());
        Err(anyhow!("{fault}. The engine logged:\n{}", self.engine.logs()))
    }
}
