//! Asking delivery and the adapters. They keep no queue, so a request is repeated until the state has moved on.

use std::sync::Arc;
use std::time::Duration;

use prusik_bus::{Error, now};
use prusik_conversation::{Conversation, Input, Millis, Parcel};
use prusik_messages::{Check, Deliver, Delivery, Typing};
use tokio::task::AbortHandle;

use crate::engine::Engine;

const PAUSE_MS_MAX: Millis = 2000;
/// A reply that is quicker than this needs no typing mark before it.
const TYPING_DELAY: Duration = Duration::from_millis(200);
/// The mark lasts 25 seconds on WhatsApp and 20 on Instagram.
const TYPING_REPEAT: Duration = Duration::from_secs(18);

pub(super) async fn sleep(ms: Millis) {
    if ms > 0 {
        tokio::time::sleep(Duration::from_millis(ms.unsigned_abs())).await;
    }
}

async fn back_off(failures: &mut u32, error: &Error) {
    *failures += 1;
    // Not the first, which a restart of delivery explains, and not every one.
    if *failures % 64 == 4 {
        tracing::warn!(%error, "a reply is waiting");
    }
    sleep((50 << (*failures).min(6)).min(PAUSE_MS_MAX)).await;
}

pub(super) async fn check(engine: Arc<Engine>, message: u32, check: Check) -> Input {
    let mut failures = 0;
    loop {
        match engine.bus.request(&check).await {
            Ok(review) => return Input::Checked { message, review },
            Err(error) => back_off(&mut failures, &error).await,
        }
    }
}

/// Never returns: the claim, or a discard, stops it.
pub(super) async fn deliver(engine: Arc<Engine>, parcel: Parcel, not_before: Millis) -> Input {
    sleep(not_before - now()).await;
    let (request, mut failures) = (Deliver(parcel), 0);
    loop {
        match engine.bus.request(&request).await {
            Ok(Delivery::Later { after_ms }) => sleep(after_ms).await,
            Ok(Delivery::Done) => sleep(100).await,
            Err(error) => back_off(&mut failures, &error).await,
        }
    }
}

pub(crate) fn show_typing(engine: &Engine, state: &Conversation, external_id: &str) -> AbortHandle {
    let typing = Typing { channel: state.channel, to: state.address.clone(), external_id: external_id.into() };
    let bus = engine.bus.clone();
    let task = tokio::spawn(async move {
        tokio::time::sleep(TYPING_DELAY).await;
        while bus.request(&typing).await.is_ok() {
            tokio::time::sleep(TYPING_REPEAT).await;
        }
    });
    task.abort_handle()
}
