//! The instructions and briefs of recent requests to the model, which nearly all of the next ones repeat.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use prusik_conversation::prompt::{Brief, Prompt};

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

    pub fn name_if_stored(&self, brief: &Brief) -> Option<String> {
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

    pub fn note_stored(&self, brief: Brief, name: String) {
        // Another request may have stored it meanwhile.
        if self.name_if_stored(&brief).is_none() {
            note(&mut lock(&self.stored), (brief, name));
        }
    }
}
