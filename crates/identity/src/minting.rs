//! The business's side of visitor tokens, for `auth --new-key` and `chat --as-subject`.

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use rsa::RsaPrivateKey;
use rsa::pkcs8::{EncodePrivateKey, EncodePublicKey, LineEnding};
use rsa::rand_core::OsRng;
use serde_json::json;

use crate::keys::parse_algorithm;

const RSA_BITS: usize = 2048;

pub struct KeyPair {
    pub public_pem: String,
    pub private_pem: String,
}

/// An RSA pair, for RS256.
pub fn new_key_pair() -> Result<KeyPair, String> {
    let generate = || -> Result<KeyPair, Box<dyn std::error::Error>> {
        let key = RsaPrivateKey::new(&mut OsRng, RSA_BITS)?;
        Ok(KeyPair {
            public_pem: key.to_public_key().to_public_key_pem(LineEnding::LF)?,
            private_pem: key.to_pkcs8_pem(LineEnding::LF)?.to_string(),
        })
    };
    generate().map_err(|cause| format!("no key pair could be made ({cause}); try again"))
}

pub fn sign_visitor_token(
    private_pem: &str,
    algorithm: &str,
    subject: &str,
    audience: &str,
    issuer: Option<&str>,
    expires_at_s: i64,
) -> Result<String, String> {
    let algorithm = parse_algorithm(algorithm)?;
    let mut claims = json!({"sub": subject, "aud": audience, "exp": expires_at_s});
    if let Some(issuer) = issuer {
        claims["iss"] = issuer.into();
    }
    let key = match algorithm {
        Algorithm::ES256 | Algorithm::ES384 => EncodingKey::from_ec_pem(private_pem.as_bytes()),
        Algorithm::EdDSA => EncodingKey::from_ed_pem(private_pem.as_bytes()),
        _ => EncodingKey::from_rsa_pem(private_pem.as_bytes()),
    };
    key.and_then(|key| jsonwebtoken::encode(&Header::new(algorithm), &claims, &key)).map_err(|cause| {
        format!(
            "the private key cannot sign {algorithm:?} ({cause}); use the PKCS#8 PEM file that belongs to \
             auth.public_key, or make a pair with `prusik auth --new-key`"
        )
    })
}
