//! The partitions that one orchestrator owns, from command to commit.

use std::collections::{BTreeMap, VecDeque};

use prusik_conversation::transcript::Item;
use prusik_conversation::{ConversationId, Millis};
use prusik_messages::Fault;

use crate::commands::Wake;
use crate::host::{Config, Host};
use crate::set::PartitionSet;
use crate::step::{Command, Memory, Step, Touch};
use crate::storage::Storage;
use crate::work::{Effects, Work};

/// Of timers, and of scheduled messages, in one group.
const DUE_AT_ONCE_MAX: usize = 256;

/// Run any number of commands against one transaction, commit it, and then call [`Self::committed`] or
/// [`Self::rolled_back`].
pub struct Partitions {
    config: Config,
    memory: Memory,
    work: Work,
    /// The ids of scheduled messages whose time has come.
    due: VecDeque<String>,
    /// The conversations that this group has changed, with what their visitors may now see.
    touched: BTreeMap<ConversationId, Vec<Item>>,
    alerted: bool,
    /// Taken up, with the recovery of their conversations not yet committed.
    unrecovered: PartitionSet,
}

impl Partitions {
    /// It owns none at first.
    pub fn new(config: Config) -> Self {
        let (memory, work, due, touched, alerted, unrecovered) = Default::default();
        Self { config, memory, work, due, touched, alerted, unrecovered }
    }

    /// Also gives the partitions that the reply rests on. A command that fails leaves nothing of itself.
    pub fn execute<C: Command>(
        &mut self,
        storage: &mut dyn Storage,
        host: &mut dyn Host,
        command: C,
    ) -> Result<(C::Reply, PartitionSet), Fault> {
        let mut step = Step::new(&self.config, &mut self.memory, (storage, host), self.work.busy());
        let reply = step.atomically(|step| command.run(step))?;
        let (entered, touches) = (step.entered, step.touches);
        for Touch { conversation, items, ended_timer, alerted } in touches {
            let timer = self.memory.cache.peek(&conversation).and_then(|live| live.timer);
            if let Some(ended) = ended_timer.filter(|ended| Some(*ended) != timer) {
                self.memory.timers.remove(&(ended, conversation.clone()));
            }
            self.alerted |= alerted;
            self.touched.entry(conversation).or_default().extend(items);
        }
        Ok((reply, entered))
    }

    /// Has delivery check a draft before it is committed, so that the draft, its verdict and its claim can share a
    /// commit. A check changes nothing outside. Says whether one was started.
    pub fn check_early(&mut self, id: &ConversationId, now: Millis, effects: &mut dyn Effects) -> bool {
        self.memory.cache.peek(id).is_some_and(|live| self.work.start_check(&live.state, now, effects))
    }

    /// Names the partitions whose last commit is still on its way. They take no command until a later call leaves them
    /// out.
    pub fn wait_for(&mut self, waiting: PartitionSet) {
        if !std::mem::replace(&mut self.memory.waiting, waiting).without(waiting).is_empty() {
            self.reread_schedule();
        }
    }

    /// The group is durable, apart from what the waiting partitions wrote, whose effects start with a later call. Says
    /// whether there may be event webhooks to send.
    pub fn committed(&mut self, now: Millis, effects: &mut dyn Effects) -> bool {
        let waiting = self.memory.waiting;
        let mut ahead = Vec::new();
        for (id, items) in std::mem::take(&mut self.touched) {
            if waiting.contains(id.partition()) {
                ahead.extend(self.memory.cache.pop(&id).map(|live| (id.clone(), live)));
                self.touched.insert(id, items);
                continue;
            }
            self.memory.cache.weigh(&id);
            match self.memory.cache.peek(&id) {
                Some(live) => {
                    effects.changed(&live.state, items);
                    self.work.follow(&live.state, now, effects);
                }
                None => self.work.forget(&id, effects),
            }
        }
        // Without those, which storage could not give back.
        self.memory.cache.trim();
        ahead.into_iter().for_each(|(id, live)| self.memory.cache.put(id, *live));
        self.unrecovered = self.unrecovered.within(waiting);
        let still_owed = self.alerted && !waiting.is_empty();
        std::mem::replace(&mut self.alerted, still_owed)
    }

    pub fn waiting(&self) -> PartitionSet {
        self.memory.waiting
    }

    /// The group is lost, or may be. Forgets all that may be ahead of storage, until [`Self::resume`].
    pub fn rolled_back(&mut self, effects: &mut dyn Effects) {
        let Memory { owned, repeats, .. } = std::mem::take(&mut self.memory);
        self.memory = Memory { owned, repeats, ..Memory::default() };
        self.touched.clear();
        self.due.clear();
        self.work.stop_checks(effects);
    }

    /// Gives the commands that bring the running tasks in line with storage again. Run them before any other.
    pub fn resume(&mut self, storage: &dyn Storage) -> Result<Vec<Wake>, Fault> {
        let mut wakes = self.read_unfinished(storage, self.memory.owned)?;
        wakes.extend(self.work.conversations().into_iter().map(Wake::Resumed));
        Ok(wakes)
    }

    pub fn owned(&self) -> PartitionSet {
        self.memory.owned
    }

    /// Enough for commands that call for no effect, as on a stopped store.
    pub fn own(&mut self, partitions: PartitionSet) {
        self.memory.owned = self.memory.owned.and(partitions);
    }

    /// Gives the commands that recover their conversations. Run them before any other, or a write that a crash cut off
    /// would be started again.
    pub fn take_up(&mut self, storage: &dyn Storage, partitions: PartitionSet) -> Result<Vec<Wake>, Fault> {
        self.own(partitions);
        self.unrecovered = self.unrecovered.and(partitions);
        self.read_unfinished(storage, partitions)
    }

    fn read_unfinished(&mut self, storage: &dyn Storage, partitions: PartitionSet) -> Result<Vec<Wake>, Fault> {
        let mut wakes = Vec::new();
        for (id, unfinished) in storage.unfinished()?.into_iter().filter(|(id, _)| partitions.contains(id.partition()))
        {
            self.memory.timers.extend(unfinished.wake_at.map(|at| (at, id.clone())));
            match (unfinished.restored, unfinished.busy) {
                (true, _) => wakes.push(Wake::Restored(id)),
                (_, true) if self.unrecovered.contains(id.partition()) => wakes.push(Wake::Recovered(id)),
                (_, true) => wakes.push(Wake::Resumed(id)),
                (false, false) => {}
            }
        }
        (self.alerted, self.memory.schedule_at) = (true, 0);
        Ok(wakes)
    }

    /// Forgets everything about them, since memory may be ahead of the journal.
    pub fn resign(&mut self, partitions: PartitionSet, effects: &mut dyn Effects) {
        let Memory { owned, cache, timers, .. } = &mut self.memory;
        let is_gone = |id: &ConversationId| partitions.contains(id.partition());
        let cached = cache.iter().map(|(id, _)| id.clone());
        for id in Vec::from_iter(cached.chain(self.work.conversations()).filter(is_gone)) {
            cache.pop(&id);
            self.work.forget(&id, effects);
        }
        self.touched.retain(|id, _| !is_gone(id));
        timers.retain(|(_, id)| !is_gone(id));
        (*owned, self.work.paused) = (owned.without(partitions), self.work.paused.without(partitions));
        self.memory.waiting = self.memory.waiting.without(partitions);
    }

    /// Starts no more model calls or sends in these. That lasts until they are resigned.
    pub fn pause(&mut self, partitions: PartitionSet) {
        self.work.paused = self.work.paused.and(partitions);
    }

    pub fn paused(&self) -> PartitionSet {
        self.work.paused
    }

    /// Those in which stopping now would cut off a write or a send.
    pub fn in_flight(&self) -> PartitionSet {
        self.work.in_flight()
    }

    /// Those of `in_flight` that wait for a backend's answer to a write.
    pub fn writing(&self) -> PartitionSet {
        self.work.writing()
    }

    /// How many conversations wait on something.
    pub fn busy(&self) -> usize {
        self.work.busy()
    }

    /// Another orchestrator may have scheduled a message for someone who has since become a contact of ours.
    pub fn reread_schedule(&mut self) {
        self.memory.schedule_at = 0;
    }

    /// When [`Self::due`] should be called next.
    pub fn next_due(&self) -> Millis {
        let schedule_at = if self.due.is_empty() { self.memory.schedule_at } else { 0 };
        self.memory.timers.first().map_or(schedule_at, |(at, _)| schedule_at.min(*at))
    }

    /// Gives the commands whose time has come. Call it before a group's other commands, since it reads the schedule
    /// as it is committed.
    pub fn due(&mut self, storage: &dyn Storage, now: Millis) -> Result<Vec<Wake>, Fault> {
        let Memory { schedule_at, timers, .. } = &mut self.memory;
        if self.due.is_empty() && *schedule_at <= now {
            *schedule_at = Millis::MAX;
            let (due, next_at) = storage.schedule(now)?;
            (self.due, *schedule_at) = (due.into(), next_at.unwrap_or(Millis::MAX));
        }
        let fired =
            std::iter::from_fn(|| timers.first().is_some_and(|(at, _)| *at <= now).then(|| timers.pop_first())?);
        let messages = self.due.drain(..self.due.len().min(DUE_AT_ONCE_MAX)).map(Wake::Message);
        Ok(fired.take(DUE_AT_ONCE_MAX).map(|(_, id)| Wake::Timer(id)).chain(messages).collect())
    }
}
