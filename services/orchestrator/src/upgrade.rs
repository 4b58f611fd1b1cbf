//! Format 1 had no list of the conversations that need a person, no opt-outs and no held writes. They are
//! filled in from the records, by whichever orchestrator owns each partition.

use std::sync::Arc;

use prusik_store::{Error, Listed, Table};

use crate::committer::Committer;
use crate::engine::Engine;
use crate::partitions::Partitions;

/// Conversations in one commit.
const STEP: usize = 200;

/// Returns when the partitions that are owned now are done, and goes on with any that are taken up later.
pub(crate) async fn relist(engine: &Arc<Engine>) {
    let (engine, mut owned) = (engine.clone(), engine.owned.subscribe());
    let mut done = *owned.borrow_and_update();
    relist_partitions(&engine, done).await;
    prusik_bus::vital::spawn("listing older conversations", async move {
        while owned.changed().await.is_ok() {
            let now = *owned.borrow_and_update();
            relist_partitions(&engine, now.without(std::mem::replace(&mut done, now))).await;
        }
    });
}

async fn relist_partitions(engine: &Arc<Engine>, partitions: Partitions) {
    let relisting = async {
        carry_opt_outs(engine, partitions).await?;
        let mut old = engine.read(|engine| engine.log.listed_by_format_1()).await?;
        old.retain(|listed| partitions.contains(listed.conversation.partition()));
        for step in old.chunks(STEP).map(<[_]>::to_vec) {
            engine.between_groups(move |committer| step.iter().try_for_each(|old| committer.relist(old))).await?;
        }
        Ok::<_, String>(())
    };
    if !partitions.is_empty()
        && let Err(error) = relisting.await
    {
        tracing::warn!(error, "older opt-outs and waiting conversations are not all read; the next start tries again");
    }
}

/// This reads every record, so each partition notes that it has been done.
async fn carry_opt_outs(engine: &Arc<Engine>, partitions: Partitions) -> Result<(), String> {
    let note = |partition: u8| format!("opt-outs-carried/{partition}");
    let read = move |engine: &Engine| {
        let mut due = Partitions::default();
        for partition in partitions.iter() {
            if engine.log.begin().value::<bool>(Table::Engine, &note(partition))?.is_none() {
                due.insert(partition);
            }
        }
        let found = if due.is_empty() { Vec::new() } else { engine.log.opt_outs_on_record(|one| due.contains(one))? };
        Ok((due, found))
    };
    let (due, found) = engine.read(read).await?;
    if due.is_empty() {
        return Ok(());
    }
    let carry = move |committer: &mut Committer<'_>| {
        for (contact, consent) in &found {
            committer.enter(prusik_conversation::partition_of(contact))?;
            committer.add_opt_out(contact, *consent)?;
        }
        due.iter().try_for_each(|partition| {
            committer.enter(partition)?;
            committer.transaction.insert(Table::Engine, &note(partition), &true)
        })
    };
    engine.between_groups(carry).await
}

impl Committer<'_> {
    fn relist(&mut self, old: &Listed) -> Result<(), Error> {
        let marks = match self.load(&old.conversation) {
            Ok(Some(live)) => live.state.marks(),
            Ok(None) | Err(Error::Damaged(_) | Error::NewerRecord(_) | Error::Elsewhere(_)) => return Ok(()),
            Err(error) => return Err(error),
        };
        self.transaction.relist(&Listed { marks, ..old.clone() }, Some(old.marks))?;
        self.update_standing(&old.conversation, &self.standing(&old.contact)?, &[])
    }
}
