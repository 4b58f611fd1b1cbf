//! The inbox's page and files. They hold no data, so anyone may fetch them.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use crate::access::{hash, header};
use crate::error::{Error, Result};
use crate::route::Call;

/// `npm run build` makes the first two from `pages/inbox`.
const ASSETS: [(&str, &str, &str); 3] = [
    ("inbox.js", "text/javascript; charset=utf-8", include_str!("../assets/inbox.js")),
    ("inbox.css", "text/css; charset=utf-8", include_str!("../assets/inbox.css")),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];
const PAGE: &str = include_str!("../assets/inbox.html");
const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types prusik";

pub(crate) async fn page() -> Result<Response> {
    let headers = [
        ("content-type", "text/html; charset=utf-8"),
        ("content-security-policy", PAGE_POLICY),
        ("cross-origin-opener-policy", "same-origin"),
    ];
    Ok((headers, PAGE).into_response())
}

pub(crate) async fn asset(call: Call) -> Result<Response> {
    let (name, missing) = (call.parameter("file"), || Error::unknown("the inbox has no such file. Open /inbox"));
    let (_, mime, text) = ASSETS.into_iter().find(|(known, ..)| *known == name).ok_or_else(missing)?;
    let tag = format!("\"{}\"", hash(text));
    let headers = [("content-type", mime), ("cache-control", "no-cache"), ("etag", &tag)];
    // A proxy that compresses a file marks its tag as weak.
    let known = header(&call.headers, "if-none-match").is_some_and(|sent| sent.ends_with(&tag));
    Ok(if known { (StatusCode::NOT_MODIFIED, headers).into_response() } else { (headers, text).into_response() })
}
