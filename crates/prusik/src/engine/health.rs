//! The routes that every process has.

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::{any, get};
use axum::{Json, Router};
use prusik_bus::Bus;
use prusik_http::{ApiError, Code};
use prusik_messages::PublicKeys;
use prusik_orchestrator::Handle;
use prusik_telemetry::metrics;

/// Adds them to the services' routes, with the answers for a path or a method that none of them has.
pub fn around(services: Router, bus: Bus, orchestrator: Option<Handle>) -> Router {
    let keys_bus = bus.clone();
    let ready = move || async move {
        let disconnected = || (!bus.is_connected()).then(|| "the connection to NATS is down. Check the server".into());
        match orchestrator.and_then(|handle| handle.failure()).map(|fault| fault.to_string()).or_else(disconnected) {
            Some(reason) => ApiError::new(StatusCode::SERVICE_UNAVAILABLE, reason).into_response(),
            None => "ready\n".into_response(),
        }
    };
    let keys = move || async move {
        keys_bus.request(&PublicKeys).await.map(Json).map_err(|error| {
            ApiError::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string()).coded(Code::named(error.code()))
        })
    };
    services
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(async || ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], metrics::METRICS.render())))
        .route("/.well-known/jwks.json", get(keys))
        .method_not_allowed_fallback(async || ApiError::wrong_method())
        .fallback(async || {
            ApiError::new(
                StatusCode::NOT_FOUND,
                "there is no such route here. The pages are /chat and /inbox, and /openapi.json lists the API. In a \
                 cluster, commands and staff need a console's address",
            )
        })
}

pub fn switched_off(path: &str, remedy: String) -> Router {
    Router::new().route(path, any(move || async move { ApiError::new(StatusCode::NOT_FOUND, remedy) }))
}
