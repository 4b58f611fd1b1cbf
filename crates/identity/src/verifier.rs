//! Checks a visitor's token. Reasons are recorded, so they quote the manifest and never the token.

use std::sync::Arc;

use jsonwebtoken::Validation;
use serde_json::Value;

use crate::keys::{Key, KeySet, Keys};

pub const TOKEN_BYTES_MAX: usize = 8 * 1024;
const SUBJECT_BYTES_MAX: usize = 255;
const LEEWAY_S: i64 = 60;
/// The year 5138. Times in milliseconds are beyond it, and would otherwise never expire.
const EXPIRY_S_MAX: i64 = 100_000_000_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verified {
    pub subject: String,
    /// The first second at which the token is refused, leeway included.
    pub expires_at_s: i64,
}

pub struct Verifier {
    source: Source,
    audience: String,
    issuer: Option<String>,
}

enum Source {
    Fixed(Arc<Key>),
    Published(Box<KeySet>),
}

impl Verifier {
    pub fn new(keys: Keys, audience: String, issuer: Option<String>) -> Result<Self, String> {
        let source = match keys {
            Keys::Pem { pem, algorithm } => Source::Fixed(Arc::new(Key::from_pem(&pem, &algorithm)?)),
            Keys::Jwks { url, algorithm } => Source::Published(Box::new(KeySet::new(&url, algorithm.as_deref())?)),
        };
        Ok(Self { source, audience, issuer })
    }

    pub async fn verify(&self, token: &str, now_s: i64) -> Result<Verified, String> {
        if token.len() > TOKEN_BYTES_MAX {
            return Err(format!("the token is over {TOKEN_BYTES_MAX} bytes; it needs only `sub`, `aud` and `exp`"));
        }
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| "the token is not a signed JWT; pass the token alone, with no `Bearer ` before it")?;
        let key = match &self.source {
            Source::Fixed(key) => key.clone(),
            Source::Published(set) => set.find(header.kid.as_deref(), now_s).await?,
        };
        if header.alg != key.algorithm {
            return Err(format!("the token is signed with {:?}; sign it with {:?}", header.alg, key.algorithm));
        }
        // The library would read the clock; the claims are checked against the given time instead.
        let mut signature_only = Validation::new(key.algorithm);
        signature_only.required_spec_claims.clear();
        signature_only.validate_exp = false;
        signature_only.validate_aud = false;
        let decoded = jsonwebtoken::decode::<Value>(token, &key.key, &signature_only).map_err(|error| {
            if matches!(error.kind(), jsonwebtoken::errors::ErrorKind::Json(_)) {
                "the token's claims are malformed; `sub` must be a string, and `exp` a number"
            } else {
                "the token's signature does not match; sign it with the private key of the one that `auth` names"
            }
        })?;
        self.check_claims(&decoded.claims, now_s)
    }

    fn check_claims(&self, claims: &Value, now_s: i64) -> Result<Verified, String> {
        let seconds = |name: &str| claims[name].as_f64().map(|seconds| seconds as i64);
        let expiry_s = seconds("exp").filter(|expiry_s| *expiry_s < EXPIRY_S_MAX);
        let expiry_s = expiry_s.ok_or("the token has no usable `exp`; set it in seconds since 1970")?;
        let expires_at_s = expiry_s + LEEWAY_S;
        if now_s >= expires_at_s {
            return Err(format!("the token expired {} s ago; issue a new one", now_s.saturating_sub(expiry_s)));
        }
        if seconds("nbf").is_some_and(|start_s| start_s > now_s.saturating_add(LEEWAY_S)) {
            return Err("the token's `nbf` is in the future; check the clock of the server that signs it".into());
        }
        let audiences = claims["aud"].as_array().map_or(std::slice::from_ref(&claims["aud"]), Vec::as_slice);
        if !audiences.iter().any(|audience| *audience == self.audience) {
            return Err(format!("the token is for another audience; set its `aud` to \"{}\"", self.audience));
        }
        if let Some(issuer) = self.issuer.as_ref().filter(|issuer| claims["iss"] != **issuer) {
            return Err(format!("the token is from another issuer; its `iss` must be \"{issuer}\""));
        }
        if is_guest(claims) {
            return Err("the token is an anonymous user's, which is no sign-in; pass one only once they sign in".into());
        }
        let subject = claims["sub"].as_str().filter(|subject| {
            !subject.trim().is_empty() && subject.len() <= SUBJECT_BYTES_MAX && !subject.contains(char::is_control)
        });
        let subject = subject.ok_or_else(|| {
            format!("the token has no usable `sub`; set it to the customer's id, a string of up to {SUBJECT_BYTES_MAX} bytes")
        })?;
        Ok(Verified { subject: subject.to_owned(), expires_at_s })
    }
}

/// Providers hand a guest's token to anyone who asks, and each marks it in its own way.
fn is_guest(claims: &Value) -> bool {
    let flags = [
        // Supabase.
        &claims["is_anonymous"],
        // Better Auth.
        &claims["isAnonymous"],
        &claims["https://authgear.com/claims/user/is_anonymous"],
        // Nhost.
        &claims["https://hasura.io/jwt/claims"]["x-hasura-user-is-anonymous"],
    ];
    // Amazon Cognito's identity pools, and IBM App ID.
    let is_guests_method = |method: &Value| method == "unauthenticated" || method == "appid_anon";
    flags.into_iter().any(|flag| *flag == true || flag == "true")
        || claims["firebase"]["sign_in_provider"] == "anonymous"
        || claims["amr"].as_array().is_some_and(|methods| methods.iter().any(is_guests_method))
}
