//! Bounds that hold for a request's body on every route: it must keep coming, and there must be room for it.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use hyper::body::Incoming;
use prusik_http::{ApiError, REQUEST_ID, Share, Shares};
use tokio::time::Instant;

/// The longest pause, and how far a body may fall behind the slowest pace.
const STALL_MAX: Duration = Duration::from_secs(20);
const BYTES_PER_SECOND_MIN: u64 = 2000;
/// An ordinary message or webhook is smaller, so it is taken however full the room is.
const UNCOUNTED_BYTES: usize = 32 * 1024;
/// A route that takes more than a webhook does has checked the caller, and bounds its own memory.
const COUNTED_BYTES_MAX: usize = prusik_meta_adapter::BODY_BYTES_MAX;
/// What keeping a piece costs, however short it is.
const PIECE_BYTES: usize = 64;
const ADDRESS_BYTES_MAX: usize = 32 * 1024 * 1024;
const TOTAL_BYTES_MAX: usize = 96 * 1024 * 1024;
const RETRY_AFTER: Duration = Duration::from_secs(2);

/// Webhooks have room of their own, so that a flood on one side leaves the other alone.
pub(super) struct Bodies {
    webhooks: Arc<Shares<IpAddr>>,
    others: Arc<Shares<IpAddr>>,
}

#[derive(Debug, Clone, Copy, thiserror::Error)]
enum Fault {
    #[error("The request's body stopped, or came too slowly. Send it again.")]
    Slow,
    #[error("Too many large requests are arriving at once. Send it again in a moment.")]
    Crowded,
}

/// Outlives the body, since the handler keeps what it has read.
struct Arrival {
    started: Instant,
    bytes: usize,
    pieces: usize,
    room: Share<IpAddr>,
    fault: Option<Fault>,
}

impl Bodies {
    pub fn new(by_address: bool) -> Self {
        let room = || Shares::new(if by_address { ADDRESS_BYTES_MAX } else { TOTAL_BYTES_MAX }, TOTAL_BYTES_MAX);
        Self { webhooks: room(), others: room() }
    }

    pub async fn guard<F: Future<Output = Result<Response, Infallible>>>(
        &self,
        request: Request<Incoming>,
        client: IpAddr,
        handle: impl FnOnce(Request) -> F,
    ) -> Result<Response, Infallible> {
        if request.body().is_end_stream() {
            return handle(request.map(Body::new)).await;
        }
        let room = if request.uri().path().starts_with("/webhooks/") { &self.webhooks } else { &self.others };
        let arrival = Arrival { started: Instant::now(), bytes: 0, pieces: 0, room: room.empty(client), fault: None };
        let arrival = Arc::new(Mutex::new(arrival));
        let response = handle(request.map(|body| watched(Body::new(body), arrival.clone()))).await?;
        // The handler knows only that reading failed.
        let fault = lock(&arrival).fault;
        Ok(match fault {
            Some(fault) => fault.replace(&response),
            None => response,
        })
    }
}

fn lock(arrival: &Mutex<Arrival>) -> MutexGuard<'_, Arrival> {
    arrival.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watched(body: Body, arrival: Arc<Mutex<Arrival>>) -> Body {
    let pieces = futures::stream::try_unfold((body.into_data_stream(), arrival), async |(mut body, arrival)| {
        let deadline = lock(&arrival).deadline();
        let piece = match tokio::time::timeout_at(deadline, body.next()).await {
            Ok(None) => return Ok(None),
            Ok(Some(piece)) => lock(&arrival).take(&piece?),
            Err(_) => Err(Fault::Slow),
        };
        let piece = piece.inspect_err(|fault| lock(&arrival).fault = Some(*fault))?;
        Ok::<_, axum::BoxError>(Some((piece, (body, arrival))))
    });
    Body::from_stream(pieces)
}

impl Arrival {
    fn deadline(&self) -> Instant {
        let earned = Duration::from_millis(self.bytes as u64 * 1000 / BYTES_PER_SECOND_MIN);
        Instant::now().min(self.started + earned) + STALL_MAX
    }

    fn take(&mut self, piece: &[u8]) -> Result<Bytes, Fault> {
        let (before, counts) = (self.cost(), self.bytes < COUNTED_BYTES_MAX);
        self.bytes += piece.len();
        self.pieces += 1;
        if counts && self.cost() > before {
            self.room.grow(self.cost() - before).map_err(|_| Fault::Crowded)?;
        }
        // The piece is a slice of the connection's buffer, and would keep all of it alive.
        Ok(Bytes::copy_from_slice(piece))
    }

    fn cost(&self) -> usize {
        (self.bytes + self.pieces * PIECE_BYTES).saturating_sub(UNCOUNTED_BYTES)
    }
}

impl Fault {
    /// Keeps the headers that let a browser read it.
    fn replace(self, response: &Response) -> Response {
        let status = match self {
            Self::Slow => StatusCode::REQUEST_TIMEOUT,
            Self::Crowded => StatusCode::SERVICE_UNAVAILABLE,
        };
        let mut headers = response.headers().clone();
        for name in [header::CONTENT_LENGTH, header::CONTENT_TYPE, header::RETRY_AFTER, REQUEST_ID] {
            headers.remove(name);
        }
        (headers, ApiError::new(status, self.to_string()).retry_after(RETRY_AFTER)).into_response()
    }
}
