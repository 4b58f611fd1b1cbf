//! The backend's HTTP side. Every route is behind the signature check.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::signature::{Claims, Engine};
use crate::studio::{Refusal, Studio};

const BODY_BYTES_MAX: usize = 16 * 1024;

struct Backend {
    engine: Engine,
    studio: Mutex<Studio>,
}

impl Backend {
    fn studio(&self) -> MutexGuard<'_, Studio> {
        self.studio.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

type Shared = State<Arc<Backend>>;
type Answer = Result<Json<Value>, Refusal>;

/// A studio in memory that trusts the engine at `engine_url`. Serve it over plain HTTP, at the root of its host.
pub fn backend(engine_url: &str) -> Router {
    let backend = Arc::new(Backend { engine: Engine::at(engine_url), studio: Mutex::new(Studio::sample()) });
    Router::new()
        .route("/classes", get(classes))
        .route("/pieces/{ticket}", get(piece))
        .route("/customers/{customer}/bookings", get(bookings))
        .route("/bookings/{reference}/cancel", post(cancel))
        .route("/bookings/{reference}/refunds", post(refund))
        .layer(middleware::from_fn_with_state(backend.clone(), verify))
        .with_state(backend)
}

async fn verify(State(backend): Shared, request: Request, next: Next) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, BODY_BYTES_MAX).await;
    let body = body.map_err(|_| Refusal(StatusCode::PAYLOAD_TOO_LARGE, "The body is too large."))?;
    let claims = backend.engine.verify(&head, &body).await.map_err(|why| Refusal(StatusCode::UNAUTHORIZED, why))?;
    head.extensions.insert(claims);
    Ok(next.run(Request::from_parts(head, body.into())).await)
}

#[derive(Deserialize)]
struct Filter {
    craft: Option<String>,
}

async fn classes(State(backend): Shared, Query(filter): Query<Filter>) -> Json<Value> {
    Json(backend.studio().classes(filter.craft.as_deref()))
}

async fn piece(State(backend): Shared, Path(ticket): Path<String>) -> Answer {
    backend.studio().piece(&ticket).map(Json)
}

async fn bookings(State(backend): Shared, Path(customer): Path<String>, claims: Extension<Claims>) -> Answer {
    if claims.sub.as_ref() != Some(&customer) {
        return Err(Refusal(StatusCode::FORBIDDEN, "These are another customer's bookings."));
    }
    Ok(Json(backend.studio().bookings_of(&customer)))
}

#[derive(Deserialize)]
struct Cancellation {
    email: String,
}

async fn cancel(
    State(backend): Shared,
    Path(reference): Path<String>,
    claims: Extension<Claims>,
    Json(body): Json<Cancellation>,
) -> Answer {
    backend.studio().once(&claims.call_id, |studio| studio.cancel(&reference, &body.email)).map(Json)
}

#[derive(Deserialize)]
struct Refund {
    email: String,
    amount: f64,
}

async fn refund(
    State(backend): Shared,
    Path(reference): Path<String>,
    claims: Extension<Claims>,
    Json(body): Json<Refund>,
) -> Answer {
    let pence = (body.amount * 100.0).round() as u32;
    backend.studio().once(&claims.call_id, |studio| studio.refund(&reference, &body.email, pence)).map(Json)
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}
