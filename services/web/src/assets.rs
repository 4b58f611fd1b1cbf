//! The widget's script, and the page that is nothing but the widget.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use prusik_conversation::{MEDIA_BYTES_MAX, MESSAGE_CHARS_MAX};
use ring::digest;
use serde_json::json;

use crate::Web;

/// `npm run build` makes it from `pages/widget`. It declares `widget`.
const CODE: &str = include_str!("../assets/widget.js");
const PAGE: &str = include_str!("../assets/chat.html");
const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types prusik";

pub(crate) async fn widget(State(web): State<Arc<Web>>, request: HeaderMap) -> Response {
    let workspace = web.workspace();
    let settings = json!({
        "workspace": workspace.slug,
        "business": workspace.business.name,
        "agent": workspace.agent.name,
        "language": workspace.business.language,
        "accent": workspace.widget.accent_color,
        "terminal": workspace.has_terminal(),
        "messageCharsMax": MESSAGE_CHARS_MAX,
        "fileBytesMax": MEDIA_BYTES_MAX,
    });
    let script = format!("(() => {{\n\"use strict\";\n{CODE}widget.start({settings});\n}})();\n");
    let tag = format!("\"{}\"", hex::encode(&digest::digest(&digest::SHA256, script.as_bytes()).as_ref()[..12]));
    // A proxy that compresses the script marks its tag as weak.
    let known = request.get(header::IF_NONE_MATCH).is_some_and(|sent| sent.as_bytes().ends_with(tag.as_bytes()));
    let headers = [
        ("content-type", "text/javascript; charset=utf-8"),
        ("cache-control", "public, max-age=300"),
        ("etag", tag.as_str()),
        ("x-content-type-options", "nosniff"),
        ("access-control-allow-origin", "*"),
        ("cross-origin-resource-policy", "cross-origin"),
    ];
    if known { (StatusCode::NOT_MODIFIED, headers).into_response() } else { (headers, script).into_response() }
}

pub(crate) async fn page() -> impl IntoResponse {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, PAGE_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, Html(PAGE))
}
