//! The widget's script, and the page that is nothing but the widget.

use std::sync::{Arc, LazyLock};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use prusik_conversation::{MEDIA_BYTES_MAX, MESSAGE_CHARS_MAX};
use ring::digest;
use serde_json::json;

use crate::Web;

/// Each comes after those that it imports.
const MODULES: &[&str] = &[
    include_str!("../assets/widget/labels.js"),
    include_str!("../assets/widget/dom.js"),
    include_str!("../assets/widget/theme.js"),
    include_str!("../assets/widget/store.js"),
    include_str!("../assets/widget/api.js"),
    include_str!("../assets/widget/identity.js"),
    include_str!("../assets/widget/outbox.js"),
    include_str!("../assets/widget/session.js"),
    include_str!("../assets/widget/card.js"),
    include_str!("../assets/widget/steps.js"),
    include_str!("../assets/widget/files.js"),
    include_str!("../assets/widget/thread.js"),
    include_str!("../assets/widget/composer.js"),
    include_str!("../assets/widget/panel.js"),
    include_str!("../assets/widget/popup.js"),
    include_str!("../assets/widget/widget.js"),
    include_str!("../assets/widget/main.js"),
];
const STYLES: &[&str] = &[
    include_str!("../assets/widget/frame.css"),
    include_str!("../assets/widget/messages.css"),
    include_str!("../assets/widget/terminal.css"),
];
const PAGE: &str = include_str!("../assets/chat.html");
const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types prusik";

/// The modules in one scope, so that a plain script tag loads them and building needs no Node.
/// This asks two things of them: each import takes one line, and top-level names are unique.
static CODE: LazyLock<String> = LazyLock::new(|| {
    let lines = MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "));
    lines.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"]).collect()
});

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
        "styles": STYLES.concat(),
    });
    let script = format!("(() => {{\n\"use strict\";\n{}start({settings});\n}})();\n", *CODE);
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
