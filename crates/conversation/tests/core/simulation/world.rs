//! The clock and the bus: what happens next, and what goes wrong on the way.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use prusik_conversation::*;
use prusik_dispatch::{Dispatcher, Pacing};
use prusik_messages::{Act, Claim, Fault, OutboundStatus, Pace, Report, SendMessage, Transmit, Verdict};
use prusik_partition::commands::{Finish, Ingest, OfferSignIn, Say, SignIn};

use super::channel::Request;
use super::engine::Engine;
use super::people::Visitor;
use super::witness::Witness;
use crate::fixtures::*;

const STEPS_MAX: usize = 20_000;

#[derive(Clone)]
pub enum Job {
    // Commands that are sent again until they are answered.
    Webhook(Envelope),
    Say(Say),
    Send(SendMessage),
    Report(Report),
    /// The result of something that the orchestrator itself runs.
    Finish(Finish),

    // Commands that nothing repeats.
    Act(Act),
    SignIn(SignIn),
    OfferSignIn(usize, OfferSignIn),
    Verdict(Verdict),
    Claim(Claim),

    /// The orchestrator asks for as long as the task runs.
    AskDelivery {
        conversation: usize,
        task: TaskKey,
        request: Request,
    },
    Transmit(Transmit),
    VisitorActs(usize),
    VisitorAsks(usize),
    VisitorConfirms(usize),
    StaffAct(usize),
    BusinessActs(usize),
    Heal,
}

/// What matters of a command's reply.
pub enum Answer {
    Taken,
    Refused,
    Granted(Box<Transmit>),
    SignInCode(String),
}

pub struct World {
    pub now: Millis,
    pub random: fastrand::Rng,
    pub engine: Engine,
    pub dispatcher: Dispatcher,
    pub pacing: Pacing,
    pub pace: Pace,
    pub witness: Witness,
    pub visitors: Vec<Visitor>,
    pub agenda: BTreeMap<(Millis, u32), Job>,
    /// Those who are answered once the group is committed.
    pub askers: Vec<(Job, Answer)>,
    pub running: HashSet<(usize, TaskKey)>,
    pub verbose: bool,
    /// Staff close conversations so often that a late echo finds several newer ones.
    pub closes_often: bool,
    /// In a thousand, for each chance of a fault. Zero once the world has healed.
    fault_rate: u32,
    serial: u32,
}

impl World {
    pub fn new(seed: u64, verbose: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let (guardrail, burst_ms, replies_per_hour) =
            (random.bool(), random.i64(0..3) * 500, [0, 0, 0, 8][random.usize(..4)]);
        let settings = Settings { guardrail, burst_ms, resend_after_ms: MINUTE, replies_per_hour };
        let has_rules = seed.is_multiple_of(2);
        let channels = [WHATSAPP, WHATSAPP, INSTAGRAM, WEB];
        let paces = [Pace::default(), Pace { sends_per_second: 4, recipient_gap_ms: 2 * SECOND, recipient_burst: 3 }];
        let mut world = Self {
            now: MONDAY_MORNING,
            engine: Engine::new(settings, has_rules, random.fork()),
            dispatcher: Dispatcher::default(),
            pacing: Pacing::default(),
            pace: paces[random.usize(..2)],
            witness: Witness::new(settings, has_rules),
            visitors: (0..random.usize(1..=2)).map(|_| Visitor::new(channels[random.usize(..4)])).collect(),
            fault_rate: [10, 60, 150, 300][random.usize(..4)],
            random,
            serial: 0,
            agenda: BTreeMap::new(),
            askers: Vec::new(),
            running: HashSet::new(),
            verbose,
            closes_often: seed % 8 == 7,
        };
        let mut delay = 0;
        for _ in 0..world.random.usize(10..40) {
            let gap = world.pick(&[50, 500, SECOND, 3 * SECOND, 3 * SECOND, 10 * SECOND, MINUTE, 5 * MINUTE]);
            delay += if world.one_in(30) { world.random.i64(0..30 * HOUR) } else { gap };
            let visitor = world.random.usize(..world.visitors.len());
            let job = if world.one_in(if world.closes_often { 3 } else { 5 }) {
                Job::StaffAct(visitor)
            } else {
                Job::VisitorActs(visitor)
            };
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
            let next_job = self.agenda.keys().next().map(|(at, _)| *at);
            let next = next_job.into_iter().chain(self.engine.next_due()).min().map(|at| at.max(self.now));
            if self.group_is_open() && (next_job.is_none_or(|at| at > self.now) || self.random.bool()) {
                match self.fault().then(|| self.random.u32(..12)) {
                    Some(0..3) => self.crash(),
                    Some(3) => self.stall(),
                    _ => self.commit(),
                }
            } else if let Some(next) = next {
                self.now = next;
                self.step(next_job.is_some_and(|at| at <= next));
            } else {
                let reached = self.witness.settled(&self.engine);
                return (self.engine, reached);
            }
        }
        panic!("settling: still busy after {STEPS_MAX} steps");
    }

    fn step(&mut self, job_is_due: bool) {
        let (now, timer_is_due) = (self.now, self.engine.next_due().is_some_and(|at| at <= self.now));
        // A timer can fire after an input that arrived later.
        if timer_is_due && !self.group_is_open() && (!job_is_due || self.random.bool()) {
            self.engine.wake(now, |partitions, disk| partitions.due(disk, now));
        } else if let Some((_, job)) = self.agenda.pop_first() {
            self.perform(job);
        }
    }

    fn perform(&mut self, job: Job) {
        let (now, fails_after) = (self.now, (self.fault() && self.one_in(3)).then(|| self.random.u32(..8)));
        let taken_if = |taken: bool| if taken { Answer::Taken } else { Answer::Refused };
        let granted = |granted: Option<Transmit>| granted.map(Box::new).map_or(Answer::Refused, Answer::Granted);
        macro_rules! execute {
            ($command:expr) => {{
                self.engine.disk.fails_after = fails_after;
                self.engine.execute(now, $command)
            }};
        }
        let answer: Result<Answer, Fault> = match job.clone() {
            Job::Webhook(envelope) => execute!(Ingest(envelope)).map(|_| Answer::Taken),
            Job::Say(say) => execute!(say).map(|said| taken_if(said.is_ok())),
            Job::Send(send) => execute!(send).map(|message| taken_if(message.status != OutboundStatus::Refused)),
            Job::Report(report) => execute!(report).map(|()| Answer::Taken),
            Job::Finish(finish) => {
                let (conversation, finished) = (finish.conversation.clone(), execute!(finish));
                self.with_partitions(|partitions, world| _ = partitions.check_early(&conversation, now, world));
                finished.map(|()| Answer::Taken)
            }
            Job::Act(act) => execute!(act).map(|_| Answer::Taken),
            Job::SignIn(sign_in) => execute!(sign_in).map(|_| Answer::Taken),
            Job::OfferSignIn(_, offer) => execute!(offer).map(|outcome| match outcome {
                Some(Outcome::SignInCode { code }) => Answer::SignInCode(code),
                _ => Answer::Refused,
            }),
            Job::Verdict(verdict) => execute!(verdict).map(granted),
            Job::Claim(claim) => execute!(claim).map(granted),

            Job::AskDelivery { conversation, task, request } => return self.ask_delivery(conversation, task, request),
            Job::Transmit(transmit) => return self.transmit(transmit),
            Job::VisitorActs(visitor) => return self.visitor_acts(visitor),
            Job::VisitorAsks(visitor) => return self.visitor_asks(visitor),
            Job::VisitorConfirms(visitor) => return self.visitor_confirms(visitor),
            Job::StaffAct(visitor) => return self.staff_act(visitor),
            Job::BusinessActs(visitor) => return self.business_acts(visitor),
            Job::Heal => return self.fault_rate = 0,
        };
        if let Ok(Answer::Granted(transmit)) = &answer {
            let parcel = &transmit.parcel;
            self.witness.parcels.insert((self.witness.index_of(&parcel.conversation), parcel.id), words_of(parcel));
            self.witness.reached.extend(matches!(job, Job::Verdict(_)).then_some("claimed with its verdict"));
        }
        match answer {
            Ok(answer) => self.askers.push((job, answer)),
            Err(_) => {
                self.witness.reached.insert("command failed half-way");
                self.unanswered(job);
            }
        }
    }

    pub fn answer(&mut self, job: Job, answer: Answer) {
        match (&job, answer) {
            (
                Job::Webhook(Envelope { input: Input::Message(message), .. }) | Job::Say(Say { message, .. }),
                Answer::Taken,
            ) => {
                self.witness.acknowledged(message);
            }
            (Job::Send(send), Answer::Taken) => self.witness.will_send(send),
            (_, Answer::Granted(transmit)) => self.granted(*transmit),
            (Job::Claim(claim), Answer::Refused) => self.witness.claim_refused(&claim.conversation, self.now),
            (Job::OfferSignIn(visitor, _), Answer::SignInCode(code)) => self.visitor_says(*visitor, text(&code)),
            _ => {}
        }
        // The answer is lost on its way.
        if matches!(job, Job::Webhook(_) | Job::Say(_) | Job::Send(_)) && self.fault() {
            self.soon(job);
        }
    }

    pub fn unanswered(&mut self, job: Job) {
        if matches!(job, Job::Webhook(_) | Job::Say(_) | Job::Send(_) | Job::Report(_) | Job::Finish(_)) {
            self.soon(job);
        }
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
    pub fn latency(&mut self) -> Millis {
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
