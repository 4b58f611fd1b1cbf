//! Storing the instructions, tools and options of requests to the model, once for all the requests that share them.

use prusik_conversation::ConversationId;
use prusik_conversation::prompt::Brief;
use prusik_store::{Edit, Error, Table, Transaction};

use crate::shell::Shell;

/// Gives its name. If it cannot be stored, the turn goes on and replay says that the request is not exact.
pub(super) async fn keep(shell: &Shell, conversation: &ConversationId, brief: Brief) -> String {
    if let Some(name) = shell.briefs.name_if_stored(&brief) {
        return name;
    }
    let keeping = shell.committer.edit(KeepBrief { partition: conversation.partition(), brief: brief.clone() });
    let name = brief.name();
    if keeping.await.is_ok() {
        shell.briefs.note_stored(brief, name.clone());
    }
    name
}

struct KeepBrief {
    partition: u8,
    brief: Brief,
}

impl Edit for KeepBrief {
    type Reply = ();

    fn partition(&self) -> u8 {
        self.partition
    }

    fn apply(self, transaction: &mut Transaction<'_>) -> Result<(), Error> {
        match transaction.value::<Brief>(Table::Briefs, &self.brief.name())? {
            Some(_) => Ok(()),
            None => transaction.insert(Table::Briefs, &self.brief.name(), &self.brief),
        }
    }
}
