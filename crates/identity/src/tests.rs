use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64_URL;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use rsa::pkcs8::DecodePublicKey;
use rsa::traits::PublicKeyParts;
use serde_json::{Value, json};

use crate::*;

const NOW_S: i64 = 1_800_000_000;
static PAIR: LazyLock<KeyPair> = LazyLock::new(|| new_key_pair().unwrap());

fn pem_verifier(issuer: Option<&str>) -> Verifier {
    let keys = Keys::Pem { pem: PAIR.public_pem.clone(), algorithm: "RS256".into() };
    Verifier::new(keys, "shop".into(), issuer.map(str::to_owned)).unwrap()
}

fn token(claims: &Value) -> String {
    let key = EncodingKey::from_rsa_pem(PAIR.private_pem.as_bytes()).unwrap();
    jsonwebtoken::encode(&Header::new(Algorithm::RS256), claims, &key).unwrap()
}

fn new_signer() -> Signer {
    Signer::from_pkcs8(&Signer::generate_pkcs8().unwrap()).unwrap()
}

/// A call's signature has all that a visitor's ES256 token needs.
fn es256_token(signer: &Signer, now_s: i64) -> String {
    let call = SignedCall {
        audience: "shop",
        method: "GET",
        url: "https://shop.example/",
        body: b"",
        conversation: "c",
        call_id: "c-1",
        subject: Some("ana"),
    };
    signer.sign(&call, now_s).unwrap()
}

struct KeyServer {
    url: String,
    body: Arc<Mutex<String>>,
    fetches: Arc<AtomicUsize>,
}

impl KeyServer {
    async fn start(keys: Value) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let server = Self { url, body: Arc::new(Mutex::new(keys.to_string())), fetches: Arc::default() };
        let (body, fetches) = (server.body.clone(), server.fetches.clone());
        let router = axum::Router::new().fallback(async move || {
            fetches.fetch_add(1, Ordering::SeqCst);
            body.lock().unwrap().clone()
        });
        tokio::spawn(async { axum::serve(listener, router).await });
        server
    }

    fn verifier(&self, algorithm: Option<&str>) -> Verifier {
        let keys = Keys::Jwks { url: self.url.clone(), algorithm: algorithm.map(str::to_owned) };
        Verifier::new(keys, "shop".into(), None).unwrap()
    }
}

#[test]
fn a_sealed_value_opens_only_whole_under_its_key_and_context() {
    let key = SealingKey::generate();
    let sealed = key.seal(b"here", b"hello");
    assert_eq!(SealingKey::from_base64(&key.to_base64()).unwrap().open(b"here", &sealed).unwrap(), b"hello");
    assert_ne!(sealed, key.seal(b"here", b"hello"));
    assert_eq!(key.open(b"there", &sealed), None);
    assert_eq!(SealingKey::generate().open(b"here", &sealed), None);
    for index in 0..sealed.len() {
        let mut altered = sealed.clone();
        altered[index] ^= 1;
        assert_eq!(key.open(b"here", &altered), None);
        assert_eq!(key.open(b"here", &sealed[..index]), None);
    }
    assert!(SealingKey::from_base64("c2hvcnQ=").unwrap_err().contains("32 bytes"));
    assert_eq!(format!("{key:?}"), "SealingKey(redacted)");
}

#[test]
fn a_fingerprint_depends_on_the_key_and_the_data() {
    let key = SealingKey::from_bytes([1; 32]);
    assert_eq!(key.fingerprint(b"a"), key.clone().fingerprint(b"a"));
    assert_ne!(key.fingerprint(b"a"), key.fingerprint(b"b"));
    assert_ne!(key.fingerprint(b"a"), SealingKey::from_bytes([2; 32]).fingerprint(b"a"));
}

#[tokio::test]
async fn a_token_lasts_until_a_minute_after_its_expiry() {
    let token = sign_visitor_token(&PAIR.private_pem, "RS256", "ana", "shop", Some("us"), NOW_S).unwrap();
    let verifier = pem_verifier(Some("us"));
    let expected = Verified { subject: "ana".into(), expires_at_s: NOW_S + 60 };
    assert_eq!(verifier.verify(&token, NOW_S + 59).await, Ok(expected));
    assert!(verifier.verify(&token, NOW_S + 60).await.unwrap_err().contains("expired 60 s ago"));
    assert!(pem_verifier(Some("them")).verify(&token, NOW_S).await.unwrap_err().contains("`iss`"));
}

#[tokio::test]
async fn a_guests_token_is_no_sign_in() {
    let nhost = |flag: &str| json!({"x-hasura-user-is-anonymous": flag});
    for (name, guest, member) in [
        ("is_anonymous", json!(true), json!(false)),
        ("isAnonymous", json!(true), json!(null)),
        ("https://authgear.com/claims/user/is_anonymous", json!(true), json!(false)),
        ("https://hasura.io/jwt/claims", nhost("true"), nhost("false")),
        ("firebase", json!({"sign_in_provider": "anonymous"}), json!({"sign_in_provider": "password"})),
        ("amr", json!(["unauthenticated"]), json!(["authenticated", "accounts.google.com"])),
        ("amr", json!(["appid_anon"]), json!([{"method": "password"}])),
    ] {
        let with = |value: Value| token(&json!({"sub": "ana", "aud": "shop", "exp": NOW_S, name: value}));
        assert!(pem_verifier(None).verify(&with(guest), NOW_S).await.unwrap_err().contains("anonymous"), "{name}");
        assert!(pem_verifier(None).verify(&with(member), NOW_S).await.is_ok(), "{name}");
    }
}

#[tokio::test]
async fn a_bad_claim_is_named() {
    let good = json!({"sub": "ana", "aud": ["other", "shop"], "exp": NOW_S as f64 + 0.5});
    assert!(pem_verifier(None).verify(&token(&good), NOW_S).await.is_ok());
    for (name, value) in [
        ("sub", json!(null)),
        ("sub", json!(" ")),
        ("sub", json!(7)),
        ("sub", json!("a".repeat(256))),
        ("sub", json!("a\r\nb")),
        ("aud", json!(null)),
        ("aud", json!("other")),
        ("exp", json!(null)),
        ("exp", json!("soon")),
        ("exp", json!(NOW_S * 1000)),
        ("nbf", json!(NOW_S + 61)),
    ] {
        let mut claims = good.clone();
        claims[name] = value;
        let reason = pem_verifier(None).verify(&token(&claims), NOW_S).await.unwrap_err();
        assert!(reason.contains(&format!("`{name}`")), "{claims}: {reason}");
    }
}

#[tokio::test]
async fn a_token_that_the_business_did_not_sign_is_refused() {
    let claims = json!({"sub": "ana", "aud": "shop", "exp": NOW_S});
    let payload = BASE64_URL.encode(claims.to_string());
    let other = token(&json!({"sub": "bo"}));
    let parts: Vec<&str> = other.split('.').collect();
    let public_key_as_secret = EncodingKey::from_secret(PAIR.public_pem.as_bytes());
    for (token, expected) in [
        (format!("{}.{payload}.{}", parts[0], parts[2]), "does not match"),
        (format!("{}.{payload}.", BASE64_URL.encode(r#"{"alg":"none"}"#)), "not a signed JWT"),
        (jsonwebtoken::encode(&Header::default(), &claims, &public_key_as_secret).unwrap(), "sign it with RS256"),
        ("a".repeat(TOKEN_BYTES_MAX + 1), "8192 bytes"),
        (String::new(), "not a signed JWT"),
    ] {
        let reason = pem_verifier(None).verify(&token, NOW_S).await.unwrap_err();
        assert!(reason.contains(expected), "{reason}");
    }
}

#[test]
fn an_unusable_key_is_refused_at_the_start() {
    for (pem, algorithm, expected) in [
        (&PAIR.private_pem, "RS256", "holds a private key"),
        (&PAIR.public_pem, "HS256", "not supported"),
        (&PAIR.public_pem, "ES256", "auth.algorithm"),
    ] {
        let keys = Keys::Pem { pem: pem.clone(), algorithm: algorithm.into() };
        assert!(Verifier::new(keys, "shop".into(), None).err().unwrap().contains(expected));
    }
}

#[tokio::test]
async fn a_new_key_is_fetched_at_a_bounded_rate() {
    let (old, new) = (new_signer(), new_signer());
    let server = KeyServer::start(json!({"keys": [old.jwk()]})).await;
    let verifier = server.verifier(None);
    assert!(verifier.verify(&es256_token(&old, NOW_S), NOW_S).await.is_ok());
    *server.body.lock().unwrap() = json!({"keys": [new.jwk()]}).to_string();
    for second in 0..10 {
        assert!(verifier.verify(&es256_token(&new, NOW_S), NOW_S + second).await.unwrap_err().contains("`kid`"));
    }
    assert!(verifier.verify(&es256_token(&new, NOW_S), NOW_S + 10).await.is_ok());
    assert!(verifier.verify(&es256_token(&old, NOW_S), NOW_S + 10).await.is_err());
    assert_eq!(server.fetches.load(Ordering::SeqCst), 2);
}

#[tokio::test]
async fn cached_keys_outlast_a_broken_key_server_for_an_hour() {
    let signer = new_signer();
    let server = KeyServer::start(json!({"keys": [signer.jwk()]})).await;
    let verifier = server.verifier(None);
    let verify_at = async |now_s| verifier.verify(&es256_token(&signer, now_s), now_s).await;
    assert!(verify_at(NOW_S).await.is_ok());
    *server.body.lock().unwrap() = " ".repeat(200_000);
    assert!(verify_at(NOW_S + 3000).await.is_ok());
    assert!(verify_at(NOW_S + 3600).await.unwrap_err().contains("is over 131072 bytes"));
}

#[tokio::test]
async fn a_set_serves_the_keys_that_fit_the_manifest() {
    let key = rsa::RsaPublicKey::from_public_key_pem(&PAIR.public_pem).unwrap();
    let rsa = json!({"kty": "RSA", "n": BASE64_URL.encode(key.n().to_bytes_be()), "e": "AQAB"});
    let signer = new_signer();
    let server = KeyServer::start(json!({"keys": [{"kty": "oct", "k": "AA"}, 7, rsa, signer.jwk()]})).await;
    let rs256 = token(&json!({"sub": "ana", "aud": "shop", "exp": NOW_S}));
    let es256 = es256_token(&signer, NOW_S);
    assert!(server.verifier(None).verify(&rs256, NOW_S).await.is_ok());
    assert!(server.verifier(None).verify(&es256, NOW_S).await.is_ok());
    assert!(server.verifier(Some("RS256")).verify(&es256, NOW_S).await.is_err());
}
