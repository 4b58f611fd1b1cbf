//! Makes the router from the table of routes. aide describes each handler from its types.

use std::sync::Arc;

use aide::axum::ApiRouter;
use aide::axum::routing::{ApiMethodRouter, delete_with, get_with, post_with, put_with};
use aide::operation::OperationHandler;
use aide::{OperationInput, OperationOutput};
use axum::extract::{Request, State};
use axum::handler::Handler;
use axum::http::HeaderValue;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use prusik_http::ApiError;
use serde_json::Value;

use crate::access::{Rights, Role};
use crate::{Console, admission, openapi};

/// For every answer that sets none of its own. Only the inbox's page may load or run anything.
const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", "default-src 'none'; frame-ancestors 'none'; sandbox"),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

pub(crate) struct Route {
    pub method: &'static str,
    pub path: &'static str,
    /// The least role that may call it; `None` for anyone.
    pub role: Option<Role>,
    handler: ApiMethodRouter,
}

impl Route {
    /// `line` is the method, a space and the path.
    pub fn new<H, I: OperationInput, O: OperationOutput, T: 'static>(
        line: &'static str,
        role: Option<Role>,
        summary: &str,
        handle: H,
    ) -> Self
    where
        H: Handler<T, ()> + OperationHandler<I, O>,
    {
        let (method, path) = line.split_once(' ').expect("a route has a method and a path");
        let describe = openapi::operation(method, path, role, summary);
        let handler = match method {
            "GET" => get_with(handle, describe),
            "POST" => post_with(handle, describe),
            "PUT" => put_with(handle, describe),
            "DELETE" => delete_with(handle, describe),
            _ => unreachable!("no route has the method {method}"),
        };
        Self { method, path, role, handler }
    }
}

/// Gives the router, which needs the [`Console`] as an extension, and the OpenAPI document.
pub(crate) fn assemble(table: fn() -> Vec<Route>, other_paths: Value) -> (Router, Value) {
    let (router, document) = openapi::document(other_paths, || {
        table().into_iter().fold(ApiRouter::new(), |router, Route { method, path, role, handler }| {
            let rights = role.map(|least| Rights::of(method, path, least));
            router.api_route(path, handler.route_layer(from_fn_with_state(rights, guard)))
        })
    });
    (router.method_not_allowed_fallback(async || ApiError::wrong_method()), document)
}

/// Runs before the handler, so that no body is read for a caller who may not send it.
async fn guard(
    State(rights): State<Option<Rights>>,
    Extension(console): Extension<Arc<Console>>,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    let answer = async {
        if let Some(rights) = rights {
            parts.extensions.insert(admission::admit(&console, &parts.method, &parts.headers, rights).await?);
        }
        crate::error::Result::<_>::Ok(next.run(Request::from_parts(parts, body)).await)
    };
    let mut response = answer.await.into_response();
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
