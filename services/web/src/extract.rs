//! The caller and the body of a request, or a refusal in the API's own form.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use prusik_bus::messages::Visitor;
use prusik_conversation::Channel;
use ring::digest;
use serde::de::DeserializeOwned;

use crate::error::Error;

pub(crate) const KEY_BYTES: usize = 32;
/// Room for the longest message with every character escaped.
pub(crate) const BODY_BYTES_MAX: usize = 128 * 1024;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// Whoever holds a key. Only its hash goes further, so the log cannot be used to pose as a visitor.
pub(crate) struct Caller(pub Visitor);

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Error> {
        let credentials =
            parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        match credentials {
            Some((scheme, key)) if scheme.eq_ignore_ascii_case("bearer") && is_key(key) => {
                let alias = hex::encode(digest::digest(&digest::SHA256, key.as_bytes()));
                Ok(Self(Visitor { channel: Channel::Web, alias }))
            }
            _ => Err(Error::new(
                StatusCode::UNAUTHORIZED,
                format!(
                    "This needs a visitor's key. Get one from POST {}, and send it as `Authorization: Bearer KEY`.",
                    crate::VISITORS
                ),
            )),
        }
    }
}

/// A JSON body of at most [`BODY_BYTES_MAX`].
pub(crate) struct Small<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Small<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self, Error> {
        let too_large = format!("A request may hold {BODY_BYTES_MAX} bytes. Send less.");
        parse(&read_body(request.into_body(), BODY_BYTES_MAX, BODY_TIMEOUT, &too_large).await?).map(Self)
    }
}

pub(crate) async fn read_body(
    body: Body,
    bytes_max: usize,
    timeout: Duration,
    too_large: &str,
) -> Result<Bytes, Error> {
    if body.size_hint().lower() > bytes_max as u64 {
        return Err(Error::too_large(too_large));
    }
    let too_slow = format!("The request's body took over {} seconds to arrive. Send it again.", timeout.as_secs());
    let reading = tokio::time::timeout(timeout, axum::body::to_bytes(body, bytes_max));
    // Reading also fails when the client has left, and then nobody sees the answer.
    reading
        .await
        .map_err(|_| Error::new(StatusCode::REQUEST_TIMEOUT, too_slow))?
        .map_err(|_| Error::too_large(too_large))
}

pub(crate) fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(body).map_err(|error| {
        let cause = error.to_string();
        Error::bad_request(format!(
            "The body cannot be read: {cause:.200}. Send the JSON that /openapi.json describes."
        ))
    })
}

fn is_key(text: &str) -> bool {
    text.len() == KEY_BYTES * 2 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
