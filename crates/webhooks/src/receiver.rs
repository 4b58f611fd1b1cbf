//! The operator's URL, and the signed request that it gets.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use prusik_bus::now;
use prusik_messages::Fault;
use ring::hmac;

const TIMEOUT: Duration = Duration::from_secs(15);
const SECRET_BYTES_MIN: usize = 16;

pub struct Receiver {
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

    pub(crate) async fn post(&self, id: String, body: String) -> Result<(), Fault> {
        let seconds = now() / 1000;
        let request = self.client.post(self.url.clone()).header("content-type", "application/json");
        let request = request.header("webhook-signature", self.signature(&id, seconds, &body));
        let response = request.header("webhook-id", id).header("webhook-timestamp", seconds).body(body).send().await;
        let status = response.map_err(|error| Fault::failed(error.without_url()))?.status();
        if status.is_success() { Ok(()) } else { Err(Fault::Failed(format!("it answered {status}"))) }
    }
}
