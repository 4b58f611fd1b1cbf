//! Which sites may use the API, and how fast one address may.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use prusik_workspace::Workspace;
use tower_http::cors::{AllowOrigin, CorsLayer};
use url::Url;

use crate::Web;
use crate::error::Error;
use crate::extract::TOKEN_HEADER;

const PREFLIGHT_LIFE: Duration = Duration::from_secs(600);

/// The address that limits count against.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Client(pub IpAddr);

/// Mirrors the origin, so it must stand behind [`check_origin`].
pub(crate) fn cors() -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
        .allow_headers([
            header::AUTHORIZATION,
            header::CONTENT_TYPE,
            HeaderName::from_static("last-event-id"),
            TOKEN_HEADER,
        ])
        .expose_headers([header::RETRY_AFTER, prusik_http::REQUEST_ID])
        .max_age(PREFLIGHT_LIFE)
}

pub(crate) async fn check_origin(State(web): State<Arc<Web>>, request: Request, next: Next) -> Response {
    let mut response = if may_call(&web.workspace(), &request) {
        next.run(request).await
    } else {
        let remedy = "This site may not use the chat. Add its origin to widget.allowed_origins in prusik.yml.";
        // The site may read this refusal, and nothing else, so that its developer learns the cause.
        ([(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")], Error::new(StatusCode::FORBIDDEN, remedy)).into_response()
    };
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

pub(crate) async fn limit_address(
    State(web): State<Arc<Web>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Result<Response, Error> {
    let address = prusik_http::network(peer.ip());
    web.requests.admit(address).map_err(|wait| {
        let rate = web.options.address_rate;
        Error::too_many(format!("One address may make {rate} requests a minute. Wait, then try again."), wait)
    })?;
    request.extensions_mut().insert(Client(address));
    Ok(next.run(request).await)
}

fn may_call(workspace: &Workspace, request: &Request) -> bool {
    let text = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    // Browsers name the origin on every request from another site, so this is a server, an app or our own page.
    let Some(origin) = text("origin") else { return true };
    // The browser's own word holds even where a proxy rewrites Host.
    let own = text("sec-fetch-site") == Some("same-origin")
        || origin.split_once("://").is_some_and(|(_, host)| Some(host) == text("host"));
    own || workspace.widget.allowed_origins.iter().any(|allowed| allowed == "*" || allowed == origin)
        || (request.uri().path() == crate::SIGN_IN && sign_in_origin(workspace).is_some_and(|page| page == origin))
}

fn sign_in_origin(workspace: &Workspace) -> Option<String> {
    let page = Url::parse(workspace.auth.as_ref()?.sign_in_url.as_ref()?).ok()?;
    Some(page.origin().ascii_serialization())
}
