//! Which tasks are running. After a commit, they are compared with those that each conversation's state lists.

use std::collections::{BTreeMap, BTreeSet};

use prusik_conversation::transcript::Item;
use prusik_conversation::{Conversation, ConversationId, Millis, Task, TaskKey};

use crate::set::PartitionSet;

/// Whoever does the impure work. A task ends with a command: `Finish`, or a request from delivery.
pub trait Effects {
    fn start(&mut self, state: &Conversation, task: &Task<'_>);
    fn stop(&mut self, conversation: &ConversationId, task: TaskKey);
    /// A commit has changed it, and its visitor may now see these items.
    fn changed(&mut self, state: &Conversation, items: Vec<Item>);
    /// It is erased, or its partition is another's. Its tasks have been stopped.
    fn forget(&mut self, conversation: &ConversationId);
}

#[derive(Default)]
pub(crate) struct Work {
    /// Each conversation that has a task running, or that waits for a visitor to finish writing.
    running: BTreeMap<ConversationId, Vec<TaskKey>>,
    /// Those with a write or a send under way, whose outcome a stop would leave unknown. True for a write.
    in_flight: BTreeMap<ConversationId, bool>,
    /// Being handed over, or shut down. Their next owner starts what is not yet under way.
    pub paused: PartitionSet,
}

impl Work {
    pub fn follow(&mut self, state: &Conversation, now: Millis, effects: &mut dyn Effects) {
        let (id, tasks) = (&state.id, state.tasks(now));
        let (mut running, stopped): (Vec<_>, Vec<_>) = (self.running.remove(id).into_iter().flatten())
            .partition(|key| tasks.iter().any(|task| task.key() == *key));
        stopped.into_iter().for_each(|key| effects.stop(id, key));
        for task in &tasks {
            // A call is recorded as started, so it runs even in a pause.
            let may_start = !self.paused.contains(id.partition()) || matches!(task, Task::Call { .. });
            if may_start && !running.contains(&task.key()) {
                running.push(task.key());
                effects.start(state, task);
            }
        }
        if !running.is_empty() || state.answering().is_some() {
            self.running.insert(id.clone(), running);
        }
        if state.is_in_flight() {
            self.in_flight.insert(id.clone(), state.is_writing());
        } else {
            self.in_flight.remove(id);
        }
    }

    /// Says whether it started one.
    pub fn start_check(&mut self, state: &Conversation, now: Millis, effects: &mut dyn Effects) -> bool {
        let check = state.tasks(now).into_iter().find(|task| matches!(task, Task::Check { .. }));
        let Some((check, running)) = check.zip(self.running.get_mut(&state.id)) else { return false };
        let starts = !self.paused.contains(state.id.partition()) && !running.contains(&check.key());
        if starts {
            running.push(check.key());
            effects.start(state, &check);
        }
        starts
    }

    pub fn stop_checks(&mut self, effects: &mut dyn Effects) {
        for (id, running) in &mut self.running {
            running.extract_if(.., |key| matches!(key, TaskKey::Check(_))).for_each(|key| effects.stop(id, key));
        }
    }

    pub fn forget(&mut self, id: &ConversationId, effects: &mut dyn Effects) {
        self.running.remove(id).into_iter().flatten().for_each(|key| effects.stop(id, key));
        self.in_flight.remove(id);
        effects.forget(id);
    }

    pub fn busy(&self) -> usize {
        self.running.len()
    }

    /// Those for which something runs, or is awaited.
    pub fn conversations(&self) -> BTreeSet<ConversationId> {
        self.running.keys().chain(self.in_flight.keys()).cloned().collect()
    }

    pub fn in_flight(&self) -> PartitionSet {
        self.in_flight.keys().map(ConversationId::partition).collect()
    }

    pub fn writing(&self) -> PartitionSet {
        self.in_flight.iter().filter(|(_, is_write)| **is_write).map(|(id, _)| id.partition()).collect()
    }
}
