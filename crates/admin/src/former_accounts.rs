//! Finds, once, which account a channel's stored conversations are on. Format 1 had one, and did not record it.

use std::time::Duration;

use prusik_bus::{Bus, now};
use prusik_committer::Committer;
use prusik_conversation::{Channel, Conversation, Endpoints, Millis};
use prusik_messages::{Fault, FormerAccount, ListAccounts};
use prusik_store::{Edit, Error, Store, Transaction};

const RETRY_PAUSE: Duration = Duration::from_secs(2);
const CONVERSATIONS_READ_MAX: usize = 20;

/// Returns after one try, and goes on trying for the channels whose adapters do not answer yet.
pub async fn find_former_accounts(committer: &Committer, bus: &Bus, endpoints: &Endpoints) {
    let until = now();
    for channel in endpoints.iter().filter(|endpoint| endpoint.capabilities.push).map(|endpoint| endpoint.channel) {
        if find(committer, bus, channel, until).await.is_err() {
            let (committer, bus) = (committer.clone(), bus.clone());
            tokio::spawn(async move {
                while find(&committer, &bus, channel, until).await.is_err() {
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
            });
        }
    }
}

async fn find(committer: &Committer, bus: &Bus, channel: Channel, until: Millis) -> Result<(), Fault> {
    if committer.store().begin().former_account(channel)?.is_some() {
        return Ok(());
    }
    let partition = committer.owned().iter().next().ok_or(Fault::Stopped)?;
    let accounts = bus.request(&ListAccounts(channel)).await?;
    let Some(id) = committer.read(move |store| Ok(written_to(store, channel, accounts)?)).await? else { return Ok(()) };
    // The clock may have been set back since the latest was stored.
    let latest = committer.read(|store| Ok(store.listing(0, None).next().transpose()?)).await?;
    let until = latest.map_or(until, |latest| until.max(latest.marks.active_at));
    committer.edit(Note { partition, channel, former: FormerAccount { id, until } }).await
}

/// The duplicate key of each recent message names its account. With none left, it is the first in the setting.
fn written_to(store: &Store, channel: Channel, accounts: Vec<String>) -> Result<Option<String>, Error> {
    let listing =
        store.listing(0, None).filter(|listed| listed.as_ref().map_or(true, |it| it.marks.channel == channel));
    for listed in listing.take(if accounts.len() > 1 { CONVERSATIONS_READ_MAX } else { 0 }) {
        let Ok(Some((_, records))) = store.read(&listed?.conversation) else { continue };
        let state = Conversation::fold(&records).filter(|state| state.account.is_none());
        let Some(message) = state.as_ref().and_then(Conversation::last_message_id) else { continue };
        for account in &accounts {
            if store.begin().has_seen(channel, &format!("{account}:message:{message}"), now())? {
                return Ok(Some(account.clone()));
            }
        }
    }
    Ok(accounts.into_iter().next())
}

struct Note {
    partition: u8,
    channel: Channel,
    former: FormerAccount,
}

impl Edit for Note {
    type Reply = ();

    fn partition(&self) -> u8 {
        self.partition
    }

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        transaction.note_former_account(self.channel, &self.former)
    }
}
