//! Storing the instructions, tools and options of requests to the model, once for all the requests that share them.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use prusik_conversation::ConversationId;
use prusik_conversation::prompt::Brief;
use prusik_store::Table;

use crate::engine::Engine;

/// The names of those that are known to be stored. There are a few for each workspace version.
#[derive(Default)]
pub(crate) struct Briefs(Mutex<HashSet<String>>);

impl Briefs {
    fn stored(&self) -> MutexGuard<'_, HashSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Gives its name. If it cannot be stored, the turn goes on and replay says that the request is not exact.
pub(crate) async fn keep(engine: &Engine, conversation: &ConversationId, brief: Brief) -> String {
    let (name, partition) = (brief.name(), conversation.partition());
    if engine.briefs.stored().contains(&name) {
        return name;
    }
    let place = name.clone();
    let storing = engine.commit_for_contact(move |committer| {
        committer.enter(partition)?;
        match committer.transaction.value::<Brief>(Table::Briefs, &place)? {
            Some(_) => Ok(()),
            None => committer.transaction.insert(Table::Briefs, &place, &brief),
        }
    });
    if storing.await.is_ok() {
        engine.briefs.stored().insert(name.clone());
    }
    name
}
