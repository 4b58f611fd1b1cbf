//! What the engine's HTTP clients and servers share. Time-outs and retries are each one's own.

mod error;
mod shares;

use std::error::Error;

use reqwest::{Client, ClientBuilder, Response, redirect};

pub use crate::error::{ApiError, Code, ErrorBody, REQUEST_ID};
pub use crate::shares::{Share, Shares, Spent, network};

/// Why [`read_body`] gives no body.
#[derive(Debug)]
pub enum Unread {
    TooLarge,
    Cut(reqwest::Error),
}

/// Follows no redirect, since one would carry keys and visitors' words to a host that nobody configured.
pub fn client() -> ClientBuilder {
    Client::builder().user_agent(concat!("prusik/", env!("CARGO_PKG_VERSION"))).redirect(redirect::Policy::none())
}

/// Stops at the first chunk past `bytes_max`, counted after decompression, so that no server can fill the memory.
pub async fn read_body(response: &mut Response, bytes_max: usize) -> Result<Vec<u8>, Unread> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(Unread::Cut)? {
        if body.len() + chunk.len() > bytes_max {
            return Err(Unread::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// As [`read_body`], decoded by its byte-order mark or its declared charset, and otherwise as UTF-8.
pub async fn read_text(response: &mut Response, bytes_max: usize) -> Result<String, Unread> {
    // The library's own `text` has no bound, so it gets a copy of what was read.
    let mut bounded = http::Response::new(read_body(response, bytes_max).await?);
    bounded.headers_mut().clone_from(response.headers());
    Response::from(bounded).text().await.map_err(Unread::Cut)
}

/// The innermost cause, without the URL, which can hold a secret.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}
