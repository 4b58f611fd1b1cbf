//! What a channel's adapter does, and its wiring to the bus.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use backon::Retryable;
use prusik_bus::Bus;
use prusik_conversation::{Envelope, Millis, Parcel, Payload, SendOutcome, SentFile};
use prusik_messages::{Fetch, Fetched, File, Limits, Pace, Role, Transmit, Typing};

use crate::{Failure, Settings, Unavailable, webhook};

/// Within the bus's time-out for `Fetch`, so that the agent is told why there is no file.
const FETCH_TIMEOUT: Duration = Duration::from_secs(50);
const FETCH_TRIES_MAX: u32 = 3;
const FETCH_PAUSE: Duration = Duration::from_millis(250);

pub trait Adapter: Send + Sync + 'static {
    const RECIPIENT_GAP_MS: Millis;
    const RECIPIENT_BURST: u32;

    fn read_webhook(body: &[u8], account_id: &str) -> Result<Vec<Envelope>, String>;
    /// A file's parcel comes with the id that its upload gave.
    fn transmit(
        &self,
        parcel: &Parcel,
        uploaded: Option<&str>,
        deadline: Millis,
    ) -> impl Future<Output = SendOutcome> + Send;
    fn upload(
        &self,
        file: &SentFile,
        bytes: Vec<u8>,
        deadline: Millis,
    ) -> impl Future<Output = Result<String, SendOutcome>> + Send;
    fn show_typing(&self, typing: &Typing) -> impl Future<Output = Result<(), Failure>> + Send;
    /// One try, from the start.
    fn fetch(&self, source: &str) -> impl Future<Output = Result<Vec<u8>, Unavailable>> + Send;
}

/// Answers the adapter's requests on the bus, and gives its webhook routes.
pub async fn serve<A: Adapter>(adapter: A, settings: Settings, bus: Bus) -> Result<Router, prusik_bus::Error> {
    let channel = settings.product.channel;
    let bus = bus.as_role(Role::of(channel));
    let pace = match settings.sends_per_second {
        0 => Pace::default(),
        rate => {
            Pace { sends_per_second: rate, recipient_gap_ms: A::RECIPIENT_GAP_MS, recipient_burst: A::RECIPIENT_BURST }
        }
    };
    bus.serve(move |_, _: Limits| async move { Ok(pace) }).await?;

    let shared = Arc::new(adapter);
    let adapter = shared.clone();
    bus.serve(move |_, transmit: Transmit| {
        let adapter = adapter.clone();
        async move { Ok(send(&*adapter, transmit).await) }
    })
    .await?;

    let adapter = shared.clone();
    bus.serve(move |_, typing: Typing| {
        let adapter = adapter.clone();
        async move {
            if let Err(failure) = adapter.show_typing(&typing).await {
                tracing::debug!(%channel, ?failure, "typing was not shown");
            }
            Ok(())
        }
    })
    .await?;

    bus.serve(move |_, Fetch { source, .. }| {
        let adapter = shared.clone();
        async move { Ok(fetch(&*adapter, &source).await) }
    })
    .await?;
    Ok(webhook::router(settings, bus, A::read_webhook))
}

async fn send(adapter: &impl Adapter, Transmit { parcel, deadline, file }: Transmit) -> SendOutcome {
    let uploaded = match (&parcel.payload, file) {
        (Payload::File(sent), Some(File { bytes })) => adapter.upload(sent, bytes, deadline).await.map(Some),
        (Payload::File(_), None) => {
            Err(SendOutcome::Failed { reason: "the file is no longer stored. Attach it again".into() })
        }
        _ => Ok(None),
    };
    match uploaded {
        Ok(id) => adapter.transmit(&parcel, id.as_deref(), deadline).await,
        // An upload alone reaches nobody.
        Err(SendOutcome::Unknown { reason }) => SendOutcome::Retry { reason, after_ms: 0 },
        Err(outcome) => outcome,
    }
}

async fn fetch(adapter: &impl Adapter, source: &str) -> Fetched {
    let pauses = (1..FETCH_TRIES_MAX).map(|tries| FETCH_PAUSE * tries);
    let trying = (|| adapter.fetch(source)).retry(pauses).when(Unavailable::may_pass);
    match tokio::time::timeout(FETCH_TIMEOUT, trying).await.unwrap_or(Err(Unavailable::Interrupted)) {
        Ok(bytes) => Fetched::File(File { bytes }),
        Err(unavailable) => Fetched::Unavailable { reason: unavailable.to_string() },
    }
}
