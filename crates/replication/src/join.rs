//! Start-up over NATS: begins the journal from this store, or brings this store up to the journal.

use std::sync::Arc;

use futures::StreamExt;
use prusik_bus::{Journal, patiently};
use prusik_conversation::SHARED_PARTITION;
use prusik_messages::Fault;
use prusik_store::{Change, Error, FORMAT, Membership, Store};
use tokio::sync::{mpsc, watch};

use crate::entries::{BATCH_MAX, Entry, append, append_changes, apply, open_entry};
use crate::replica::Replica;

const SEED_ENTRY_BYTES_MAX: usize = 512 * 1024;
const FOLLOW_FAILURES_MAX: u32 = 5;
const SHARED: usize = SHARED_PARTITION as usize;

pub async fn join(journal: Journal, store: &Arc<Store>) -> Result<Replica, Fault> {
    let fresh = |journal: String| Membership { journal, applied: vec![0; SHARED + 1], ..Membership::default() };
    let known = store.membership()?;
    let mut membership = loop {
        let Some(first) = journal.first().await? else {
            // Noted before the append, so that a crash just after it does not leave a journal that nobody seeds.
            let begun = Membership {
                seeding: true,
                ..fresh(format!("{:032x}", u128::from_ne_bytes(prusik_identity::random())))
            };
            store.apply(vec![begun.change()?])?;
            let entry = Entry::Begun { journal: begun.journal.clone(), format: FORMAT };
            match append(&journal, store, SHARED_PARTITION, 0, &entry).await? {
                Some(_) => break begun,
                None => continue,
            }
        };
        let wrong_key = |_| {
            Fault::failed("PRUSIK_MASTER_KEY does not open the journal in NATS. Use the key of the other orchestrators")
        };
        break match (open_entry(store, &first).map_err(wrong_key)?, known) {
            (Entry::Begun { format, .. }, _) if format > FORMAT => return Err(Error::Newer(format).into()),
            // A repair may not have found which journal the store follows.
            (Entry::Begun { journal, .. }, Some(known))
                if known.refill && [&journal, ""].contains(&&*known.journal) =>
            {
                tracing::info!("filling the repaired data folder again from the journal");
                store.clear()?;
                fresh(journal)
            }
            (Entry::Begun { journal, .. }, Some(known)) if known.journal == journal => known,
            (Entry::Begun { journal, .. }, _) if store.is_blank() => fresh(journal),
            _ => {
                return Err(Fault::failed(
                    "NATS holds another journal for this workspace than the data folder belongs to. Start with an \
                    empty --data folder to follow that journal, or with an empty NATS to move this folder into it",
                ));
            }
        };
    };
    journal.apply_replicas().await?;
    let last = patiently(|| journal.last_seq()).await?;
    if membership.applied.iter().any(|applied| *applied > last) {
        return Err(Fault::failed(
            "this data folder is ahead of the journal, so NATS has lost messages. Stop every orchestrator, delete \
            the journal stream, and start the one that is furthest ahead first",
        ));
    }
    catch_up(&journal, store, &mut membership, last).await?;
    if !membership.seeded {
        seed(&journal, store, &mut membership).await?;
    }
    Ok(Replica { journal, store: store.clone(), membership: watch::Sender::new(membership), behind: false.into() })
}

async fn catch_up(journal: &Journal, store: &Store, membership: &mut Membership, last: u64) -> Result<(), Fault> {
    let behind = |membership: &Membership| membership.read < last || !(membership.seeded || membership.seeding);
    if last > membership.read + BATCH_MAX as u64 {
        tracing::info!(entries = last - membership.read, "catching up with the journal");
    }
    let mut failures = 0;
    while behind(membership) {
        let read = membership.read;
        let mut batches = patiently(|| journal.follow(read)).await?.ready_chunks(BATCH_MAX);
        while behind(membership) {
            let ended = || Fault::failed("the journal ended. Check NATS, and start again");
            match batches.next().await.ok_or_else(ended)?.into_iter().collect() {
                Ok(entries) => {
                    apply(journal, store, membership, entries)?;
                    failures = 0;
                }
                Err(error) if failures == FOLLOW_FAILURES_MAX => return Err(error.into()),
                // A stream that is new, or whose replicas have changed, may get another leader meanwhile.
                Err(_) => {
                    failures += 1;
                    break;
                }
            }
        }
    }
    Ok(())
}

/// Puts the whole store into the journal. Doing it again after a crash writes the same values.
async fn seed(journal: &Journal, store: &Arc<Store>, membership: &mut Membership) -> Result<(), Fault> {
    let ((sender, mut changes), source) = (mpsc::channel::<Change>(64), store.clone());
    let dumping = tokio::task::spawn_blocking(move || {
        source.dump(|change| {
            sender.blocking_send(change).map_err(|_| Error::Disk(std::io::ErrorKind::Interrupted.into()))
        })
    });
    let contested = || Fault::failed("another orchestrator is filling the journal. Start this one again");
    let (mut batch, mut bytes) = (Vec::new(), 0);
    loop {
        let next = changes.recv().await;
        if next.is_none() || bytes > SEED_ENTRY_BYTES_MAX {
            let appended = append_changes(journal, store, SHARED_PARTITION, membership.applied[SHARED], &batch).await?;
            (membership.applied[SHARED], batch, bytes) = (appended.ok_or_else(contested)?, Vec::new(), 0);
        }
        let Some(change) = next else { break };
        bytes += change.bytes();
        batch.push(change);
    }
    dumping.await.map_err(Fault::failed)??;
    let seq = append(journal, store, SHARED_PARTITION, membership.applied[SHARED], &Entry::Seeded)
        .await?
        .ok_or_else(contested)?;
    (membership.applied[SHARED], membership.read, membership.seeded, membership.seeding) = (seq, seq, true, false);
    Ok(store.apply(vec![membership.change()?])?)
}
