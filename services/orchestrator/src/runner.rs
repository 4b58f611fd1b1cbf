//! Runs the effects that the partitions ask for as tokio tasks, and tells whoever is watching of each change.

use std::collections::HashMap;
use std::sync::Arc;

use prusik_conversation::transcript::Item;
use prusik_conversation::{Conversation, ConversationId, Task, TaskKey};
use prusik_messages::{Update, Visitor};
use prusik_partition::{Decision, Effects};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use crate::effects;
use crate::observe::Observer;
use crate::shell::Shell;

const UPDATES_QUEUED_MAX: usize = 8192;

pub(crate) struct Runner {
    shell: Arc<Shell>,
    tasks: HashMap<(ConversationId, TaskKey), Running>,
    /// With the visitor's message that it is shown for.
    typing: HashMap<ConversationId, (String, Running)>,
    observer: Observer,
    updates: mpsc::Sender<Update>,
}

struct Running(AbortHandle);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Runner {
    pub fn new(shell: Arc<Shell>) -> Self {
        let ((updates, mut queue), bus) = (mpsc::channel(UPDATES_QUEUED_MAX), shell.bus.clone());
        prusik_bus::vital::spawn("broadcasting", async move {
            while let Some(update) = queue.recv().await {
                bus.broadcast(update).await;
            }
        });
        Self { shell, tasks: HashMap::new(), typing: HashMap::new(), observer: Observer::default(), updates }
    }
}

impl Effects for Runner {
    fn start(&mut self, state: &Conversation, task: &Task<'_>) {
        let running = effects::start(&self.shell, state, task, self.observer.span(&state.id));
        self.tasks.insert((state.id.clone(), task.key()), Running(running));
    }

    fn stop(&mut self, conversation: &ConversationId, task: TaskKey) {
        self.tasks.remove(&(conversation.clone(), task));
    }

    fn changed(&mut self, state: &Conversation, items: Vec<Item>) {
        let (conversation, is_pushed) = (state.id.clone(), state.capabilities.push);
        let alias = state.address.user_id.clone().filter(|_| !is_pushed);
        let visitor = alias.map(|alias| Visitor { channel: state.channel, alias });
        let (bound, presence) = (state.bound_to().is_some(), state.presence());
        // A reader that misses one catches up from the log.
        let _ = self.updates.try_send(Update { conversation, visitor, bound, items, presence });

        match state.answering().filter(|_| is_pushed) {
            Some(message) if self.typing.get(&state.id).is_some_and(|(shown_for, _)| shown_for == message) => {}
            Some(message) => {
                let showing = Running(effects::show_typing(&self.shell, state, message));
                self.typing.insert(state.id.clone(), (message.into(), showing));
            }
            None => drop(self.typing.remove(&state.id)),
        }
    }

    fn forget(&mut self, conversation: &ConversationId) {
        self.typing.remove(conversation);
        self.observer.forget(conversation);
    }
}

impl prusik_committer::Runner for Runner {
    fn observe(&mut self, decision: &Decision<'_>) -> Option<String> {
        self.observer.observe(decision)
    }
}

/// For a stopped store, where nothing is decided.
pub(crate) struct Idle;

impl Effects for Idle {
    fn start(&mut self, _: &Conversation, _: &Task<'_>) {}
    fn stop(&mut self, _: &ConversationId, _: TaskKey) {}
    fn changed(&mut self, _: &Conversation, _: Vec<Item>) {}
    fn forget(&mut self, _: &ConversationId) {}
}

impl prusik_committer::Runner for Idle {
    fn observe(&mut self, _: &Decision<'_>) -> Option<String> {
        None
    }
}
