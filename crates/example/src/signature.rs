//! Verifies `Prusik-Signature` with a stock JWT library and none of Prusik's code.

use std::time::{Duration, Instant};

use axum::http::header::HOST;
use axum::http::request::Parts;
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use ring::digest::{SHA256, digest};
use serde::Deserialize;
use tokio::sync::Mutex;

/// The workspace's slug.
const AUDIENCE: &str = "ochre-lane";
const LEEWAY_S: u64 = 10;
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const FETCH_INTERVAL_MIN: Duration = Duration::from_secs(10);

#[derive(Clone, Deserialize)]
pub(crate) struct Claims {
    /// The signed-in customer, if there is one.
    pub sub: Option<String>,
    /// Also sent as `Idempotency-Key`, but only this copy is signed.
    pub call_id: String,
    method: String,
    url: String,
    body_sha256: String,
}

pub(crate) struct Engine {
    jwks_url: String,
    /// Fetched on first use, since the engine may start after this backend.
    keys: Mutex<Option<(JwkSet, Instant)>>,
}

impl Engine {
    pub fn at(url: &str) -> Self {
        Self { jwks_url: format!("{}/.well-known/jwks.json", url.trim_end_matches('/')), keys: Mutex::default() }
    }

    pub async fn verify(&self, request: &Parts, body: &[u8]) -> Result<Claims, &'static str> {
        let header = |name: &str| request.headers.get(name).and_then(|value| value.to_str().ok());
        let signature = header("prusik-signature").ok_or("The call has no Prusik-Signature.")?;
        let id = jsonwebtoken::decode_header(signature).ok().and_then(|header| header.kid);
        let key = self.key(&id.ok_or("The signature names no key.")?).await?;
        let mut validation = Validation::new(Algorithm::ES256);
        validation.set_audience(&[AUDIENCE]);
        validation.set_required_spec_claims(&["aud", "exp"]);
        validation.leeway = LEEWAY_S;
        let claims = jsonwebtoken::decode::<Claims>(signature, &key, &validation)
            .map_err(|_| "The signature is invalid or has expired.")?
            .claims;
        // Behind a proxy, start from the public base URL instead.
        let url = format!("http://{}{}", header(HOST.as_str()).unwrap_or_default(), request.uri);
        let matches = claims.method == request.method.as_str()
            && claims.url == url
            && claims.body_sha256 == hex::encode(digest(&SHA256, body));
        if matches { Ok(claims) } else { Err("The signature is for another request.") }
    }

    async fn key(&self, id: &str) -> Result<DecodingKey, &'static str> {
        let mut keys = self.keys.lock().await;
        if keys.as_ref().is_none_or(|(set, at)| set.find(id).is_none() && at.elapsed() > FETCH_INTERVAL_MIN) {
            *keys = Some((self.fetch().await.map_err(|_| "The engine's keys could not be fetched.")?, Instant::now()));
        }
        let key = keys.as_ref().and_then(|(set, _)| DecodingKey::from_jwk(set.find(id)?).ok());
        key.ok_or("The signature's key is not the engine's.")
    }

    async fn fetch(&self) -> reqwest::Result<JwkSet> {
        let client = reqwest::Client::builder().timeout(FETCH_TIMEOUT).build()?;
        client.get(&self.jwks_url).send().await?.error_for_status()?.json().await
    }
}
