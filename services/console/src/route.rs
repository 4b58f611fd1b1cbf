//! One route: who may call it, and a handler whose types say what it takes and gives.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::body::Body as RawBody;
use axum::extract::{ConnectInfo, FromRequestParts, Path, Request};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{self, MethodFilter};
use axum::{Json, Router};
use futures::FutureExt;
use futures::future::BoxFuture;
use prusik_conversation::{Actor, ConversationId};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value, json};

use crate::access::{self, Caller, Role};
use crate::error::{Error, Result};
use crate::intake::Intake;
use crate::{Console, openapi};

/// For every answer that sets none of its own. Only the inbox's page may load or run anything.
const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", "default-src 'none'; frame-ancestors 'none'; sandbox"),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

type Handler = Arc<dyn Fn(Call, Uri, RawBody) -> BoxFuture<'static, Result<Response>> + Send + Sync>;

pub(crate) struct Route {
    pub method: Method,
    pub path: &'static str,
    /// The least role that may call it; `None` for anyone.
    pub role: Option<Role>,
    pub summary: &'static str,
    pub takes: fn(&mut Value, &mut SchemaGenerator),
    pub gives: fn(&mut SchemaGenerator) -> Value,
    handler: Handler,
}

impl Route {
    /// `line` is the method, a space and the path.
    pub fn new<I: Intake, O: Answer, F>(
        line: &'static str,
        role: Option<Role>,
        summary: &'static str,
        handle: fn(Call, I) -> F,
    ) -> Self
    where
        F: Future<Output = Result<O>> + Send + 'static,
    {
        let (method, path) = line.split_once(' ').expect("a route has a method and a path");
        let handler: Handler = Arc::new(move |call, uri, body| {
            async move { Ok(handle(call, I::read(uri, body).await?).await?.into_response()) }.boxed()
        });
        let method = method.parse().expect("a route starts with its method");
        Self { method, path, role, summary, takes: I::describe, gives: O::describe, handler }
    }

    async fn answer(&self, console: Arc<Console>, request: Request) -> Result<Response> {
        let (mut parts, body) = request.into_parts();
        let caller = match self.role {
            Some(role) => Some(access::admit(&console, &parts.method, &parts.headers, role).await?),
            None => None,
        };
        let Path(parameters) = Path::from_request_parts(&mut parts, &()).await.map_err(|cause| {
            Error::bad_request(format!("the path cannot be read: {cause}. Percent-encode it as UTF-8"))
        })?;
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
        (self.handler)(Call { console, caller, parameters, headers: parts.headers, peer }, parts.uri, body).await
    }
}

pub(crate) fn router(routes: Vec<Route>, console: &Arc<Console>) -> std::result::Result<Router, String> {
    let mut router = Router::new();
    for route in routes {
        let filter = MethodFilter::try_from(route.method.clone()).map_err(|error| error.to_string())?;
        let (route, console) = (Arc::new(route), console.clone());
        let path = route.path;
        let answer = move |request: Request| async move {
            let mut response = route.answer(console, request).await.into_response();
            for (name, value) in HEADERS {
                response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
            }
            response
        };
        router = router.route(path, routing::on(filter, answer));
    }
    let wrong_method = "this route does not take that method. Use one that the Allow header lists";
    Ok(router
        .method_not_allowed_fallback(move || async move { Error::new(StatusCode::METHOD_NOT_ALLOWED, wrong_method) }))
}

/// A request that has passed its route's check of the role.
pub(crate) struct Call {
    pub console: Arc<Console>,
    pub headers: HeaderMap,
    pub peer: Option<IpAddr>,
    caller: Option<Caller>,
    parameters: BTreeMap<String, String>,
}

impl Call {
    /// The part of the path that the route writes as `{name}`.
    pub fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", String::as_str)
    }

    pub fn conversation(&self) -> Result<ConversationId> {
        conversation_id(self.parameter("id"))
    }

    pub fn caller(&self) -> Result<&Caller> {
        self.caller.as_ref().ok_or_else(access::not_signed_in)
    }

    pub fn actor(&self) -> Result<Actor> {
        Ok(self.caller()?.actor.clone())
    }

    pub async fn ask<R: prusik_messages::Request>(&self, request: R) -> Result<R::Reply> {
        Ok(self.console.bus.request(&request).await?)
    }
}

pub(crate) fn conversation_id(text: &str) -> Result<ConversationId> {
    ConversationId::parse(text).ok_or_else(|| Error::no_conversation(text))
}

/// What a handler gives.
pub(crate) trait Answer: IntoResponse + 'static {
    /// OpenAPI's `content`.
    fn describe(schemas: &mut SchemaGenerator) -> Value;
}

impl<T: Serialize + JsonSchema + 'static> Answer for Json<T> {
    fn describe(schemas: &mut SchemaGenerator) -> Value {
        openapi::json_content::<T>(schemas)
    }
}

impl<T: Answer> Answer for (HeaderMap, T) {
    fn describe(schemas: &mut SchemaGenerator) -> Value {
        T::describe(schemas)
    }
}

/// A file or a stream, of the type that the route's summary names.
impl Answer for Response {
    fn describe(_: &mut SchemaGenerator) -> Value {
        json!({ "*/*": { "schema": { "type": "string" } } })
    }
}

/// The answer of an action that has nothing to report.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Done {}
