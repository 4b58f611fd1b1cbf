//! The routes that every process has.

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use prusik_bus::Bus;
use prusik_messages::PublicKeys;
use prusik_orchestrator::Handle;
use prusik_telemetry::metrics;
use serde_json::json;

fn error(status: StatusCode, text: impl ToString) -> Response {
    (status, Json(json!({"error": text.to_string()}))).into_response()
}

pub fn router(bus: Bus, orchestrator: Option<Handle>) -> Router {
    let keys_bus = bus.clone();
    let ready = move || async move {
        let disconnected = || (!bus.is_connected()).then(|| "the connection to NATS is down. Check the server".into());
        match orchestrator.and_then(|handle| handle.failure()).map(|fault| fault.to_string()).or_else(disconnected) {
            Some(reason) => error(StatusCode::SERVICE_UNAVAILABLE, reason),
            None => "ready\n".into_response(),
        }
    };
    let keys = move || async move {
        match keys_bus.request(&PublicKeys).await {
            Ok(keys) => Json(keys).into_response(),
            Err(reason) => error(StatusCode::SERVICE_UNAVAILABLE, reason),
        }
    };
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(async || ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], metrics::METRICS.render())))
        .route("/.well-known/jwks.json", get(keys))
        .fallback(async || {
            error(
                StatusCode::NOT_FOUND,
                "there is no such route here. The pages are /chat and /inbox, and /openapi.json lists the API",
            )
        })
}

pub fn switched_off(path: &str, remedy: String) -> Router {
    Router::new().route(path, any(move || async move { error(StatusCode::NOT_FOUND, remedy) }))
}
