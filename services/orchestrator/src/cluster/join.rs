//! Start-up over NATS: begins the journal from this store, or brings this store up to the journal.

use std::sync::Arc;

use futures::StreamExt;
use prusik_bus::Journal;
use prusik_conversation::SHARED_PARTITION;
use prusik_store::{Change, Error, FORMAT, Membership, Store};
use tokio::sync::{mpsc, watch};

use super::replica::{BATCH_MAX, append, append_changes, apply, open_entry};
use super::{Cluster, Entry};
use crate::engine::{random, signer};

const SEED_ENTRY_BYTES_MAX: usize = 512 * 1024;
const SHARED: usize = SHARED_PARTITION as usize;

fn text(error: impl ToString) -> String {
    error.to_string()
}

pub(crate) async fn join(journal: Journal, log: &Arc<Store>) -> Result<Cluster, String> {
    let fresh = |journal: String| Membership { journal, applied: vec![0; SHARED + 1], ..Membership::default() };
    let known = log.membership().map_err(text)?;
    let mut membership = loop {
        let Some(first) = journal.first().await.map_err(text)? else {
            // Noted before the append, so that a crash just after it does not leave a journal that nobody seeds.
            let begun = Membership { seeding: true, ..fresh(format!("{:032x}", random())) };
            log.apply(vec![begun.change().map_err(text)?]).map_err(text)?;
            let entry = Entry::Begun { journal: begun.journal.clone(), format: FORMAT };
            match append(&journal, log, SHARED_PARTITION, 0, &entry).await? {
                Some(_) => break begun,
                None => continue,
            }
        };
        let wrong_key =
            |_| "PRUSIK_MASTER_KEY does not open the journal in NATS. Use the key of the other orchestrators";
        break match (open_entry(log, &first).map_err(wrong_key)?, known) {
            (Entry::Begun { format, .. }, _) if format > FORMAT => return Err(text(Error::Newer(format))),
            // A repair may not have found which journal the store follows.
            (Entry::Begun { journal, .. }, Some(known))
                if known.refill && [&journal, ""].contains(&&*known.journal) =>
            {
                tracing::info!("filling the repaired data folder again from the journal");
                log.clear().map_err(text)?;
                fresh(journal)
            }
            (Entry::Begun { journal, .. }, Some(known)) if known.journal == journal => known,
            (Entry::Begun { journal, .. }, _) if log.is_blank() => fresh(journal),
            _ => {
                return Err(
                    "NATS holds another journal for this workspace than the data folder belongs to. Start with an \
                    empty --data folder to follow that journal, or with an empty NATS to move this folder into it"
                        .into(),
                );
            }
        };
    };
    let last = journal.last_seq().await.map_err(text)?;
    if membership.applied.iter().any(|applied| *applied > last) {
        return Err(
            "this data folder is ahead of the journal, so NATS has lost messages. Stop every orchestrator, delete \
            the journal stream, and start the one that is furthest ahead first"
                .into(),
        );
    }
    catch_up(&journal, log, &mut membership, last).await?;
    if !membership.seeded {
        seed(&journal, log, &mut membership).await?;
    }
    Ok(Cluster { journal, membership: watch::Sender::new(membership), behind: false.into() })
}

async fn catch_up(journal: &Journal, log: &Store, membership: &mut Membership, last: u64) -> Result<(), String> {
    let behind = |membership: &Membership| membership.read < last || !(membership.seeded || membership.seeding);
    if last > membership.read + BATCH_MAX as u64 {
        tracing::info!(entries = last - membership.read, "catching up with the journal");
    }
    let mut batches = journal.follow(membership.read).await.map_err(text)?.ready_chunks(BATCH_MAX);
    while behind(membership) {
        let batch = batches.next().await.ok_or("the journal ended. Check NATS, and start again")?;
        apply(journal, log, membership, batch.into_iter().collect::<Result<_, _>>().map_err(text)?).map_err(text)?;
    }
    Ok(())
}

/// Puts the whole store into the journal. Doing it again after a crash writes the same values.
async fn seed(journal: &Journal, log: &Arc<Store>, membership: &mut Membership) -> Result<(), String> {
    signer(log)?;
    let ((sender, mut changes), source) = (mpsc::channel::<Change>(64), log.clone());
    let dumping = tokio::task::spawn_blocking(move || {
        source.dump(|change| {
            sender.blocking_send(change).map_err(|_| Error::Disk(std::io::ErrorKind::Interrupted.into()))
        })
    });
    let contested = "another orchestrator is filling the journal. Start this one again";
    let (mut batch, mut bytes) = (Vec::new(), 0);
    loop {
        let next = changes.recv().await;
        if next.is_none() || bytes > SEED_ENTRY_BYTES_MAX {
            let appended = append_changes(journal, log, SHARED_PARTITION, membership.applied[SHARED], &batch).await?;
            (membership.applied[SHARED], batch, bytes) = (appended.ok_or(contested)?, Vec::new(), 0);
        }
        let Some(change) = next else { break };
        bytes += change.bytes();
        batch.push(change);
    }
    dumping.await.map_err(text)?.map_err(text)?;
    let seq =
        append(journal, log, SHARED_PARTITION, membership.applied[SHARED], &Entry::Seeded).await?.ok_or(contested)?;
    (membership.applied[SHARED], membership.read, membership.seeded, membership.seeding) = (seq, seq, true, false);
    log.apply(vec![membership.change().map_err(text)?]).map_err(text)
}
