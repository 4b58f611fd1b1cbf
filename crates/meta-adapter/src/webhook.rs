//! The subscription handshake, and signed deliveries.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use prusik_bus::Bus;
use prusik_conversation::Envelope;
use prusik_http::ApiError;
use ring::hmac;
use secrecy::{ExposeSecret, SecretString};

use crate::{Settings, fingerprint};

/// The largest body that Meta sends.
pub const BODY_BYTES_MAX: usize = 3 * 1024 * 1024;

type Read = fn(&[u8], &[String]) -> Result<Vec<Envelope>, String>;

struct Webhook {
    settings: Settings,
    bus: Bus,
    read: Read,
}

pub(crate) fn router(settings: Settings, bus: Bus, read: Read) -> Router {
    Router::new()
        .route(&format!("/webhooks/{}", settings.product.channel), get(handshake).post(receive))
        .layer(DefaultBodyLimit::max(BODY_BYTES_MAX))
        .with_state(Arc::new(Webhook { settings, bus, read }))
}

async fn handshake(State(webhook): State<Arc<Webhook>>, Query(query): Query<HashMap<String, String>>) -> Response {
    let given = |name| query.get(name).map_or("", String::as_str);
    let Settings { verify_token, product, .. } = &webhook.settings;
    // Hashes are compared, so that the time taken says nothing about the token.
    let ours =
        fingerprint(given("hub.verify_token").as_bytes()) == fingerprint(verify_token.expose_secret().as_bytes());
    if ours && given("hub.mode") == "subscribe" {
        return ([(header::X_CONTENT_TYPE_OPTIONS, "nosniff")], given("hub.challenge").to_owned()).into_response();
    }
    let remedy = format!("Send hub.mode=subscribe, with {} as hub.verify_token.", product.setting("VERIFY_TOKEN"));
    ApiError::new(StatusCode::FORBIDDEN, remedy).into_response()
}

async fn receive(
    State(webhook): State<Arc<Webhook>>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<StatusCode, ApiError> {
    let Webhook { settings, bus, read } = &*webhook;
    let channel = settings.product.channel;
    let body = body.map_err(|rejection| {
        let remedy = format!("The body could not be read. Send it whole, in at most {BODY_BYTES_MAX} bytes.");
        ApiError::new(rejection.status(), remedy)
    })?;
    let signature = headers.get("x-hub-signature-256").and_then(|value| value.to_str().ok());
    if !signature.is_some_and(|signature| is_signed(&settings.app_secrets, signature, &body)) {
        let remedy = format!("If Meta sent it, correct {}", settings.product.setting("APP_SECRET"));
        tracing::info!(%channel, "refused a webhook with a wrong or missing signature. {remedy}");
        let refusal = format!("X-Hub-Signature-256 does not match the body. {remedy}.");
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, refusal));
    }
    let envelopes =
        read(&body, &settings.account_ids()).map_err(|reason| ApiError::new(StatusCode::BAD_REQUEST, reason))?;
    bus.publish(envelopes).await.map_err(|error| {
        ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "The webhook could not be stored. Send it again.")
            .because(format!("a {channel} webhook was not stored, so Meta is asked to send it again: {error}"))
    })?;
    Ok(StatusCode::OK)
}

fn is_signed(secrets: &[SecretString], signature: &str, body: &[u8]) -> bool {
    let Some(Ok(tag)) = signature.strip_prefix("sha256=").map(hex::decode) else { return false };
    let key = |secret: &SecretString| hmac::Key::new(hmac::HMAC_SHA256, secret.expose_secret().as_bytes());
    secrets.iter().any(|secret| hmac::verify(&key(secret), body, &tag).is_ok())
}

#[cfg(test)]
mod tests {
    use super::is_signed;

    /// From `openssl dgst -sha256 -hmac second`.
    const SIGNATURE: &str = "sha256=176b82347bc38309b8f7df69ca20cf7f7849603f807b2ebdac27f49d14673d46";
    const BODY: &str = r#"{"body":"a\u00e7a\u00ed 1\/2"}"#;

    #[test]
    fn any_listed_secret_signs_the_bytes_as_they_came() {
        let secrets = ["first".into(), "second".into()];
        assert!(is_signed(&secrets, SIGNATURE, BODY.as_bytes()));
        assert!(!is_signed(&secrets[..1], SIGNATURE, BODY.as_bytes()));
        assert!(!is_signed(&secrets, SIGNATURE, r#"{"body":"açaí 1/2"}"#.as_bytes()));
    }

    #[test]
    fn part_of_a_signature_is_none() {
        for end in 0..SIGNATURE.len() {
            assert!(!is_signed(&["second".into()], &SIGNATURE[..end], BODY.as_bytes()));
        }
    }
}
