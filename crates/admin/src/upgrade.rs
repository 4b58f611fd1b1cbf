//! Format 1 had no list of the conversations that need a person, no opt-outs and no held writes. They are
//! filled in from the records, by whichever orchestrator owns each partition.

use std::time::Duration;

use prusik_committer::Committer;
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_partition::commands::{AddOptOut, Relist};
use prusik_store::{Edit, Error, Store, Transaction};

/// Conversations in one commit.
const STEP: usize = 200;
const RETRY_PAUSE: Duration = Duration::from_secs(30);

/// Returns when the partitions that are owned now are done, and goes on with any that are taken up later.
pub async fn upgrade(committer: &Committer) {
    let (committer, mut owned) = (committer.clone(), committer.watch_owned());
    let mut done = upgrade_partitions(&committer, committer.owned()).await;
    prusik_bus::vital::spawn("listing older conversations", async move {
        loop {
            let now = *owned.borrow_and_update();
            done = done.within(now);
            if done == now {
                let Ok(()) = owned.changed().await else { return };
                continue;
            }
            done = done.and(upgrade_partitions(&committer, now.without(done)).await);
            if done != now {
                let _ = tokio::time::timeout(RETRY_PAUSE, owned.changed()).await;
            }
        }
    });
}

/// Gives those that are done. A partition that is handed over meanwhile fails them all.
async fn upgrade_partitions(committer: &Committer, partitions: PartitionSet) -> PartitionSet {
    let upgrading = async {
        carry_opt_outs(committer, partitions).await?;
        let mut old = committer.read(|store| Ok(store.listed_by_format_1()?)).await?;
        old.retain(|listed| partitions.contains(listed.conversation.partition()));
        for step in old.chunks(STEP) {
            committer.execute_all(step.iter().cloned().map(Relist).collect()).await?;
        }
        Ok::<_, Fault>(())
    };
    if partitions.is_empty() {
        return partitions;
    }
    match upgrading.await {
        Ok(()) => return partitions,
        Err(Fault::Elsewhere(_)) => {}
        Err(error) => tracing::warn!(%error, "older opt-outs and waiting conversations are not all read yet"),
    }
    PartitionSet::default()
}

/// This reads every record, so each partition notes that it has been done.
async fn carry_opt_outs(committer: &Committer, partitions: PartitionSet) -> Result<(), Fault> {
    let read = move |store: &Store| {
        let mut due = PartitionSet::default();
        for partition in partitions.iter() {
            if !store.begin().has_carried_opt_outs(partition)? {
                due.insert(partition);
            }
        }
        let found = if due.is_empty() { Vec::new() } else { store.opt_outs_on_record(|one| due.contains(one))? };
        Ok((due, found))
    };
    let (due, found) = committer.read(read).await?;
    committer.execute_all(found.into_iter().map(|(contact, consent)| AddOptOut { contact, consent }).collect()).await?;
    futures::future::try_join_all(due.iter().map(|partition| committer.edit(NoteCarried(partition)))).await.map(drop)
}

struct NoteCarried(u8);

impl Edit for NoteCarried {
    type Reply = ();

    fn partition(&self) -> u8 {
        self.0
    }

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        transaction.note_carried_opt_outs(self.0)
    }
}
