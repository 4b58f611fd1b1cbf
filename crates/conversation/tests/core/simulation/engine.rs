//! The orchestrator's shell around the real partitions: groups, commits, stalls and crashes.

use std::sync::{Arc, LazyLock};

use prusik_conversation::transcript::{Item, Shown};
use prusik_conversation::*;
use prusik_messages::Fault;
use prusik_partition::commands::Wake;
use prusik_partition::{Command, Config, Decision, Effects, Host, Notice, PartitionSet, Partitions, Storage, requests};
use prusik_workspace::Workspace;

use super::channel::Request;
use super::disk::Disk;
use super::world::{Job, World};
use crate::fixtures::*;

static WORKSPACES: LazyLock<[Arc<Workspace>; 3]> =
    LazyLock::new(|| [&SHOP, &CAREFUL_SHOP, &RULED_SHOP].map(|it| Workspace::clone(it).into()));

pub struct Engine {
    pub workspace: Arc<Workspace>,
    pub disk: Disk,
    /// Absent while it calls the world's effects.
    partitions: Option<Partitions>,
    config: Config,
    random: fastrand::Rng,
    /// How many of the disk's records the witness has been shown.
    witnessed: usize,
}

struct SimulatedHost<'a> {
    now: Millis,
    random: &'a mut fastrand::Rng,
    workspace: &'a Arc<Workspace>,
}

impl Host for SimulatedHost<'_> {
    fn now(&self) -> Millis {
        self.now
    }

    fn random(&mut self) -> u128 {
        self.random.u128(..)
    }

    fn workspace(&self, _: &Conversation) -> Result<Arc<Workspace>, Fault> {
        Ok(self.workspace.clone())
    }

    fn observe(&mut self, _: &Decision<'_>) -> Option<String> {
        None
    }

    fn notice(&mut self, _: Notice<'_>) {
        panic!("nothing is damaged or restored, yet an operator is told of it");
    }
}

impl Engine {
    pub fn new(settings: Settings, has_rules: bool, mut random: fastrand::Rng) -> Self {
        let endpoints = [WHATSAPP, INSTAGRAM, WEB].into_iter().map(prusik_upgrade::first_release_endpoint).collect();
        let config = Config { settings, endpoints, busy_max: usize::MAX, alerts: true, counts_tokens: true };
        let (workspace, mut partitions) =
            (WORKSPACES[random.usize(..2).max(2 * usize::from(has_rules))].clone(), Partitions::new(config.clone()));
        partitions.own(PartitionSet::ALL);
        Self { workspace, disk: Disk::default(), partitions: Some(partitions), config, random, witnessed: 0 }
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.partitions.as_ref().map(Partitions::next_due).filter(|at| *at < Millis::MAX)
    }

    pub fn execute<C: Command>(&mut self, now: Millis, command: C) -> Result<C::Reply, Fault> {
        let mut host = SimulatedHost { now, random: &mut self.random, workspace: &self.workspace };
        let (partitions, unsynced) =
            (self.partitions.as_mut().expect("no effect is being called"), self.disk.unsynced());
        let executed = partitions.execute(&mut self.disk, &mut host, command);
        assert!(executed.is_ok() || self.disk.unsynced() == unsynced, "a command that failed has left writes behind");
        self.disk.fails_after = None;
        executed.map(|(reply, _)| reply)
    }

    pub fn wake(&mut self, now: Millis, ask: impl FnOnce(&mut Partitions, &dyn Storage) -> Result<Vec<Wake>, Fault>) {
        let wakes = ask(self.partitions.as_mut().expect("no effect is being called"), &self.disk);
        for wake in wakes.expect("reads do not fail") {
            self.execute(now, wake).expect("only a job's writes fail");
        }
    }
}

impl World {
    pub fn with_partitions(&mut self, work: impl FnOnce(&mut Partitions, &mut Self)) {
        let mut partitions = self.engine.partitions.take().expect("no effect is being called");
        work(&mut partitions, self);
        self.engine.partitions = Some(partitions);
    }

    pub fn group_is_open(&self) -> bool {
        self.engine.disk.unsynced() > 0 || !self.askers.is_empty()
    }

    pub fn commit(&mut self) {
        self.sync();
        self.with_partitions(|partitions, world| _ = partitions.committed(world.now, world));
        for (job, answer) in std::mem::take(&mut self.askers) {
            self.answer(job, answer);
        }
    }

    /// The process dies. Everything that it ran dies with it.
    pub fn crash(&mut self) {
        self.interrupt_commit();
        self.agenda.retain(|_, job| !matches!(job, Job::Finish(_) | Job::AskDelivery { .. }));
        self.running.clear();
        self.now += self.pick(&[10, SECOND, SECOND, 20 * SECOND, 16 * MINUTE]);
        self.engine.partitions = Some(Partitions::new(self.engine.config.clone()));
        self.engine.wake(self.now, |partitions, disk| partitions.take_up(disk, PartitionSet::ALL));
        self.commit();
    }

    /// The disk fails for a moment. Effects go on, and give their results again.
    pub fn stall(&mut self) {
        self.witness.reached.insert("disk stalled");
        self.interrupt_commit();
        self.with_partitions(|partitions, world| partitions.rolled_back(world));
        self.engine.wake(self.now, |partitions, disk| partitions.resume(disk));
        self.commit();
    }

    /// The group may or may not have reached the disk. Either way, nobody has been answered.
    fn interrupt_commit(&mut self) {
        if self.one_in(3) {
            self.sync();
        } else {
            self.engine.disk.lose_unsynced();
            self.witness.reached.insert("unsynced writes lost");
        }
        for (job, _) in std::mem::take(&mut self.askers) {
            self.unanswered(job);
        }
    }

    fn sync(&mut self) {
        self.engine.disk.sync();
        let (records, mut changed) = (std::mem::take(&mut self.engine.disk.records), Vec::new());
        for (id, record) in &records[std::mem::replace(&mut self.engine.witnessed, records.len())..] {
            let (conversation, items) = self.witness.committed(id, record, &self.engine.workspace);
            if self.verbose {
                println!("{} #{conversation} {:?}\n    {:?}", record.at - MONDAY_MORNING, record.input, record.events);
            }
            // A visitor who is asked to reopen the window writes in the end, even if the template was lost.
            if record.events.iter().any(|event| matches!(event, Event::WindowReopening { .. })) {
                let delay = self.pick(&[SECOND, MINUTE, HOUR]);
                self.after(delay, Job::VisitorAsks(self.witness.visitor_in(conversation)));
            }
            // A browser reads the log, so what is committed has been sent.
            for item in items {
                let (text, choice) = match item.shown {
                    Shown::Reply { text, .. } => (text, None),
                    Shown::Card(card) => (card.text(), Some(card.approve_choice())),
                    Shown::Visitor { .. } | Shown::Settled { .. } | Shown::Step { .. } => continue,
                };
                self.witness.shown_in_browser(conversation, item.index, &text, item.at);
                self.visitor_reads(conversation, &text, choice);
            }
            changed.push(conversation);
        }
        self.engine.disk.records = records;
        changed.into_iter().for_each(|conversation| self.witness.check_inbox(conversation));
    }
}

impl Effects for World {
    fn start(&mut self, state: &Conversation, task: &Task<'_>) {
        let (conversation, workspace) = (self.witness.index_of(&state.id), self.engine.workspace.clone());
        assert!(self.running.insert((conversation, task.key())), "{task:?} was started twice");
        let ask = |request| Job::AskDelivery { conversation, task: task.key(), request };
        let input = match task.clone() {
            Task::Read { message, attachments } => {
                Input::Read { message, readings: transcript(attachments[0].source.as_deref().unwrap_or_default()) }
            }
            Task::Judge { message, text } => Input::Judged { message, judgement: self.judge(&text), elapsed_ms: 1 },
            Task::Ask { attempt } => self.ask(conversation, &state.prompt(&workspace), attempt),
            Task::Call { call, attempt } => {
                Input::ToolAnswered { call: call.number, attempt, answer: self.call(conversation, state, call) }
            }
            Task::Check { message, draft, salvage } => {
                return self.soon(ask(Request::Check(requests::check(
                    state,
                    &workspace,
                    (message, draft, salvage),
                    self.now,
                ))));
            }
            Task::Deliver { parcel, not_before } => {
                let delay = (not_before - self.now).max(0) + self.latency();
                return self.after(delay, ask(Request::Deliver(requests::deliver(&parcel))));
            }
        };
        let finish = prusik_partition::commands::Finish { conversation: state.id.clone(), inputs: vec![input] };
        self.over_the_bus(Job::Finish(finish));
    }

    /// A result that is already on its way still comes.
    fn stop(&mut self, conversation: &ConversationId, task: TaskKey) {
        assert!(self.running.remove(&(self.witness.index_of(conversation), task)), "{task:?} was not running");
    }

    fn changed(&mut self, state: &Conversation, _: Vec<Item>) {
        let folded = self.witness.state(self.witness.index_of(&state.id));
        assert!(state == folded, "P7: the state is not the fold of the log");
    }

    fn forget(&mut self, conversation: &ConversationId) {
        panic!("{conversation} is forgotten, though nobody erased it");
    }
}
