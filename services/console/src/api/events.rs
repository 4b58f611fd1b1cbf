//! Server-sent events that name each conversation as it changes. They hold no text: the reader fetches what it shows.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use serde_json::json;

use crate::error::Result;
use crate::route::Call;
use crate::staff::sessions;

/// Shorter than the idle time-out of common proxies.
const HEARTBEAT: Duration = Duration::from_secs(15);

pub async fn follow(call: Call) -> Result<Response> {
    let session = call.caller()?.session.clone();
    let updates = call.console.bus.updates().await?;
    let heartbeat = tokio::time::interval_at(tokio::time::Instant::now() + HEARTBEAT, HEARTBEAT);
    let events = stream::unfold((updates, heartbeat), move |(mut updates, mut heartbeat)| {
        let (console, session) = (call.console.clone(), session.clone());
        async move {
            let event = tokio::select! {
                update = updates.next() => {
                    Event::default().event("changed").data(json!({ "conversation": update?.conversation }).to_string())
                }
                _ = heartbeat.tick() => {
                    // A stream must not outlive its session.
                    if let Some(token) = &session {
                        sessions::holder(&console, token).await.ok()??;
                    }
                    Event::default().event("alive").data("{}")
                }
            };
            Some((event, (updates, heartbeat)))
        }
    });
    let events = stream::iter([Event::default().event("alive").data("{}")]).chain(events).map(Ok::<_, Infallible>);
    Ok(([("x-accel-buffering", "no")], Sse::new(events)).into_response())
}
