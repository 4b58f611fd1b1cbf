//! The retention period: erases conversations that have been silent for longer, and what refers to them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use prusik_bus::now;
use prusik_conversation::{Millis, SHARED_PARTITION};
use prusik_messages::{OutboundMessage, OutboundStatus};
use prusik_store::{Error, Listed, Table};

use crate::committer::Committer;
use crate::engine::Engine;
use crate::erasure::{StoredFlag, erase_work_folders, readable, subjects};

const DAY_MS: f64 = 24.0 * 60.0 * 60.0 * 1000.0;
const DAYS_MAX: f64 = 36_500.0;
const PAUSE_MS: std::ops::RangeInclusive<Millis> = 500..=60 * 60 * 1000;
/// Conversations or values in one commit.
const STEP: usize = 200;

pub(crate) fn from_settings(get: &dyn Fn(&str) -> Option<String>) -> Result<Option<Millis>, String> {
    let read = |text: String| {
        let days = text.parse::<f64>().ok().filter(|days| *days > 0.0 && *days <= DAYS_MAX);
        days.map(|days| (days * DAY_MS) as Millis).ok_or_else(|| {
            "PRUSIK_RETENTION_DAYS must be a number of days above 0, such as 90. Unset it to keep everything".into()
        })
    };
    get("PRUSIK_RETENTION_DAYS").map(read).transpose()
}

pub(crate) async fn enforce(engine: Arc<Engine>) {
    let Some(period) = engine.options.retention_ms else { return };
    let pause = Duration::from_millis(period.clamp(*PAUSE_MS.start(), *PAUSE_MS.end()).unsigned_abs());
    loop {
        let cutoff = now() - period;
        let sweeping = async { sweep_conversations(&engine, cutoff).await.and(sweep_shelves(&engine, cutoff).await) };
        if let Err(error) = sweeping.await {
            tracing::warn!(error, "old conversations could not all be erased; the next round tries again");
        }
        tokio::time::sleep(pause).await;
    }
}

async fn sweep_conversations(engine: &Arc<Engine>, cutoff: Millis) -> Result<(), String> {
    let (mut before, mut erased, mut folders) = ((cutoff, String::new()), 0, BTreeSet::new());
    loop {
        let reading = engine.read(move |engine| {
            let owned = *engine.owned.borrow();
            let ours = |listed: &Listed| owned.contains(listed.conversation.partition());
            let listing = engine.log.listing(0, Some((before.0, &before.1)));
            listing.filter(|listed| listed.as_ref().map_or(true, ours)).take(STEP).collect::<Result<Vec<_>, _>>()
        });
        let old = reading.await?;
        let Some(last) = old.last() else { break };
        before = (last.marks.active_at, last.conversation.to_string());
        let (count, subjects) = engine.between_groups(move |committer| committer.expire(old)).await?;
        erased += count;
        folders.extend(subjects);
    }
    if erased > 0 {
        tracing::info!(conversations = erased, "erased what is past the retention period");
        // A subject may still be known through another channel.
        for name in engine.read(|engine| engine.log.begin().names(Table::Tokens, "")).await? {
            folders.remove(name.rsplit('/').next().unwrap_or_default());
        }
    }
    erase_work_folders(engine, &folders).await
}

impl Committer<'_> {
    /// A contact goes with their latest conversation. Gives the count, and the subjects of those contacts.
    fn expire(&mut self, listed: Vec<Listed>) -> Result<(usize, BTreeSet<String>), Error> {
        let (mut old, mut gone) = (Vec::new(), BTreeSet::new());
        for listed in listed {
            if !self.owns(listed.conversation.partition()) || !self.transaction.is_still(&listed)? {
                continue;
            }
            if self.transaction.contact(&listed.contact)?.is_some_and(|known| known.latest == listed.conversation) {
                gone.extend(subjects(&self.engine.log, &listed.contact, std::slice::from_ref(&listed))?);
                self.erase_contact(&listed.contact)?;
            }
            old.push(listed);
        }
        Ok((self.erase_conversations(&old)?, gone))
    }
}

/// The owner of the shared partition does this for all, since nothing changes these values any more.
async fn sweep_shelves(engine: &Arc<Engine>, cutoff: Millis) -> Result<(), String> {
    if !engine.owned.borrow().contains(SHARED_PARTITION) {
        return Ok(());
    }
    let reading = engine.read(move |Engine { log, .. }| {
        let mut old = Vec::new();
        for entry in readable::<StoredFlag>(log, Table::Flags, "") {
            let (name, stored) = entry?;
            old.extend((!log.holds(&stored.flag.conversation)?).then_some((Table::Flags, name)));
        }
        for entry in readable::<OutboundMessage>(log, Table::Outreach, "id/") {
            let (name, OutboundMessage { status, conversation, request, .. }) = entry?;
            let past = match conversation {
                Some(id) => !log.holds(&id)?,
                None => status != OutboundStatus::Scheduled && request.at.is_none_or(|at| at < cutoff),
            };
            old.extend(past.then_some((Table::Outreach, name)));
        }
        // Their names start with their time.
        let (parked, limit) = (log.begin().names(Table::Parked, "")?, format!("{cutoff:016}"));
        old.extend(parked.into_iter().filter(|name| *name < limit).map(|name| (Table::Parked, name)));
        Ok(old)
    });
    for step in reading.await?.chunks(STEP).map(<[_]>::to_vec).collect::<Vec<_>>() {
        let removing = engine.commit(move |committer| {
            step.iter().for_each(|(table, name)| committer.transaction.remove(*table, name));
            Ok(())
        });
        removing.await?;
    }
    Ok(())
}
