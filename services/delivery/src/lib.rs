//! Checks, paces and sends replies.
//!
//! It keeps nothing that matters: the orchestrator asks again for whatever a crash here leaves undone.

mod pacing;
mod sending;

use std::sync::Arc;

use prusik_bus::{Bus, Error};
use prusik_conversation::Review;
use prusik_messages::{Check, Deliver};

use crate::sending::Sender;

/// Longer drafts are checked off the threads that serve requests.
const INLINE_CHECK_BYTES_MAX: usize = 4096;

pub async fn start(bus: Bus) -> Result<(), Error> {
    bus.serve(|_, check: Check| async move {
        let inline = check.draft.len() <= INLINE_CHECK_BYTES_MAX;
        // The orchestrator would ask again for ever, and the same draft would crash the checks every time.
        let review = move || {
            let checked = std::panic::catch_unwind(|| Review::of(&check.draft, &check.rules, check.salvage));
            checked.unwrap_or_else(|_| Review::crashed())
        };
        if inline { Ok(review()) } else { tokio::task::spawn_blocking(review).await.map_err(|error| error.to_string()) }
    })
    .await?;
    let sender = Arc::new(Sender::new(bus.clone()));
    bus.serve(move |_, Deliver(parcel)| sender.clone().deliver(parcel)).await
}
