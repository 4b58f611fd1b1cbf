//! A conversation's calls, judged by another workspace's rules on what was recorded when each was made.

use std::collections::{BTreeMap, BTreeSet};

use prusik_conversation::{Call, Conversation, Event, Grounds, Millis, Record, ResultKind, ToolAnswer};
use prusik_describe::moments::{Moment, moments};
use prusik_rules::{Facts, Fault, Otherwise, Rule, Ruling, Step, Verdict};
use prusik_workspace::{Tool, Workspace};
use serde_json::Value;

/// One call of the model's that passed validation.
pub(crate) struct Judged<'a> {
    pub call: &'a Call,
    pub seq: u64,
    pub at: Millis,
    /// The strictest that the rules of its own time said.
    pub recorded: Option<Otherwise>,
    /// For each rule of its tool in the other workspace. `None` if the recording lacks what the rule reads.
    pub verdicts: Vec<Option<Verdict>>,
}

struct Read<'a> {
    call: &'a Call,
    answer: &'a ToolAnswer,
}

struct Walk<'a> {
    workspace: &'a Workspace,
    state: Conversation,
    calls: BTreeMap<u32, &'a Call>,
    /// The model's calls that have no result yet.
    open: BTreeSet<u32>,
    /// Requests for approval that rules would have held until those calls had ended.
    held: Vec<u32>,
    /// Those that no write since may have outdated.
    reads: Vec<Read<'a>>,
    judged: BTreeMap<u32, Judged<'a>>,
}

pub(crate) fn judge_calls<'a>(workspace: &'a Workspace, records: &'a [Record]) -> Vec<Judged<'a>> {
    let matters = |moment: Moment<'_>| {
        call_of(moment.event).is_some_and(|call| call.ruled || ruled_tool(workspace, call).is_some())
    };
    let Some(state) = records.first().filter(|_| moments(records).any(matters)).and_then(Conversation::before) else {
        return Vec::new();
    };
    let (calls, open, held, reads, judged) = Default::default();
    let mut walk = Walk { workspace, state, calls, open, held, reads, judged };
    for moment in moments(records) {
        walk.take(moment);
        walk.state.apply(moment.record.at, moment.event);
    }
    walk.judged.into_values().collect()
}

fn call_of(event: &Event) -> Option<&Call> {
    match event {
        Event::CallProposed(call) | Event::CallAccepted(call) => Some(call),
        Event::ApprovalRequested(approval) => Some(&approval.call),
        _ => None,
    }
}

fn ruled_tool<'w>(workspace: &'w Workspace, call: &Call) -> Option<&'w Tool> {
    workspace.offered_tool(&call.tool).filter(|tool| !tool.policy.rules.is_empty() && call.given.is_none())
}

impl<'a> Walk<'a> {
    fn take(&mut self, moment: Moment<'a>) {
        if self.open.is_empty() {
            std::mem::take(&mut self.held).into_iter().for_each(|call| self.judge(call, moment));
        }
        if let Some(call) = call_of(moment.event) {
            self.calls.insert(call.number, call);
            let count = ruled_tool(self.workspace, call).map(|tool| tool.policy.rules.len());
            if call.ruled || count.is_some() {
                let (seq, at, verdicts) = (moment.seq, moment.record.at, vec![None; count.unwrap_or(0)]);
                self.judged.entry(call.number).or_insert(Judged { call, seq, at, recorded: None, verdicts });
            }
        }
        match moment.event {
            Event::CallAccepted(call) if call.given.is_none() => drop(self.open.insert(call.number)),
            Event::RulesJudged { call, verdicts, .. } => {
                if let Some(judged) = self.judged.get_mut(call) {
                    judged.recorded = judged.recorded.max(verdicts.iter().filter_map(Verdict::outcome).max());
                }
                self.judge(*call, moment);
            }
            Event::ApprovalRequested(approval) if self.open.is_empty() => self.judge(approval.call.number, moment),
            Event::ApprovalRequested(approval) => self.held.push(approval.call.number),
            Event::CallStarted { call, attempt: 0 } if self.open.first().is_none_or(|first| first >= call) => {
                self.judge(*call, moment);
            }
            Event::CallRefused { call, .. } | Event::CallDeferred { call, .. } => drop(self.open.remove(call)),
            Event::CallFinished { call, answer, .. } => {
                // A read that ran beside earlier ones had no turn of its own.
                if self.open.remove(call)
                    && self.judged.get(call).is_some_and(|it| it.verdicts.iter().all(Option::is_none))
                {
                    self.judge(*call, moment);
                }
                match self.calls.get(call) {
                    Some(write) if write.write => self.reads.retain(|read| !may_outdate(write, answer, read.call)),
                    Some(call) => self.reads.push(Read { call, answer }),
                    None => {}
                }
            }
            _ => {}
        }
    }

    /// A call keeps the first verdict that would have held it up.
    fn judge(&mut self, number: u32, moment: Moment<'a>) {
        let Some(judged) = self.judged.get_mut(&number) else { return };
        let Some(tool) = ruled_tool(self.workspace, judged.call) else { return };
        let Grounds { facts, .. } =
            self.state.grounds((self.workspace, tool), judged.call, moment.record.at, |given, arguments| {
                let read = self
                    .reads
                    .iter()
                    .rfind(|read| read.call.tool == given.tool && read.call.arguments == *arguments)?;
                let result = &read.answer.result;
                let reason = || read.answer.detail.clone().or(result.message.clone()).unwrap_or_default();
                Some(if result.result == ResultKind::Ok {
                    Ok(result.data.as_ref().unwrap_or(&Value::Null))
                } else {
                    Err(reason())
                })
            });
        for (rule, kept) in tool.policy.rules.iter().zip(&mut judged.verdicts) {
            let Ruling { verdict, fault } = rule.judge(&facts, false);
            let is_known = !matches!(fault, Some(Fault::Unread(_))) && !reads_unrecorded_field(rule, &facts);
            if is_known && kept.as_ref().is_none_or(|kept| kept.outcome().is_none()) {
                *kept = Some(verdict);
            }
        }
    }
}

/// A result has every field that its tool mapped at the time.
fn reads_unrecorded_field(rule: &Rule, facts: &Facts<'_>) -> bool {
    let lacks =
        |json: &str, field: &str| serde_json::from_str::<Value>(json).is_ok_and(|data| data.get(field).is_none());
    rule.require.mentions().iter().any(|path| match (&*path.root, &path.steps[..]) {
        ("calls", [Step::Field(tool), Step::Any, Step::Field(part), Step::Field(field), ..]) if part == "data" => {
            facts.calls.iter().any(|call| call.tool == *tool && lacks(&call.data, field))
        }
        (root, [Step::Field(field), ..]) => facts
            .given
            .iter()
            .any(|(name, data)| *name == root && data.as_ref().is_ok_and(|data| data.get(field).is_none())),
        _ => false,
    })
}

/// A write is taken to change what it names, and whatever is read with no arguments.
fn may_outdate(write: &Call, answer: &ToolAnswer, read: &Call) -> bool {
    let values =
        |call: &'_ Call| Vec::from_iter(call.arguments.as_object().into_iter().flat_map(|all| all.values().cloned()));
    let (named, asked) = (values(write), values(read));
    let has_run = answer.unknown || answer.result.result == ResultKind::Ok;
    has_run && (asked.is_empty() || asked.iter().any(|value| named.contains(value)))
}
