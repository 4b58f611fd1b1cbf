//! Event webhooks, signed as Standard Webhooks.
//!
//! A commit only notes which event is owed. Sending happens here, from the log, so a dead receiver holds nothing up.

mod kinds;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
pub(crate) use kinds::{Repeats, concerns, log};
use prusik_bus::now;
use prusik_conversation::{Conversation, Millis};
use prusik_log::{Alert, Error};
use ring::hmac;
use serde_json::json;

use crate::engine::Engine;

const TIMEOUT: Duration = Duration::from_secs(15);
const GIVE_UP_AFTER_MS: Millis = 3 * 24 * 60 * 60 * 1000;
const RETRY_MS_MAX: Millis = 10 * 60 * 1000;
/// How many of the oldest are being tried at any time.
const WINDOW: usize = 256;
const SECRET_BYTES_MIN: usize = 16;

pub(crate) struct Receiver {
    url: reqwest::Url,
    key: hmac::Key,
    client: reqwest::Client,
}

impl Receiver {
    pub fn from_settings(get: &dyn Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let Some(url) = get("PRUSIK_EVENTS_URL") else { return Ok(None) };
        let url = reqwest::Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("PRUSIK_EVENTS_URL must be an http or https URL")?;
        let secret = get("PRUSIK_EVENTS_SECRET").unwrap_or_default();
        let key = BASE64_STANDARD
            .decode(secret.trim_start_matches("whsec_"))
            .ok()
            .filter(|key| key.len() >= SECRET_BYTES_MIN);
        let key = key.ok_or(
            "PRUSIK_EVENTS_SECRET must be whsec_ and random bytes in base64. Make one with: echo whsec_$(openssl rand -base64 32)",
        )?;
        let client = prusik_http::client().timeout(TIMEOUT).build();
        let client = client.map_err(|error| format!("no HTTP client can be made: {error}"))?;
        Ok(Some(Self { url, key: hmac::Key::new(hmac::HMAC_SHA256, &key), client }))
    }

    fn signature(&self, id: &str, seconds: i64, body: &str) -> String {
        format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(&self.key, format!("{id}.{seconds}.{body}").as_bytes())))
    }

    async fn post(&self, alert: &Alert, body: String) -> Result<(), String> {
        let (id, seconds) = (format!("evt_{}_{}", alert.conversation, alert.seq), now() / 1000);
        let request = self.client.post(self.url.clone()).header("content-type", "application/json");
        let request = request.header("webhook-signature", self.signature(&id, seconds, &body));
        let response = request.header("webhook-id", id).header("webhook-timestamp", seconds).body(body).send().await;
        let status = response.map_err(|error| error.without_url().to_string())?.status();
        if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
    }
}

/// Gives nothing if the conversation is gone.
fn body(engine: &Engine, alert: &Alert) -> Result<Option<String>, Error> {
    let records = engine.log.read(&alert.conversation)?.map(|(_, records)| records).unwrap_or_default();
    let record = records.iter().rfind(|record| record.seq <= alert.seq);
    let event = record.and_then(|record| record.events.get((alert.seq - record.seq) as usize));
    let (Some((kind, mut data)), Some(state)) =
        (event.and_then(kinds::describe), records.first().and_then(Conversation::before))
    else {
        return Ok(None);
    };
    (data["conversation"], data["seq"]) = (json!(state.id), json!(alert.seq));
    (data["channel"], data["contact"]) = (json!(state.channel), json!(state.contact));
    if let Some(call) = data["call"].as_u64() {
        data["call_id"] = json!(state.id.call_id(call as u32));
    }
    let timestamp = jiff::Timestamp::from_millisecond(alert.at).unwrap_or_default();
    Ok(Some(json!({"type": kind, "timestamp": timestamp, "data": data}).to_string()))
}

fn is_ours(engine: &Engine, alert: &Result<Alert, Error>) -> bool {
    alert.as_ref().is_ok_and(|alert| engine.owned.borrow().contains(alert.conversation.partition()))
}

pub(crate) async fn deliver(engine: Arc<Engine>) {
    let Some(receiver) = &engine.options.events else { return };
    // The number of failures and the time of the next try. A restart tries everything at once.
    let mut retries: HashMap<Alert, (u32, Millis)> = HashMap::new();
    while engine.failure.get().is_none() {
        let owed = engine
            .read(|engine| {
                engine.log.alerts().filter(|alert| is_ours(engine, alert)).take(WINDOW).collect::<Result<Vec<_>, _>>()
            })
            .await
            .unwrap_or_default();
        let mut next = if owed.len() == WINDOW { now() + 1000 } else { now() + RETRY_MS_MAX };
        for alert in owed {
            let (failures, due) = retries.get(&alert).copied().unwrap_or_default();
            if due > now() {
                next = next.min(due);
                continue;
            }
            let wanted = alert.clone();
            let sent = match engine.read(move |engine| body(engine, &wanted)).await {
                Ok(Some(body)) => receiver.post(&alert, body).await,
                Ok(None) => Ok(()),
                Err(error) => Err(error),
            };
            let last_try = now() - alert.at > GIVE_UP_AFTER_MS;
            if let Err(error) = &sent {
                tracing::warn!(error, last_try, "an event webhook failed. Check PRUSIK_EVENTS_URL and its receiver");
            }
            if sent.is_err() && !last_try {
                let due = now() + (1000 << failures.min(10)).min(RETRY_MS_MAX);
                next = next.min(due);
                retries.insert(alert, (failures + 1, due));
                continue;
            }
            retries.remove(&alert);
            let cleared = engine.commit_for_contact(move |committer| {
                committer.enter(alert.conversation.partition())?;
                committer.transaction.clear_alert(&alert);
                Ok(())
            });
            // After a failure it is sent again, under the same id.
            let _ = cleared.await;
        }
        let wait = Duration::from_millis((next - now()).max(0).unsigned_abs());
        let _ = tokio::time::timeout(wait, engine.alerts_queued.notified()).await;
    }
}
