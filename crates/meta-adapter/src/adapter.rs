//! What a channel's adapter does, and its wiring to the bus.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use backon::Retryable;
use prusik_bus::Bus;
use prusik_conversation::{Envelope, Millis, Parcel, Payload, SendOutcome, SentFile};
use prusik_messages::{
    ApprovedTemplate, Fetch, Fetched, File, Limits, ListAccounts, ListTemplates, Pace, Role, Transmit, Typing,
};

use crate::{Account, Failure, Product, Settings, Unavailable, webhook};

/// Within the bus's time-out for `Fetch`, so that the agent is told why there is no file.
const FETCH_TIMEOUT: Duration = Duration::from_secs(50);
const FETCH_TRIES_MAX: u32 = 3;
const FETCH_PAUSE: Duration = Duration::from_millis(250);

/// Speaks for one account.
pub trait Adapter: Send + Sync + 'static {
    const RECIPIENT_GAP_MS: Millis;
    const RECIPIENT_BURST: u32;

    fn read_webhook(body: &[u8], accounts: &[String]) -> Result<Vec<Envelope>, String>;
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
    /// See [`ListTemplates`].
    fn templates(
        &self,
        _wanted: Option<&(String, String)>,
    ) -> impl Future<Output = Result<Vec<ApprovedTemplate>, String>> + Send {
        async { Ok(Vec::new()) }
    }
}

struct Adapters<A> {
    product: &'static Product,
    by_account: Vec<(String, A)>,
}

impl<A> Adapters<A> {
    /// With no account, the first.
    fn of(&self, account: Option<&str>) -> Result<&A, String> {
        let found = self.by_account.iter().find(|(id, _)| account.is_none_or(|account| account == id));
        found.map(|(_, adapter)| adapter).ok_or_else(|| {
            let (account, setting) = (account.unwrap_or_default(), self.product.setting(self.product.id_name));
            format!("the account {account} is no longer in {setting}. Add it again, or write from another account")
        })
    }

    /// Where there are several accounts, a pause says which one it is of.
    fn naming(&self, account: Option<&str>, outcome: SendOutcome) -> SendOutcome {
        match (outcome, account) {
            (SendOutcome::Paused { reason }, Some(account)) if self.by_account.len() > 1 => {
                SendOutcome::Paused { reason: format!("account {account}: {reason}") }
            }
            (outcome, _) => outcome,
        }
    }
}

/// Answers the adapter's requests on the bus, and gives its webhook routes.
pub async fn serve<A: Adapter>(
    mut adapter_for: impl FnMut(&Account) -> Result<A, String>,
    settings: Settings,
    bus: Bus,
) -> Result<Router, String> {
    let by_account = settings.accounts.iter().map(|account| Ok((account.id.clone(), adapter_for(account)?)));
    let adapters = Adapters { product: settings.product, by_account: by_account.collect::<Result<_, String>>()? };
    answer(Arc::new(adapters), settings, bus).await.map_err(|error| error.to_string())
}

async fn answer<A: Adapter>(
    shared: Arc<Adapters<A>>,
    settings: Settings,
    bus: Bus,
) -> Result<Router, prusik_bus::Error> {
    let channel = settings.product.channel;
    let bus = bus.as_role(Role::of(channel));
    let pace = match settings.sends_per_second {
        0 => Pace::default(),
        rate => {
            Pace { sends_per_second: rate, recipient_gap_ms: A::RECIPIENT_GAP_MS, recipient_burst: A::RECIPIENT_BURST }
        }
    };
    bus.serve(move |_, _: Limits| async move { Ok(pace) }).await?;

    let ids = settings.account_ids();
    bus.serve(move |_, _: ListAccounts| std::future::ready(Ok(ids.clone()))).await?;

    let adapters = shared.clone();
    bus.serve(move |_, transmit: Transmit| {
        let (adapters, account) = (adapters.clone(), transmit.parcel.account.clone());
        async move {
            Ok(match adapters.of(account.as_deref()) {
                Ok(adapter) => adapters.naming(account.as_deref(), send(adapter, transmit).await),
                Err(reason) => SendOutcome::Failed { reason },
            })
        }
    })
    .await?;

    let adapters = shared.clone();
    bus.serve(move |_, typing: Typing| {
        let adapters = adapters.clone();
        async move {
            if let Ok(adapter) = adapters.of(typing.account.as_deref())
                && let Err(failure) = adapter.show_typing(&typing).await
            {
                tracing::debug!(%channel, ?failure, "typing was not shown");
            }
            Ok(())
        }
    })
    .await?;

    let adapters = shared.clone();
    bus.serve(move |_, ListTemplates { account, wanted, .. }| {
        let adapters = adapters.clone();
        async move { Ok(async { adapters.of(account.as_deref())?.templates(wanted.as_ref()).await }.await) }
    })
    .await?;

    bus.serve(move |_, Fetch { account, source, .. }| {
        let adapters = shared.clone();
        async move {
            Ok(match adapters.of(account.as_deref()) {
                Ok(adapter) => fetch(adapter, &source).await,
                Err(reason) => Fetched::Unavailable { reason },
            })
        }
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
