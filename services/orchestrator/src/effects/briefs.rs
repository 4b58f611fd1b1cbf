//! Storing the instructions, tools and options of requests to the model, once for all the requests that share them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use prusik_conversation::ConversationId;
use prusik_conversation::prompt::{Brief, Prompt};
use prusik_store::{Edit, Error, Table, Transaction};

use crate::shell::Shell;

/// There is one for each version, channel and account that is in use.
const RECENT_MAX: usize = 256;

#[derive(Default)]
pub(crate) struct Briefs {
    instructions: Mutex<VecDeque<Arc<str>>>,
    /// With their names.
    stored: Mutex<VecDeque<(Brief, String)>>,
}

fn lock<T>(recent: &Mutex<T>) -> MutexGuard<'_, T> {
    recent.lock().unwrap_or_else(PoisonError::into_inner)
}

fn note<T>(recent: &mut VecDeque<T>, new: T) {
    recent.push_front(new);
    recent.truncate(RECENT_MAX);
}

impl Briefs {
    /// So that the requests which wait on the model hold one copy of their instructions between them.
    pub fn share(&self, mut prompt: Prompt) -> Prompt {
        let mut recent = lock(&self.instructions);
        match recent.iter().find(|known| **known == prompt.system) {
            Some(known) => prompt.system = known.clone(),
            None => note(&mut recent, prompt.system.clone()),
        }
        prompt
    }

    fn name_if_stored(&self, brief: &Brief) -> Option<String> {
        // Schemas are told apart by address, since equal ones may list their properties in another order.
        let is_same = |known: &Brief| {
            known == brief
                && known
                    .tools
                    .iter()
                    .zip(&brief.tools)
                    .all(|(one, other)| Arc::ptr_eq(&one.parameters, &other.parameters))
        };
        lock(&self.stored).iter().find(|(known, _)| is_same(known)).map(|(_, name)| name.clone())
    }
}

/// Gives its name. If it cannot be stored, the turn goes on and replay says that the request is not exact.
pub(super) async fn keep(shell: &Shell, conversation: &ConversationId, brief: Brief) -> String {
    if let Some(name) = shell.briefs.name_if_stored(&brief) {
        return name;
    }
    let keeping = shell.committer.edit(KeepBrief { partition: conversation.partition(), brief: brief.clone() });
    let name = brief.name();
    // Another request may have stored it meanwhile.
    if keeping.await.is_ok() && shell.briefs.name_if_stored(&brief).is_none() {
        note(&mut lock(&shell.briefs.stored), (brief, name.clone()));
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
