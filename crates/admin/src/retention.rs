//! The retention period: erases conversations that have been silent for longer, and what refers to them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use prusik_bus::now;
use prusik_conversation::{ConversationId, Millis, SHARED_PARTITION};
use prusik_messages::{Fault, OutboundMessage, OutboundStatus};
use prusik_partition::PartitionSet;
use prusik_partition::commands::Expire;
use prusik_store::{Edit, Error, Listed, Store, Table, Transaction};

use crate::admin::Admin;
use crate::erasure::{erase_work_folders, subjects};
use crate::flags::FlagOnly;

const DAY_MS: f64 = 24.0 * 60.0 * 60.0 * 1000.0;
const DAYS_MAX: f64 = 36_500.0;
const PAUSE_MS: std::ops::RangeInclusive<Millis> = 500..=60 * 60 * 1000;
/// Conversations or values in one commit.
const STEP: usize = 200;

pub fn retention_from_settings(get: &dyn Fn(&str) -> Option<String>) -> Result<Option<Millis>, String> {
    let read = |text: String| {
        let days = text.parse::<f64>().ok().filter(|days| *days > 0.0 && *days <= DAYS_MAX);
        days.map(|days| (days * DAY_MS) as Millis).ok_or_else(|| {
            "PRUSIK_RETENTION_DAYS must be a number of days above 0, such as 90. Unset it to keep everything".into()
        })
    };
    get("PRUSIK_RETENTION_DAYS").map(read).transpose()
}

pub(crate) async fn enforce(admin: Arc<Admin>, period: Millis) {
    let pause = Duration::from_millis(period.clamp(*PAUSE_MS.start(), *PAUSE_MS.end()).unsigned_abs());
    loop {
        let cutoff = now() - period;
        if let Err(error) = sweep_conversations(&admin, cutoff).await.and(sweep_values(&admin, cutoff).await) {
            tracing::warn!(%error, "old conversations could not all be erased; the next round tries again");
        }
        tokio::time::sleep(pause).await;
    }
}

async fn sweep_conversations(admin: &Arc<Admin>, cutoff: Millis) -> Result<(), Fault> {
    let (mut before, mut erased, mut folders) = ((cutoff, String::new()), 0, BTreeSet::new());
    loop {
        let owned = admin.committer.owned();
        let (old, mut subjects) = admin.committer.read(move |store| Ok(next_old(store, owned, before)?)).await?;
        let Some(last) = old.last() else { break };
        before = (last.marks.active_at, last.conversation.to_string());
        let expired = admin.committer.erase(Expire(old)).await?;
        erased += expired.conversations;
        folders.extend(expired.contacts.iter().filter_map(|contact| subjects.remove(contact)).flatten());
    }
    if erased > 0 {
        tracing::info!(conversations = erased, "erased what is past the retention period");
        // A subject may still be known through another channel.
        for name in admin.committer.read(|store| Ok(store.begin().names(Table::Tokens, "")?)).await? {
            folders.remove(name.rsplit('/').next().unwrap_or_default());
        }
    }
    erase_work_folders(admin, &folders).await
}

/// By contact, the subjects that signed in to their latest conversation.
type Subjects = BTreeMap<String, BTreeSet<String>>;

fn next_old(store: &Store, owned: PartitionSet, before: (Millis, String)) -> Result<(Vec<Listed>, Subjects), Error> {
    let ours = |listed: &Listed| owned.contains(listed.conversation.partition());
    let listing = store.listing(0, Some((before.0, &before.1))).filter(|listed| listed.as_ref().map_or(true, ours));
    let (old, mut signed_in) = (listing.take(STEP).collect::<Result<Vec<_>, _>>()?, Subjects::new());
    for listed in &old {
        if store
            .begin()
            .contact(&listed.contact)?
            .is_some_and(|known| known.current().any(|id| *id == listed.conversation))
        {
            let theirs = subjects(store, &listed.contact, std::slice::from_ref(listed))?;
            signed_in.entry(listed.contact.clone()).or_default().extend(theirs);
        }
    }
    Ok((old, signed_in))
}

/// Only a conversation's owner can tell that it is gone. The owner of the shared partition sweeps the rest.
async fn sweep_values(admin: &Arc<Admin>, cutoff: Millis) -> Result<(), Fault> {
    let owned = admin.committer.owned();
    for (partition, old) in admin.committer.read(move |store| Ok(old_values(store, owned, cutoff)?)).await? {
        for step in old.chunks(STEP) {
            admin.committer.edit(Remove(partition, step.to_vec())).await?;
        }
    }
    Ok(())
}

#[derive(Clone)]
enum Old {
    Value(Table, String),
    Outbound(Box<OutboundMessage>),
}

fn old_values(store: &Store, owned: PartitionSet, cutoff: Millis) -> Result<BTreeMap<u8, Vec<Old>>, Error> {
    let mut old = BTreeMap::<u8, Vec<Old>>::new();
    let is_gone = |id: &ConversationId| Ok::<_, Error>(owned.contains(id.partition()) && !store.holds(id)?);
    for entry in store.readable::<FlagOnly>(Table::Flags, "") {
        let (name, FlagOnly { flag }) = entry?;
        if is_gone(&flag.conversation)? {
            old.entry(flag.conversation.partition()).or_default().push(Old::Value(Table::Flags, name));
        }
    }
    for message in store.outbound_messages() {
        let message = message?;
        let has_ended = message.status != OutboundStatus::Scheduled && message.request.at.is_none_or(|at| at < cutoff);
        let (partition, past) = match &message.conversation {
            Some(id) => (id.partition(), is_gone(id)?),
            None => (SHARED_PARTITION, has_ended),
        };
        old.entry(partition).or_default().extend(past.then(|| Old::Outbound(message.into())));
    }
    // Their names start with their time.
    let (parked, limit) = (store.begin().names(Table::Parked, "")?, format!("{cutoff:016}"));
    let parked = parked.into_iter().filter(|name| *name < limit).map(|name| Old::Value(Table::Parked, name));
    old.entry(SHARED_PARTITION).or_default().extend(parked);
    old.retain(|partition, _| owned.contains(*partition));
    Ok(old)
}

struct Remove(u8, Vec<Old>);

impl Edit for Remove {
    type Reply = ();

    fn partition(&self) -> u8 {
        self.0
    }

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        for old in self.1 {
            // The partition may have been dropped and loaded again while it was searched.
            let is_there = |id: &ConversationId| transaction.holds(id);
            match old {
                Old::Value(Table::Flags, name)
                    if transaction
                        .value::<FlagOnly>(Table::Flags, &name)?
                        .map_or(Ok(false), |it| is_there(&it.flag.conversation))? => {}
                Old::Value(table, name) => transaction.remove(table, &name),
                Old::Outbound(message) if message.conversation.as_ref().map_or(Ok(false), is_there)? => {}
                Old::Outbound(message) => transaction.erase_outbound(&message),
            }
        }
        Ok(())
    }
}
