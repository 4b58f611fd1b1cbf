//! After a commit: starts the effects that a conversation now needs, stops those that it no longer does, and
//! tells whoever is watching.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use prusik_bus::now;
use prusik_conversation::transcript::Item;
use prusik_conversation::{ConversationId, Task, TaskKey};
use prusik_messages::{Update, Visitor};
use prusik_telemetry::metrics::METRICS;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use crate::conversations::Live;
use crate::effects;
use crate::engine::Engine;
use crate::partitions::Partitions;

const UPDATES_QUEUED_MAX: usize = 8192;

pub(crate) struct Runner {
    engine: Arc<Engine>,
    running: HashMap<ConversationId, Vec<(Key, Running)>>,
    in_flight: HashSet<ConversationId>,
    updates: mpsc::Sender<Update>,
    /// Being handed over: their next owner starts what is not yet under way.
    pub paused: Partitions,
}

#[derive(PartialEq)]
enum Key {
    Task(TaskKey),
    Typing(String),
}

struct Running(AbortHandle);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Runner {
    pub fn new(engine: Arc<Engine>) -> Self {
        let ((updates, mut queue), bus) = (mpsc::channel(UPDATES_QUEUED_MAX), engine.bus.clone());
        prusik_bus::vital::spawn("broadcasting", async move {
            while let Some(update) = queue.recv().await {
                bus.broadcast(update).await;
            }
        });
        Self { engine, running: HashMap::new(), in_flight: HashSet::new(), updates, paused: Partitions::default() }
    }

    pub fn act(&mut self, live: &Live, items: Vec<Item>) {
        let state = &live.state;
        let alias = state.address.user_id.clone().filter(|_| !state.capabilities.push);
        let visitor = alias.map(|alias| Visitor { channel: state.channel, alias });
        // A reader that misses one catches up from the log.
        let _ = self.updates.try_send(Update {
            conversation: state.id.clone(),
            visitor,
            bound: state.bound_to().is_some(),
            items,
            presence: state.presence(),
        });

        let mut earlier = self.running.remove(&state.id).unwrap_or_default();
        let mut running = Vec::new();
        let mut keep_or_start = |key: Key, start: &mut dyn FnMut() -> Option<AbortHandle>| match earlier
            .iter()
            .position(|(other, _)| *other == key)
        {
            Some(index) => running.push(earlier.swap_remove(index)),
            None => running.extend(start().map(|handle| (key, Running(handle)))),
        };
        let draining = self.engine.draining.load(Ordering::Relaxed) || self.paused.contains(state.id.partition());
        for task in state.tasks(now()) {
            // A call is recorded as started, so it runs even now.
            let may_start = !draining || matches!(task, Task::Call { .. });
            keep_or_start(Key::Task(task.key()), &mut || may_start.then(|| effects::start(&self.engine, live, &task)));
        }
        if let Some(message) = state.answering().filter(|_| state.capabilities.push) {
            keep_or_start(Key::Typing(message.into()), &mut || {
                Some(effects::show_typing(&self.engine, state, message))
            });
        }
        if !running.is_empty() {
            self.running.insert(state.id.clone(), running);
        }
        METRICS.busy.set(self.running.len() as i64);
        if state.is_in_flight() {
            self.in_flight.insert(state.id.clone());
        } else {
            self.in_flight.remove(&state.id);
        }
    }

    pub fn busy(&self) -> usize {
        self.running.len()
    }

    /// Those for which something runs, or is awaited.
    pub fn conversations(&self) -> BTreeSet<ConversationId> {
        self.running.keys().chain(&self.in_flight).cloned().collect()
    }

    pub fn in_flight(&self, partitions: Partitions) -> bool {
        self.in_flight.iter().any(|id| partitions.contains(id.partition()))
    }

    pub fn keep_only(&mut self, kept: impl Fn(&ConversationId) -> bool) {
        self.running.retain(|id, _| kept(id));
        self.in_flight.retain(kept);
    }
}
