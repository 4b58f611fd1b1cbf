//! Where the keys that verify visitor tokens come from. A key fixes its algorithm; a token never chooses one.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use jsonwebtoken::{Algorithm, DecodingKey};
use prusik_http::{Unread, read_body};
use serde_json::Value;

const JWKS_BYTES_MAX: usize = 128 * 1024;
const JWKS_TIMEOUT: Duration = Duration::from_secs(5);
/// A key that the business withdraws is refused after this long.
const JWKS_FRESH_S: u64 = 10 * 60;
/// While the key server is down, the last keys serve for this long.
const JWKS_USABLE_S: u64 = 60 * 60;
/// Anyone can send a token with a new `kid`, so that must not mean a fetch each time.
const JWKS_FETCH_INTERVAL_S_MIN: u64 = 10;

#[derive(Debug, Clone)]
pub enum Keys {
    Pem {
        pem: String,
        algorithm: String,
    },
    /// With no `algorithm`, each key is used as it says.
    Jwks {
        url: String,
        algorithm: Option<String>,
    },
}

pub(crate) struct Key {
    id: Option<String>,
    pub algorithm: Algorithm,
    pub key: DecodingKey,
}

/// HMAC is left out: its "public" key would let anyone who reads the workspace sign tokens.
pub(crate) fn parse_algorithm(name: &str) -> Result<Algorithm, String> {
    name.parse().ok().filter(|_| !name.starts_with("HS")).ok_or_else(|| {
        format!("auth.algorithm {name} is not supported; use RS256, RS384, RS512, PS256, PS384, PS512, ES256, ES384 or EdDSA")
    })
}

impl Key {
    pub fn from_pem(pem: &str, algorithm: &str) -> Result<Self, String> {
        let algorithm = parse_algorithm(algorithm)?;
        if pem.contains("PRIVATE KEY") {
            return Err(
                "auth.public_key holds a private key; move it out of the workspace and name the public one".into()
            );
        }
        let key = match algorithm {
            Algorithm::ES256 | Algorithm::ES384 => DecodingKey::from_ec_pem(pem.as_bytes()),
            Algorithm::EdDSA => DecodingKey::from_ed_pem(pem.as_bytes()),
            _ => DecodingKey::from_rsa_pem(pem.as_bytes()),
        };
        let key = key.map_err(|_| {
            format!(
                "auth.public_key is not a PEM public key for {algorithm:?}; set auth.algorithm to match it, or make \
                 a pair with `prusik auth --new-key`"
            )
        })?;
        Ok(Self { id: None, algorithm, key })
    }

    /// `None` for a key that is of no use here; a set may hold such keys beside good ones.
    fn from_jwk(jwk: &Value, configured: Option<Algorithm>) -> Option<Self> {
        let field = |name: &str| jwk[name].as_str();
        if field("use").is_some_and(|purpose| purpose != "sig") {
            return None;
        }
        let (key, implied) = match (field("kty")?, field("crv")) {
            ("RSA", _) => (DecodingKey::from_rsa_components(field("n")?, field("e")?), Algorithm::RS256),
            ("EC", Some("P-256")) => (DecodingKey::from_ec_components(field("x")?, field("y")?), Algorithm::ES256),
            ("EC", Some("P-384")) => (DecodingKey::from_ec_components(field("x")?, field("y")?), Algorithm::ES384),
            ("OKP", Some("Ed25519")) => (DecodingKey::from_ed_components(field("x")?), Algorithm::EdDSA),
            _ => return None,
        };
        let algorithm = match field("alg") {
            Some(stated) => parse_algorithm(stated).ok()?,
            None => configured.filter(|_| implied == Algorithm::RS256).unwrap_or(implied),
        };
        let key = Self { id: field("kid").map(str::to_owned), algorithm, key: key.ok()? };
        configured.is_none_or(|configured| configured == algorithm).then_some(key)
    }
}

/// The keys at a JWKS URL, cached.
pub(crate) struct KeySet {
    url: reqwest::Url,
    algorithm: Option<Algorithm>,
    client: reqwest::Client,
    /// The keys, and when they were fetched.
    cached: RwLock<(Vec<Arc<Key>>, i64)>,
    /// When the last fetch started, and how it ended. Held during a fetch, which only cache misses wait for.
    last_fetch: tokio::sync::Mutex<Option<(i64, Result<(), String>)>>,
}

impl KeySet {
    pub fn new(url: &str, algorithm: Option<&str>) -> Result<Self, String> {
        let url = reqwest::Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let client = prusik_http::client().timeout(JWKS_TIMEOUT);
        Ok(Self {
            url: url.ok_or("auth.jwks_url or auth.supabase is not a URL; write it in full, with https://")?,
            algorithm: algorithm.map(parse_algorithm).transpose()?,
            client: client.build().map_err(|cause| format!("no HTTP client ({cause}); install CA certificates"))?,
            cached: RwLock::default(),
            last_fetch: tokio::sync::Mutex::default(),
        })
    }

    pub async fn find(&self, id: Option<&str>, now_s: i64) -> Result<Arc<Key>, String> {
        if let Some(key) = self.cached(id, now_s, JWKS_FRESH_S) {
            return Ok(key);
        }
        let refreshed = self.refresh(now_s).await;
        if let Some(key) = self.cached(id, now_s, JWKS_USABLE_S) {
            return Ok(key);
        }
        Err(match refreshed {
            Ok(()) => format!("the token's `kid` names no signing key at {}; sign with a key listed there", self.url),
            Err(cause) => format!("the keys at {} could not be read ({cause}); check `auth` and that server", self.url),
        })
    }

    fn cached(&self, id: Option<&str>, now_s: i64, age_s_max: u64) -> Option<Arc<Key>> {
        let (keys, fetched_at_s) = &*self.cached.read().unwrap_or_else(PoisonError::into_inner);
        let key = match keys.as_slice() {
            [only] if id.is_none() || only.id.is_none() => Some(only),
            _ => keys.iter().find(|key| key.id.as_deref() == id),
        };
        key.filter(|_| now_s.abs_diff(*fetched_at_s) < age_s_max).cloned()
    }

    async fn refresh(&self, now_s: i64) -> Result<(), String> {
        let mut last_fetch = self.last_fetch.lock().await;
        if let Some((at_s, outcome)) = &*last_fetch
            && now_s.abs_diff(*at_s) < JWKS_FETCH_INTERVAL_S_MIN
        {
            return outcome.clone();
        }
        // Set first, so that a caller who hangs up in the middle has still used this interval's fetch.
        *last_fetch = Some((now_s, Err("the fetch was interrupted".into())));
        let outcome = self.fetch().await.map(|keys| {
            *self.cached.write().unwrap_or_else(PoisonError::into_inner) = (keys, now_s);
        });
        *last_fetch = Some((now_s, outcome.clone()));
        outcome
    }

    async fn fetch(&self) -> Result<Vec<Arc<Key>>, String> {
        let cause = |error: reqwest::Error| if error.is_timeout() { "timed out" } else { "the connection failed" };
        let mut response = self.client.get(self.url.clone()).send().await.map_err(cause)?;
        if !response.status().is_success() {
            return Err(format!("status {}", response.status()));
        }
        let body = read_body(&mut response, JWKS_BYTES_MAX).await.map_err(|unread| match unread {
            Unread::TooLarge => format!("the answer is over {JWKS_BYTES_MAX} bytes"),
            Unread::Cut(error) => cause(error).into(),
        })?;
        let set: Value = serde_json::from_slice(&body).map_err(|_| "the answer is not JSON")?;
        let keys = set["keys"].as_array().ok_or("the answer has no `keys` list")?;
        Ok(keys.iter().filter_map(|jwk| Key::from_jwk(jwk, self.algorithm)).map(Arc::new).collect())
    }
}
