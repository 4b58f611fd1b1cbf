//! One command's view of the partitions. It takes effect whole or not at all.

use std::collections::BTreeSet;

use prusik_conversation::transcript::Item;
use prusik_conversation::{Conversation, ConversationId, Millis, SHARED_PARTITION};
use prusik_messages::Fault;

use crate::alerts::Repeats;
use crate::cache::{Cache, Live};
use crate::host::{Config, Host};
use crate::set::PartitionSet;
use crate::storage::{Storage, Write};

/// A named change. Only this crate can write one, since a [`Step`] has no public methods.
pub trait Command: Clone + Send + 'static {
    type Reply: Send + 'static;

    fn run(self, step: &mut Step<'_>) -> Result<Self::Reply, Fault>;
}

/// What is kept between commands. All of it can be read again from storage.
#[derive(Default)]
pub(crate) struct Memory {
    pub owned: PartitionSet,
    /// Their last commit is still on its way, so storage is behind memory.
    pub waiting: PartitionSet,
    pub cache: Cache,
    /// One that is out of date is harmless: its conversation is woken, and decides nothing.
    pub timers: BTreeSet<(Millis, ConversationId)>,
    /// When the schedule is read next.
    pub schedule_at: Millis,
    pub repeats: Repeats,
}

/// A conversation whose effects must be looked at after the commit.
pub(crate) struct Touch {
    pub conversation: ConversationId,
    /// What its visitor may now see.
    pub items: Vec<Item>,
    pub ended_timer: Option<Millis>,
    pub alerted: bool,
}

pub struct Step<'a> {
    pub(crate) config: &'a Config,
    pub(crate) memory: &'a mut Memory,
    pub(crate) storage: &'a mut dyn Storage,
    pub(crate) host: &'a mut dyn Host,
    pub(crate) now: Millis,
    /// How many conversations wait on something.
    pub(crate) busy: usize,
    /// The partition that writes go to.
    pub(crate) partition: u8,
    pub(crate) entered: PartitionSet,
    pub(crate) touches: Vec<Touch>,
    /// Those whose state in memory may be ahead of storage.
    pub(crate) changing: Vec<ConversationId>,
}

impl<'a> Step<'a> {
    pub(crate) fn new(
        config: &'a Config,
        memory: &'a mut Memory,
        (storage, host): (&'a mut dyn Storage, &'a mut dyn Host),
        busy: usize,
    ) -> Self {
        let (now, entered, touches, changing) = (host.now(), PartitionSet::default(), Vec::new(), Vec::new());
        Self { config, memory, storage, host, now, busy, partition: SHARED_PARTITION, entered, touches, changing }
    }

    /// If `work` fails, nothing of it is left in storage or in memory.
    pub(crate) fn atomically<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        let (savepoint, touches, changing) = (self.storage.savepoint(), self.touches.len(), self.changing.len());
        work(self).inspect_err(|_| {
            self.storage.roll_back_to(savepoint);
            self.touches.truncate(touches);
            let changed: BTreeSet<_> = self.changing.drain(changing..).collect();
            for id in changed {
                self.memory.cache.pop(&id);
                // An earlier command of the group may need it for its effects. A fault here is met again at its next use.
                let _ = self.load(&id);
            }
        })
    }

    /// What is written from here on belongs to this partition.
    pub(crate) fn enter(&mut self, partition: u8) -> Result<(), Fault> {
        if !self.memory.owned.contains(partition) {
            return Err(Fault::Elsewhere(partition));
        }
        if self.memory.waiting.contains(partition) {
            return Err(Fault::Waiting(partition));
        }
        self.partition = partition;
        self.entered.insert(partition);
        Ok(())
    }

    pub(crate) fn write(&mut self, write: Write<'_>) -> Result<(), Fault> {
        self.storage.write(self.partition, write)
    }

    /// Also enters its partition.
    pub(crate) fn load(&mut self, id: &ConversationId) -> Result<Option<&Conversation>, Fault> {
        self.enter(id.partition())?;
        if !self.memory.cache.contains(id)
            && let Some(records) = self.storage.records(id)?
        {
            let state = Conversation::fold(&records).ok_or_else(|| Fault::Damaged(format!("conversation {id}")))?;
            self.memory
                .cache
                .put(id.clone(), Live { listed: Some(state.marks()), unfinished: None, timer: None, state });
        }
        Ok(self.memory.cache.get_mut(id).map(|live| &live.state))
    }

    pub(crate) fn touch(&mut self, conversation: ConversationId) {
        self.touches.push(Touch { conversation, items: Vec::new(), ended_timer: None, alerted: false });
    }

    pub(crate) fn refuse_if_full(&self) -> Result<(), Fault> {
        if self.busy < self.config.busy_max { Ok(()) } else { Err(Fault::Overloaded) }
    }
}
