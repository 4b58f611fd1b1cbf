//! The caller and the body of a request, or a refusal in the API's own form.

use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use futures::StreamExt;
use prusik_messages::Authenticated;
use ring::digest;
use serde::de::DeserializeOwned;

use crate::error::Error;

pub(crate) const TOKEN_HEADER: HeaderName = HeaderName::from_static("prusik-token");
pub(crate) const KEY_BYTES: usize = 32;
/// Room for the longest message with every character escaped.
pub(crate) const BODY_BYTES_MAX: usize = 128 * 1024;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// Whoever holds a key. Only its hash goes further, so the log cannot be used to pose as a visitor.
pub(crate) struct Caller {
    pub alias: String,
    /// The business's token for them, which the orchestrator verifies.
    pub token: Option<String>,
}

impl Caller {
    pub fn proves<R>(&self, request: R) -> Authenticated<R> {
        Authenticated { alias: self.alias.clone(), token: self.token.clone(), request }
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Error> {
        let credentials =
            parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        match credentials {
            Some((scheme, key)) if scheme.eq_ignore_ascii_case("bearer") && is_key(key) => {
                let alias = hex::encode(digest::digest(&digest::SHA256, key.as_bytes()));
                let token = parts.headers.get(TOKEN_HEADER).filter(|token| !token.is_empty());
                Ok(Self { alias, token: token.map(|token| String::from_utf8_lossy(token.as_bytes()).into()) })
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
        parse(&read_body(request, BODY_BYTES_MAX, BODY_TIMEOUT, &too_large).await?).map(Self)
    }
}

/// The server holds a body to the length that it declares.
pub(crate) fn declared_bytes(headers: &HeaderMap) -> Option<usize> {
    let chunked = headers.contains_key(header::TRANSFER_ENCODING);
    headers.get(header::CONTENT_LENGTH).filter(|_| !chunked)?.to_str().ok()?.parse().ok()
}

pub(crate) async fn read_body(
    request: Request,
    bytes_max: usize,
    timeout: Duration,
    too_large: &str,
) -> Result<Vec<u8>, Error> {
    if declared_bytes(request.headers()).is_some_and(|bytes| bytes > bytes_max) {
        return Err(Error::too_large(too_large));
    }
    // Pieces are joined as they come, since millions of tiny ones would cost far more than their bytes.
    let reading = async {
        let (mut pieces, mut body) = (request.into_body().into_data_stream(), Vec::new());
        while let Some(piece) = pieces.next().await {
            let piece = piece.map_err(|_| Error::bad_request("The request's body was cut off. Send it again."))?;
            if body.len() + piece.len() > bytes_max {
                return Err(Error::too_large(too_large));
            }
            body.extend_from_slice(&piece);
        }
        Ok(body)
    };
    let too_slow = format!("The request's body took over {} seconds to arrive. Send it again.", timeout.as_secs());
    tokio::time::timeout(timeout, reading).await.map_err(|_| Error::new(StatusCode::REQUEST_TIMEOUT, too_slow))?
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
