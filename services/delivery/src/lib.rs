//! Checks, paces and sends replies. The decisions are in `prusik_dispatch`.
//!
//! It keeps nothing that matters: the orchestrator asks again for whatever a crash here leaves undone.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use prusik_bus::{Bus, Error, now};
use prusik_conversation::Channel;
use prusik_dispatch::{Dispatcher, NoOutcome, report, review, verdict};
use prusik_messages::{Book, Check, Deliver, Delivery, Fault, Limits, Pace, Transmit, Turn};
use prusik_telemetry::Span;

/// Longer drafts are checked off the threads that serve requests.
const INLINE_CHECK_BYTES_MAX: usize = 4096;
/// Long enough to outlast a restart of the orchestrator, which would otherwise have to count the send as unknown.
const REPORT_RETRIES: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(250)).with_max_times(240);

struct Worker {
    bus: Bus,
    dispatcher: Mutex<Dispatcher>,
}

pub async fn start(bus: Bus) -> Result<(), Error> {
    let worker = Arc::new(Worker { bus: bus.clone(), dispatcher: Mutex::default() });
    bus.serve_with(&worker, Worker::check).await?;
    bus.serve_with(&worker, Worker::deliver).await
}

impl Worker {
    fn dispatcher(&self) -> MutexGuard<'_, Dispatcher> {
        self.dispatcher.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn check(self: Arc<Self>, check: Check) -> Result<(), Fault> {
        let (review, check) = if check.draft.len() <= INLINE_CHECK_BYTES_MAX {
            (review(&check), check)
        } else {
            tokio::task::spawn_blocking(|| (review(&check), check)).await.map_err(Fault::failed)?
        };
        if let Some(destination) = &check.destination {
            // An adapter that is down holds up the send, and not the verdict.
            let _ = self.learn_pace(destination.channel).await;
        }
        let booking = self.dispatcher().early_booking(&check, &review, now());
        let turn = match booking {
            Some(booking) => self.book(booking).await.ok(),
            None => None,
        };
        let granted = self.bus.request(&verdict(check, review, turn)).await?;
        self.send(granted);
        Ok(())
    }

    async fn deliver(self: Arc<Self>, Deliver { claim, destination }: Deliver) -> Result<Delivery, Fault> {
        self.learn_pace(destination.channel).await?;
        let booking = self.dispatcher().booking(destination);
        match self.book(booking).await? {
            Turn::Later { after_ms } => return Ok(Delivery::Later { after_ms }),
            Turn::Booked { wait_ms: 0 } => {}
            Turn::Booked { wait_ms } => tokio::time::sleep(Duration::from_millis(wait_ms.unsigned_abs())).await,
        }
        let granted = self.bus.request(&claim).await?;
        self.send(granted);
        Ok(Delivery::Done)
    }

    async fn book(&self, booking: Book) -> Result<Turn, Error> {
        if booking.pace == Pace::default() { Ok(Turn::Booked { wait_ms: 0 }) } else { self.bus.request(&booking).await }
    }

    async fn learn_pace(&self, channel: Channel) -> Result<(), Error> {
        if !self.dispatcher().knows_pace(channel, now()) {
            let pace = self.bus.request(&Limits { channel }).await?;
            self.dispatcher().set_pace(channel, pace, now());
        }
        Ok(())
    }

    fn send(self: Arc<Self>, granted: Option<Transmit>) {
        let Some(transmit) = granted else { return };
        tokio::spawn(Span::current().around(async move {
            let outcome = self.bus.request(&transmit).await.map_err(|error| match error {
                Error::NoService(_) => NoOutcome::NotRunning(error.to_string()),
                _ => NoOutcome::NoAnswer(error.to_string()),
            });
            let report = report(transmit.parcel, outcome);
            if (|| self.bus.request(&report)).retry(REPORT_RETRIES).sleep(tokio::time::sleep).await.is_err() {
                let conversation = report.conversation;
                tracing::warn!(%conversation, "a send's outcome could not be reported, and counts as unknown");
            }
        }));
    }
}
