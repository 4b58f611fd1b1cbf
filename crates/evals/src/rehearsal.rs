//! A case's conversation, through the real core.
//!
//! The past is played from the script, with the case speaking for the model. Only the turn after the last step
//! reaches the model, the guardrail and the reply checks.

use prusik_conversation::prompt::{Answer, Judgement, RequestedCall};
use prusik_conversation::{
    Actor, Address, Attachment, Call, Carried, Content, Conversation, ConversationId, Endpoint, Env, Event, Fact,
    Handoff, Identity, Inbound, Input, Millis, Opening, Outreach, Reading, Review, Seed, SendOutcome, Settings,
    StaffAction, Task, Terms, ToolAnswer, Window,
};
use prusik_workspace::{Approver, Run};
use serde_json::Value;

use crate::case::{File, Step};
use crate::expect::same;
use crate::trial::{Doubt, Trial, World};

/// Far above what the core's own limits on rounds and calls allow a turn.
const INPUTS_PER_TURN_MAX: usize = 4000;
const CONTACT: &str = "eval";

pub(crate) struct Rehearsal<'a, W> {
    trial: &'a Trial<'a>,
    world: &'a W,
    state: Conversation,
    now: Millis,
    /// The step being played belongs to the turn under test.
    testing: bool,
    /// The files of messages that are still to be read, oldest first.
    unread: Vec<&'a [File]>,
    /// Which of the recorded answers have been given.
    spent: Vec<bool>,
    /// Those of the turn under test.
    pub events: Vec<Event>,
}

impl<'a, W: World> Rehearsal<'a, W> {
    pub fn new(trial: &'a Trial<'a>, endpoint: Endpoint, world: &'a W) -> Self {
        let case = trial.case;
        let now = case.steps().iter().find_map(Step::time).unwrap_or(trial.now);
        let phone = case.phone.as_ref().map(|phone| phone.chars().filter(char::is_ascii_digit).collect());
        let carried = Carried {
            address: Address { user_id: Some(CONTACT.into()), phone },
            window: Some(Window { sent_at: now, received_at: now }),
            ..Carried::default()
        };
        let named = trial.workspace.accounts.iter().find(|account| Some(&account.name) == case.account.as_ref());
        let account = named.map(|account| account.ids.get(endpoint.channel.name()).unwrap_or(&account.name).clone());
        let endpoint = Endpoint { account, ..endpoint };
        let opening = Opening {
            id: ConversationId::new(CONTACT, trial.random as u64),
            contact: CONTACT.into(),
            endpoint,
            env: Env::Preview,
            // Messages wait for their verdicts, which gathers several in a row into one turn.
            settings: Settings { guardrail: true, ..Settings::default() },
            carried,
        };
        let (state, spent) = (Conversation::new(&opening), vec![false; case.recorded.len()]);
        let mut rehearsal =
            Self { trial, world, state, now, testing: false, unread: Vec::new(), spent, events: Vec::new() };
        rehearsal.give(Input::Open(opening.into()));
        if let Some(subject) = case.subject.clone() {
            rehearsal.give(Input::SignedIn(Identity { subject, expires_at: Millis::MAX }));
        }
        if trial.workspace.agent.memory && !case.memory.is_empty() {
            let fact = |(id, text): (usize, &String)| Fact {
                id: id.to_string(),
                text: Fact::tidy(text),
                subject: case.subject.clone(),
                at: now,
            };
            rehearsal.give(Input::Recall { facts: case.memory.iter().enumerate().map(fact).collect() });
        }
        rehearsal
    }

    pub async fn play(&mut self) -> Result<(), Doubt> {
        let steps = self.trial.case.steps();
        if let Some(name) = self.trial.case.account.as_ref().filter(|_| self.state.account.is_none()) {
            return Err(Doubt::lasting(format!("this version has no account {name}. Correct `account`")));
        }
        // A decision on a card is a turn's only cause; messages in a row share one.
        let in_a_row = steps.iter().rev().take_while(|step| step.visitor.is_some()).count().max(1);
        for (index, step) in steps.iter().enumerate() {
            if index + in_a_row == steps.len() {
                self.settle().await?;
                self.release();
                self.testing = true;
            }
            self.now = self.now.max(step.time().unwrap_or(self.now));
            self.step(step).await?;
        }
        self.settle().await
    }

    async fn step(&mut self, step: &'a Step) -> Result<(), Doubt> {
        if let Some(text) = step.visitor.clone() {
            let attachment =
                |file: &File| Attachment { kind: file.kind, mime: None, name: file.name.clone(), source: None };
            self.unread.extend((!step.files.is_empty()).then_some(&step.files[..]));
            let attachments = step.files.iter().map(attachment).collect();
            self.give(Input::Message(Inbound { text, attachments, ..Inbound::default() }));
            return Ok(());
        }
        self.settle().await?;
        if let Some(text) = step.staff.clone() {
            self.as_staff(StaffAction::Reply { text });
        } else if let Some(text) = step.prompt.clone() {
            self.give(Input::Outreach {
                by: actor(),
                content: Outreach::Prompt { text },
                terms: Terms::default(),
                note: step.note.clone(),
            });
        } else if step.quiet {
            self.stay_quiet()?;
        } else if let Some(tool) = step.approves.as_ref().or(step.denies.as_ref()) {
            self.decide_request(tool, step)?;
        } else {
            self.speak_for_the_model(step);
        }
        self.settle().await?;
        self.release();
        Ok(())
    }

    fn stay_quiet(&mut self) -> Result<(), Doubt> {
        if self.testing && self.trial.workspace.agent.follow_up.is_none() {
            return Err(Doubt::lasting(
                "this version never follows up. Set agent.follow_up, or remove the case".into(),
            ));
        }
        if let Some(at) = self.state.snapshot_without_urls().follow_up_at {
            self.now = self.now.max(at);
            self.give(Input::Wake);
        }
        Ok(())
    }

    fn speak_for_the_model(&mut self, step: &Step) {
        let arguments = Value::Object(step.with.clone().unwrap_or_default()).to_string();
        let call = step.calls.clone().map(|name| RequestedCall { wire_id: String::new(), name, arguments });
        let text = step.agent.clone().unwrap_or_default();
        let asked = self.state.tasks(self.now).into_iter().find_map(|task| match task {
            Task::Ask { attempt } => Some(attempt),
            _ => None,
        });
        match (asked, call) {
            (Some(attempt), call) => {
                let answer = Answer { text, calls: call.into_iter().collect(), ..Answer::default() };
                self.give(Input::ModelAnswered { attempt, answer });
            }
            // Nobody asked: the business wrote first, or this version would have handed off by now.
            (None, None) => self.give(Input::Outreach {
                by: actor(),
                content: Outreach::Text { text },
                terms: Terms::default(),
                note: step.note.clone(),
            }),
            (None, Some(_)) => {}
        }
    }

    fn decide_request(&mut self, tool: &str, step: &Step) -> Result<(), Doubt> {
        let (pending, approve) = (self.state.snapshot(self.trial.workspace).approvals, step.approves.is_some());
        let with = step.with.clone().map(Value::Object);
        let request =
            pending.into_iter().find(|r| r.tool == tool && with.as_ref().is_none_or(|with| same(with, &r.arguments)));
        match request {
            Some(request) if request.by == Approver::Visitor => {
                let choice = if approve { request.card.approve_choice() } else { request.card.deny_choice() };
                self.give(Input::Message(Inbound { choice: Some(choice), ..Inbound::default() }));
            }
            Some(request) if approve => self.as_staff(StaffAction::Approve { approval: request.id }),
            Some(request) => self.as_staff(StaffAction::Deny { approval: request.id }),
            None if self.testing => {
                return Err(Doubt::lasting(format!(
                    "under this version no request of {tool} awaits approval at the last step. Update the case"
                )));
            }
            None => {}
        }
        Ok(())
    }

    /// In the case's past the agent had the conversation again, whatever this version would have done.
    fn release(&mut self) {
        if self.state.handoff() != Handoff::Agent && !self.testing {
            self.as_staff(StaffAction::Release);
        }
    }

    fn as_staff(&mut self, action: StaffAction) {
        self.give(Input::Staff { by: actor(), action });
    }

    fn give(&mut self, input: Input) {
        self.now += 1;
        let decided = self.state.decide(self.trial.workspace, &input, self.now, &Seed::from(self.trial.random));
        if self.testing {
            self.events.extend(decided.events);
        }
    }

    /// Does what the state calls for. In the past that stops where the model would be asked.
    async fn settle(&mut self) -> Result<(), Doubt> {
        for _ in 0..INPUTS_PER_TURN_MAX {
            let state = self.state.clone();
            let doable = |task: &Task<'_>| self.testing || !matches!(task, Task::Ask { .. });
            let Some(task) = state.tasks(self.now).into_iter().find(doable) else { return Ok(()) };
            let input = self.perform(task).await?;
            self.give(input);
        }
        Err(Doubt::lasting("the turn did not come to an end. Shorten the case".into()))
    }

    async fn perform(&mut self, task: Task<'_>) -> Result<Input, Doubt> {
        let workspace = self.trial.workspace;
        Ok(match task {
            Task::Read { message, .. } => {
                let files = if self.unread.is_empty() { &[] } else { self.unread.remove(0) };
                Input::Read { message, readings: files.iter().map(reading).collect() }
            }
            Task::Judge { message, text } => {
                let judgement = if self.testing { self.world.screen(&text).await } else { Judgement::Safe };
                if let Judgement::Failed { reason } = judgement {
                    return Err(Doubt::outage(format!("the guardrail failed: {reason}")));
                }
                Input::Judged { message, judgement, elapsed_ms: 0 }
            }
            Task::Ask { attempt } => {
                let answer = self.world.ask(&self.state.prompt(workspace)).await;
                let answer = answer.map_err(|reason| Doubt::outage(format!("the model failed: {reason}")))?;
                Input::ModelAnswered { attempt, answer }
            }
            Task::Call { call, attempt } => {
                Input::ToolAnswered { call: call.number, attempt, answer: self.answer(call).await? }
            }
            Task::Check { message, draft, salvage } if self.testing => {
                Input::Checked { message, review: Review::of(draft, &self.state.rules(workspace), salvage) }
            }
            // It was sent at the time.
            Task::Check { message, .. } => Input::Checked { message, review: Review::default() },
            Task::Deliver { parcel, not_before } => {
                self.now = self.now.max(not_before);
                self.give(Input::Claim { id: parcel.id });
                Input::SendEnded { id: parcel.id, outcome: SendOutcome::Sent { external_id: None } }
            }
        })
    }

    async fn answer(&mut self, call: &Call) -> Result<ToolAnswer, Doubt> {
        // A write of the past is never made again, and a command is never run.
        let may_run = match self.trial.workspace.tool(&call.tool).map(|tool| &tool.run) {
            Some(Run::Knowledge) => return Ok(self.world.look_up(call).await),
            // No callback could reach an eval.
            Some(Run::Http(_)) => call.wait_ms.is_none(),
            Some(Run::Terminal | Run::Core(_)) | None => false,
        };
        let live = may_run && self.trial.live_tools && (self.testing || !call.write);
        if !(live && self.testing)
            && let Some(answer) = self.recorded(call)
        {
            return Ok(answer);
        }
        if live {
            return self.world.call(call, &self.state).await.map_err(Doubt::lasting);
        }
        let otherwise = if self.trial.live_tools || !may_run { "" } else { ", or run with --live-tools" };
        let reason = format!(
            "the recording has no answer to {} with {}. Add one under `recorded`{otherwise}",
            call.tool, call.arguments
        );
        Err(Doubt { at_call: self.testing, ..Doubt::lasting(reason) })
    }

    /// Answers to the same call are given in their order, and the last one from then on.
    fn recorded(&mut self, call: &Call) -> Option<ToolAnswer> {
        let recorded = &self.trial.case.recorded;
        let fitting = |exact: bool| {
            let fits = move |index: &usize| match &recorded[*index].with {
                Some(with) => exact && same(&Value::Object(with.clone()), &call.arguments),
                None => !exact,
            };
            let of_tool = (0..recorded.len()).filter(|index| recorded[*index].tool.as_ref() == Some(&call.tool));
            let indexes: Vec<usize> = of_tool.filter(fits).collect();
            indexes.iter().find(|index| !self.spent[**index]).or(indexes.last()).copied()
        };
        let index = fitting(true).or_else(|| fitting(false))?;
        self.spent[index] = true;
        Some(ToolAnswer::from(recorded[index].result()))
    }
}

fn actor() -> Actor {
    Actor { name: "staff".into(), via: "eval".into() }
}

fn reading(file: &File) -> Reading {
    let unreadable = || Content::Unreadable { reason: "it is not available".into() };
    Reading { media: None, content: file.text.clone().map_or_else(unreadable, |text| Content::Text { text }) }
}
