//! The clock and the bus: what happens next, and what goes wrong on the way.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use prusik_conversation::transcript::Shown;
use prusik_conversation::*;

use super::engine::{Engine, visitor_of};
use super::people::Visitor;
use super::witness::Witness;
use crate::fixtures::*;

const STEPS_MAX: usize = 20_000;

#[derive(Clone)]
pub enum Job {
    /// An item from a channel, which is delivered again until it is acknowledged.
    Webhook {
        visitor: usize,
        key: String,
        input: Input,
    },
    /// The result of something that the orchestrator itself runs. It dies with it.
    Effect {
        conversation: usize,
        input: Input,
    },
    /// From staff, the business's site or delivery. Nothing repeats it.
    Request {
        conversation: usize,
        input: Input,
    },
    Claim {
        conversation: usize,
        task: TaskKey,
        parcel: Parcel,
    },
    Transmit {
        conversation: usize,
        parcel: Parcel,
        deadline: Millis,
    },
    VisitorActs(usize),
    VisitorAsks(usize),
    VisitorConfirms(usize),
    StaffAct(usize),
    BusinessActs(usize),
    Heal,
}

pub struct World {
    pub now: Millis,
    pub random: fastrand::Rng,
    pub engine: Engine,
    pub witness: Witness,
    pub visitors: Vec<Visitor>,
    /// In a thousand, for each chance of a fault. Zero once the world has healed.
    fault_rate: u32,
    serial: u32,
    agenda: BTreeMap<(Millis, u32), Job>,
    /// Those who are answered once the group is committed.
    askers: Vec<(Job, Outcome)>,
    running: HashSet<(usize, TaskKey)>,
    verbose: bool,
}

impl World {
    pub fn new(seed: u64, verbose: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let workspace = if random.bool() { &*SHOP } else { &*CAREFUL_SHOP };
        let (guardrail, burst_ms, replies_per_hour) =
            (random.bool(), random.i64(0..3) * 500, [0, 0, 0, 8][random.usize(..4)]);
        let settings = Settings { guardrail, burst_ms, resend_after_ms: MINUTE, replies_per_hour };
        let channels = [WHATSAPP, WHATSAPP, INSTAGRAM, WEB];
        let mut world = Self {
            now: MONDAY_MORNING,
            engine: Engine { workspace, settings, live: vec![], disk: vec![], synced: 0, random: random.fork() },
            witness: Witness::new(settings),
            visitors: (0..random.usize(1..=2)).map(|_| Visitor::new(channels[random.usize(..4)])).collect(),
            fault_rate: [10, 60, 150, 300][random.usize(..4)],
            random,
            serial: 0,
            agenda: BTreeMap::new(),
            askers: Vec::new(),
            running: HashSet::new(),
            verbose,
        };
        let mut delay = 0;
        for _ in 0..world.random.usize(10..40) {
            let gap = world.pick(&[50, 500, SECOND, 3 * SECOND, 3 * SECOND, 10 * SECOND, MINUTE, 5 * MINUTE]);
            delay += if world.one_in(30) { world.random.i64(0..30 * HOUR) } else { gap };
            let visitor = world.random.usize(..world.visitors.len());
            let job = if world.one_in(5) { Job::StaffAct(visitor) } else { Job::VisitorActs(visitor) };
            world.after(delay, job);
            if world.one_in(7) {
                let lead = world.pick(&[0, 100, SECOND, MINUTE]);
                world.after((delay - lead).max(0), Job::BusinessActs(visitor));
            }
        }
        world.after(delay + MINUTE, Job::Heal);
        world
    }

    /// Gives its log, and the hard cases that it reached.
    pub fn run(mut self) -> (Engine, BTreeSet<&'static str>) {
        for _ in 0..STEPS_MAX {
            let next = self.next_time();
            let group_is_open = self.engine.synced < self.engine.disk.len() || !self.askers.is_empty();
            if group_is_open && (next != Some(self.now) || self.random.bool()) {
                if self.fault() && self.one_in(4) { self.crash() } else { self.commit() }
            } else if let Some(next) = next {
                self.now = next;
                self.step();
            } else {
                let reached = self.witness.settled(&self.engine);
                return (self.engine, reached);
            }
            self.witness.check_acknowledged(&self.engine.disk[..self.engine.synced]);
        }
        panic!("settling: still busy after {STEPS_MAX} steps");
    }

    fn next_time(&self) -> Option<Millis> {
        let timers = self.engine.live.iter().filter_map(|state| state.wake_at(self.engine.workspace));
        timers.chain(self.agenda.keys().next().map(|(at, _)| *at)).min().map(|at| at.max(self.now))
    }

    fn step(&mut self) {
        let (now, workspace) = (self.now, self.engine.workspace);
        let is_due = |state: &Conversation| state.wake_at(workspace).is_some_and(|at| at <= now);
        let job_is_due = self.agenda.keys().next().is_some_and(|(at, _)| *at <= now);
        // A timer can fire after an input that arrived later.
        let timer = self.engine.live.iter().position(is_due).filter(|_| !job_is_due || self.random.bool());
        if let Some(conversation) = timer {
            self.engine.decide(conversation, None, Input::Wake, now);
            assert!(!is_due(&self.engine.live[conversation]), "settling: a timer does not advance");
        } else if let Some((_, job)) = self.agenda.pop_first() {
            self.perform(job);
        }
    }

    fn perform(&mut self, job: Job) {
        let outcome = match job.clone() {
            Job::Webhook { visitor, key, input } => {
                self.engine.ingest(visitor, self.visitors[visitor].channel, &key, input, self.now);
                Outcome::Accepted
            }
            Job::Effect { conversation, input } | Job::Request { conversation, input } => {
                self.engine.decide(conversation, None, input, self.now)
            }
            Job::Claim { conversation, parcel, .. } => {
                self.witness.parcels.insert((conversation, parcel.id), words_of(&parcel));
                self.engine.decide(conversation, None, Input::Claim { id: parcel.id }, self.now)
            }
            Job::Transmit { conversation, parcel, deadline } => return self.transmit(conversation, parcel, deadline),
            Job::VisitorActs(visitor) => return self.visitor_acts(visitor),
            Job::VisitorAsks(visitor) => return self.visitor_asks(visitor),
            Job::VisitorConfirms(visitor) => return self.visitor_confirms(visitor),
            Job::StaffAct(visitor) => return self.staff_act(visitor),
            Job::BusinessActs(visitor) => return self.business_acts(visitor),
            Job::Heal => return self.fault_rate = 0,
        };
        self.askers.push((job, outcome));
    }

    fn sync(&mut self) {
        for index in self.engine.synced..self.engine.disk.len() {
            let entry = &self.engine.disk[index];
            if self.verbose {
                let Record { at, input, events, .. } = &entry.record;
                println!("{} #{} {input:?}\n    {events:?}", at - MONDAY_MORNING, entry.conversation);
            }
            self.witness.committed(entry);
            let (conversation, items) = (entry.conversation, entry.items.clone());
            // A visitor who is asked to reopen the window writes in the end, even if the template was lost.
            if entry.record.events.iter().any(|event| matches!(event, Event::WindowReopening { .. })) {
                let delay = self.pick(&[SECOND, MINUTE, HOUR]);
                self.after(delay, Job::VisitorAsks(self.visitor_in(conversation)));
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
        }
        self.engine.synced = self.engine.disk.len();
        self.witness.check_fold(&self.engine.live);
    }

    fn commit(&mut self) {
        self.sync();
        for (job, outcome) in std::mem::take(&mut self.askers) {
            self.answer(job, outcome);
        }
        self.start_tasks();
    }

    fn answer(&mut self, job: Job, outcome: Outcome) {
        match (job.clone(), outcome) {
            (Job::Webhook { key, input, .. }, _) => {
                self.witness.acknowledged(key, &input);
                if self.fault() {
                    self.soon(job);
                }
            }
            (Job::Claim { conversation, parcel, .. }, Outcome::Granted { deadline }) => {
                self.granted(conversation, parcel, deadline);
            }
            (Job::Claim { conversation, task, .. }, _) => drop(self.running.remove(&(conversation, task))),
            (Job::Request { conversation, .. }, Outcome::SignInCode { code }) => {
                self.webhook(self.visitor_in(conversation), Input::Message(text(&code)));
            }
            _ => {}
        }
    }

    /// The group may or may not have reached the disk. Either way, nobody has been answered.
    fn crash(&mut self) {
        if self.one_in(3) {
            self.sync();
        } else {
            self.witness.reached.insert("unsynced writes lost");
        }
        for (job, _) in std::mem::take(&mut self.askers) {
            if matches!(job, Job::Webhook { .. }) {
                self.soon(job);
            }
        }
        self.agenda.retain(|_, job| !matches!(job, Job::Effect { .. }));
        self.running.clear();
        self.now += self.pick(&[10, SECOND, SECOND, 20 * SECOND, 16 * MINUTE]);
        self.engine.restart(self.now);
        self.commit();
    }

    fn start_tasks(&mut self) {
        let (live, mut running) = (std::mem::take(&mut self.engine.live), HashSet::new());
        for (conversation, state) in live.iter().enumerate() {
            for task in state.tasks(self.now) {
                running.insert((conversation, task.key()));
                if !self.running.contains(&(conversation, task.key())) {
                    self.start(conversation, state, task);
                }
            }
        }
        (self.engine.live, self.running) = (live, running);
    }

    fn start(&mut self, conversation: usize, state: &Conversation, task: Task<'_>) {
        let (workspace, key) = (self.engine.workspace, task.key());
        let input = match task {
            Task::Read { message, attachments } => {
                Input::Read { message, readings: transcript(attachments[0].source.as_deref().unwrap_or_default()) }
            }
            Task::Judge { message, text } => Input::Judged { message, judgement: self.judge(&text), elapsed_ms: 1 },
            Task::Ask { attempt } => self.ask(conversation, &state.prompt(workspace), attempt),
            Task::Call { call, attempt } => {
                Input::ToolAnswered { call: call.number, attempt, answer: self.call(conversation, state, call) }
            }
            Task::Check { message, draft, salvage } => {
                Input::Checked { message, review: Review::of(draft, &state.rules(workspace), salvage) }
            }
            Task::Deliver { parcel, not_before } => {
                let delay = (not_before - self.now).max(0) + self.latency();
                return self.after(delay, Job::Claim { conversation, task: key, parcel });
            }
        };
        self.over_the_bus(Job::Effect { conversation, input });
    }

    pub fn visitor_in(&self, conversation: usize) -> usize {
        visitor_of(&self.engine.live[conversation])
    }

    pub fn webhook(&mut self, visitor: usize, input: Input) {
        let key = format!("key-{}", self.number());
        self.soon(Job::Webhook { visitor, key, input });
    }

    pub fn over_the_bus(&mut self, job: Job) {
        if self.fault() {
            self.soon(job.clone());
        }
        self.soon(job);
    }

    pub fn soon(&mut self, job: Job) {
        let delay = self.latency();
        self.after(delay, job);
    }

    pub fn after(&mut self, delay: Millis, job: Job) {
        let number = self.number();
        self.agenda.insert((self.now + delay, number), job);
    }

    /// Coarse, so that things often happen at the same instant and share a commit.
    fn latency(&mut self) -> Millis {
        if self.fault() { self.pick(&[2, 5, 12, 90]) * SECOND } else { self.pick(&[0, 0, 50, 100, 500]) }
    }

    pub fn number(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    pub fn is_healed(&self) -> bool {
        self.fault_rate == 0
    }

    pub fn fault(&mut self) -> bool {
        self.random.u32(..1000) < self.fault_rate
    }

    pub fn one_in(&mut self, chances: u32) -> bool {
        self.random.u32(..chances) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }
}
