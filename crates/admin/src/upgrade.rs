//! Format 1 had no list of the conversations that need a person, no opt-outs and no held writes. They are
//! filled in from the records, by whichever orchestrator owns each partition.

use prusik_committer::Committer;
use prusik_messages::Fault;
use prusik_partition::PartitionSet;
use prusik_partition::commands::{AddOptOut, Relist};
use prusik_store::{Edit, Error, Store, Table, Transaction};

/// Conversations in one commit.
const STEP: usize = 200;

/// Returns when the partitions that are owned now are done, and goes on with any that are taken up later.
pub async fn upgrade(committer: &Committer) {
    let (committer, mut owned) = (committer.clone(), committer.watch_owned());
    let mut done = *owned.borrow_and_update();
    upgrade_partitions(&committer, done).await;
    prusik_bus::vital::spawn("listing older conversations", async move {
        while owned.changed().await.is_ok() {
            let now = *owned.borrow_and_update();
            upgrade_partitions(&committer, now.without(std::mem::replace(&mut done, now))).await;
        }
    });
}

async fn upgrade_partitions(committer: &Committer, partitions: PartitionSet) {
    let upgrading = async {
        carry_opt_outs(committer, partitions).await?;
        let mut old = committer.read(|store| Ok(store.listed_by_format_1()?)).await?;
        old.retain(|listed| partitions.contains(listed.conversation.partition()));
        for step in old.chunks(STEP) {
            committer.execute_all(step.iter().cloned().map(Relist).collect()).await?;
        }
        Ok::<_, Fault>(())
    };
    if !partitions.is_empty()
        && let Err(error) = upgrading.await
    {
        tracing::warn!(%error, "older opt-outs and waiting conversations are not all read; the next start tries again");
    }
}

/// This reads every record, so each partition notes that it has been done.
async fn carry_opt_outs(committer: &Committer, partitions: PartitionSet) -> Result<(), Fault> {
    let read = move |store: &Store| {
        let mut due = PartitionSet::default();
        for partition in partitions.iter() {
            if store.begin().value::<bool>(Table::Engine, &NoteCarried(partition).name())?.is_none() {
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

impl NoteCarried {
    fn name(&self) -> String {
        format!("opt-outs-carried/{}", self.0)
    }
}

impl Edit for NoteCarried {
    type Reply = ();

    fn partition(&self) -> u8 {
        self.0
    }

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        transaction.insert(Table::Engine, &self.name(), &true)
    }
}
