//! The `Prusik-Signature` of a tool call.
//!
//! This signs with ring directly, because jsonwebtoken parses and checks the private key again for every token.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64_URL;
use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};

const SIGNATURE_LIFE_S: i64 = 60;
const NO_RANDOMNESS: &str = "the operating system gave no random bytes; check that getrandom is permitted";

/// What a signature binds.
#[derive(Clone, Copy)]
pub struct SignedCall<'a> {
    /// The workspace's slug.
    pub audience: &'a str,
    pub method: &'a str,
    pub url: &'a str,
    pub body: &'a [u8],
    pub conversation: &'a str,
    pub call_id: &'a str,
    pub subject: Option<&'a str>,
}

pub struct Signer {
    key: EcdsaKeyPair,
    jwk: Value,
    encoded_header: String,
    random: SystemRandom,
}

impl Signer {
    pub fn generate_pkcs8() -> Result<Vec<u8>, String> {
        let document = EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new()).map_err(|_| NO_RANDOMNESS)?;
        Ok(document.as_ref().to_vec())
    }

    pub fn from_pkcs8(pkcs8: &[u8]) -> Result<Self, String> {
        let random = SystemRandom::new();
        let key = EcdsaKeyPair::from_pkcs8(&ES256, pkcs8, &random).map_err(|cause| {
            format!("the signing key is no P-256 key in PKCS#8 ({cause}); restore it from a backup")
        })?;
        // The point is a marker byte and two coordinates.
        let (x, y) = key.public_key().as_ref()[1..].split_at(32);
        let mut jwk = json!({"crv": "P-256", "kty": "EC", "x": BASE64_URL.encode(x), "y": BASE64_URL.encode(y)});
        // These four members in this order are the input of an RFC 7638 thumbprint.
        jwk["kid"] = BASE64_URL.encode(digest(&SHA256, jwk.to_string().as_bytes())).into();
        jwk["alg"] = "ES256".into();
        jwk["use"] = "sig".into();
        let encoded_header = BASE64_URL.encode(json!({"alg": "ES256", "typ": "JWT", "kid": jwk["kid"]}).to_string());
        Ok(Self { key, jwk, encoded_header, random })
    }

    /// The public key.
    pub fn jwk(&self) -> &Value {
        &self.jwk
    }

    pub fn id(&self) -> &str {
        self.jwk["kid"].as_str().unwrap_or_default()
    }

    pub fn sign(&self, call: &SignedCall<'_>, now_s: i64) -> Result<String, String> {
        let mut claims = json!({
            "iss": "prusik",
            "aud": call.audience,
            "iat": now_s,
            "exp": now_s.saturating_add(SIGNATURE_LIFE_S),
            "method": call.method,
            "url": call.url,
            "body_sha256": hex::encode(digest(&SHA256, call.body)),
            "conversation": call.conversation,
            "call_id": call.call_id,
        });
        if let Some(subject) = call.subject {
            claims["sub"] = subject.into();
        }
        let message = format!("{}.{}", self.encoded_header, BASE64_URL.encode(claims.to_string()));
        let signature = self.key.sign(&self.random, message.as_bytes()).map_err(|_| NO_RANDOMNESS)?;
        Ok(format!("{message}.{}", BASE64_URL.encode(signature)))
    }
}
