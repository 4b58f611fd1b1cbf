//! One part's way out: pace, claim, transmit, report.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use prusik_bus::{Bus, Error, now};
use prusik_conversation::{Channel, Millis, Outcome, Parcel, SendOutcome};
use prusik_messages::{Claim, Delivery, Limits, Pace, Report, Transmit};

use crate::pacing::{Pacer, Turn};

/// An adapter that restarts with another rate is noticed within this time.
const PACE_KEPT_MS: Millis = 10_000;
/// Long enough to outlast a restart of the orchestrator, which would otherwise have to count the send as unknown.
const REPORT_TRIES: u32 = 240;
const REPORT_PAUSE: Duration = Duration::from_millis(250);

pub(crate) struct Sender {
    bus: Bus,
    lanes: Mutex<HashMap<Channel, Lane>>,
}

#[derive(Default)]
struct Lane {
    pace: Pace,
    asked_at: Millis,
    pacer: Pacer,
}

impl Sender {
    pub fn new(bus: Bus) -> Self {
        Self { bus, lanes: Mutex::default() }
    }

    fn lanes(&self) -> MutexGuard<'_, HashMap<Channel, Lane>> {
        self.lanes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn deliver(self: Arc<Self>, parcel: Parcel) -> Result<Delivery, String> {
        match self.book(&parcel).await.map_err(|error| error.to_string())? {
            Turn::Later { after_ms } => return Ok(Delivery::Later { after_ms }),
            Turn::Booked { wait_ms: 0 } => {}
            Turn::Booked { wait_ms } => tokio::time::sleep(Duration::from_millis(wait_ms.unsigned_abs())).await,
        }
        let claim = Claim { conversation: parcel.conversation.clone(), id: parcel.id };
        if let Outcome::Granted { deadline } = self.bus.request(&claim).await.map_err(|error| error.to_string())? {
            tokio::spawn(prusik_telemetry::Span::current().around(self.transmit(parcel, deadline)));
        }
        Ok(Delivery::Done)
    }

    async fn book(&self, parcel: &Parcel) -> Result<Turn, Error> {
        let channel: Channel = parcel.channel;
        let known = self.lanes().get(&channel).is_some_and(|lane| now() - lane.asked_at < PACE_KEPT_MS);
        let fresh = if known { None } else { Some(self.bus.request(&Limits { channel }).await?) };
        let mut lanes = self.lanes();
        let lane = lanes.entry(channel).or_default();
        if let Some(pace) = fresh {
            (lane.pace, lane.asked_at) = (pace, now());
        }
        let recipient = parcel.to.user_id.as_deref().or(parcel.to.phone.as_deref()).unwrap_or_default();
        Ok(lane.pacer.book(lane.pace, recipient, now()))
    }

    async fn transmit(self: Arc<Self>, parcel: Parcel, deadline: Millis) {
        let (conversation, id) = (parcel.conversation.clone(), parcel.id);
        let outcome = match self.bus.request(&Transmit { parcel, deadline }).await {
            Ok(outcome) => outcome,
            Err(error @ Error::NoService(_)) => SendOutcome::Retry { reason: error.to_string(), after_ms: 0 },
            Err(error) => SendOutcome::Unknown { reason: error.to_string() },
        };
        let report = Report { conversation, id, outcome };
        for _ in 0..REPORT_TRIES {
            if self.bus.request(&report).await.is_ok() {
                return;
            }
            tokio::time::sleep(REPORT_PAUSE).await;
        }
        tracing::warn!(conversation = %report.conversation, "a send's outcome could not be reported, and counts as unknown");
    }
}
