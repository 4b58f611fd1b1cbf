//! Asking delivery and the adapters. They keep no queue, so a request is repeated until the state has moved on.

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use prusik_bus::{Bus, now};
use prusik_conversation::{Conversation, Input, Millis};
use prusik_messages::{Check, Deliver, Delivery, Request, Typing};
use tokio::task::AbortHandle;

use crate::shell::Shell;

const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_delay(Duration::from_secs(2))
    .without_max_times();
/// After a request that was handled and changed nothing.
const PAUSE_MS: Millis = 100;
/// A reply that is quicker than this needs no typing mark before it.
const TYPING_DELAY: Duration = Duration::from_millis(200);
/// The mark lasts 25 seconds on WhatsApp and 20 on Instagram.
const TYPING_REPEAT: Duration = Duration::from_secs(18);

pub(super) async fn sleep(ms: Millis) {
    if ms > 0 {
        tokio::time::sleep(Duration::from_millis(ms.unsigned_abs())).await;
    }
}

async fn ask<R: Request>(bus: &Bus, request: &R) -> Option<R::Reply> {
    let mut failures = 0_u32;
    let asking = (|| bus.request(request)).retry(RETRIES).sleep(tokio::time::sleep).notify(|error, _| {
        failures += 1;
        // Not the first, which a restart of delivery explains, and not every one.
        if failures % 64 == 4 {
            tracing::warn!(%error, "a reply is waiting");
        }
    });
    asking.await.ok()
}

/// Never returns: the verdict, or a discard, stops it.
pub(super) async fn check(shell: Arc<Shell>, check: Check) -> Input {
    loop {
        ask(&shell.bus, &check).await;
        sleep(PAUSE_MS).await;
    }
}

/// Never returns: the claim, or a discard, stops it.
pub(super) async fn deliver(shell: Arc<Shell>, request: Deliver, not_before: Millis) -> Input {
    sleep(not_before - now()).await;
    loop {
        match ask(&shell.bus, &request).await {
            Some(Delivery::Later { after_ms }) => sleep(after_ms).await,
            Some(Delivery::Done) | None => sleep(PAUSE_MS).await,
        }
    }
}

pub(crate) fn show_typing(shell: &Shell, state: &Conversation, external_id: &str) -> AbortHandle {
    let typing = Typing {
        channel: state.channel,
        account: state.account.clone(),
        to: state.address.clone(),
        external_id: external_id.into(),
    };
    let bus = shell.bus.clone();
    let task = tokio::spawn(async move {
        tokio::time::sleep(TYPING_DELAY).await;
        while bus.request(&typing).await.is_ok() {
            tokio::time::sleep(TYPING_REPEAT).await;
        }
    });
    task.abort_handle()
}
