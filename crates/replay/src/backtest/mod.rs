//! What a workspace's rules would have said of the calls in recorded conversations. It calls no backend.

mod past;

use std::fmt;

use prusik_conversation::{ConversationId, Millis, Record};
use prusik_describe::rules::grounds;
use prusik_describe::terminal::{block, count, name_of};
use prusik_rules::{Finding, Otherwise, Verdict};
use prusik_workspace::Workspace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::past::{Judged, judge_calls};
use crate::printable;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Backtest {
    /// The version that was tried.
    pub workspace: String,
    pub conversations: u64,
    pub events: u64,
    pub rules: Vec<RuleTrial>,
}

/// Each recorded call of the tool counts once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RuleTrial {
    pub tool: String,
    pub rule: String,
    pub otherwise: Otherwise,
    pub passed: u64,
    /// It would have been broken, or could not have been evaluated.
    pub stopped: u64,
    /// Those of `stopped` for which it could not have been evaluated.
    pub errors: u64,
    /// The recording lacks a read that the rule needs.
    pub unjudged: u64,
    /// Those that it would have stopped.
    pub calls: Vec<StoppedCall>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StoppedCall {
    pub conversation: ConversationId,
    pub seq: u64,
    pub at: Millis,
    pub arguments: Value,
    pub verdict: Verdict,
}

impl Backtest {
    pub fn new(workspace: &Workspace) -> Self {
        let rules = workspace.tools.iter().flat_map(|tool| {
            tool.policy.rules.iter().map(|rule| {
                let (tool, otherwise, rule) = (tool.name.clone(), rule.otherwise, rule.name.clone());
                RuleTrial { tool, rule, otherwise, passed: 0, stopped: 0, errors: 0, unjudged: 0, calls: Vec::new() }
            })
        });
        Self { workspace: workspace.version.clone(), conversations: 0, events: 0, rules: rules.collect() }
    }

    /// `workspace` is the one that it was made for.
    pub fn add(&mut self, workspace: &Workspace, id: &ConversationId, records: &[Record]) {
        self.conversations += 1;
        self.events += records.iter().map(|record| record.events.len() as u64).sum::<u64>();
        for Judged { call, seq, at, verdicts, .. } in judge_calls(workspace, records) {
            for (trial, verdict) in self.rules.iter_mut().filter(|trial| trial.tool == call.tool).zip(verdicts) {
                match verdict {
                    None => trial.unjudged += 1,
                    Some(verdict) if verdict.outcome().is_none() => trial.passed += 1,
                    Some(verdict) => {
                        (trial.stopped, trial.errors) =
                            (trial.stopped + 1, trial.errors + u64::from(verdict.result == Finding::Error));
                        trial.calls.push(StoppedCall {
                            conversation: id.clone(),
                            seq,
                            at,
                            arguments: call.arguments.clone(),
                            verdict,
                        });
                    }
                }
            }
        }
    }

    /// The counts stay whole.
    pub fn list_only(&mut self, most: usize) {
        self.rules.iter_mut().for_each(|trial| trial.calls.truncate(most));
    }
}

impl fmt::Display for Backtest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let workspace = printable(&self.workspace);
        if self.rules.is_empty() {
            return writeln!(f, "Workspace {workspace} has no rules. They go under `rules` in a tool's file.");
        }
        writeln!(f, "The rules of workspace {workspace}, on {}:", count(self.conversations, "conversation"))?;
        self.rules.iter().try_for_each(|trial| write!(f, "\n{trial}"))
    }
}

impl fmt::Display for RuleTrial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = printable(&format!("{}.{} ({})", self.tool, self.rule, name_of(&self.otherwise)));
        write!(f, "{name} would have stopped {} of {}", self.stopped, count(self.passed + self.stopped, "call"))?;
        if self.errors > 0 {
            write!(f, ", {} of them by an error", self.errors)?;
        }
        if self.unjudged > 0 {
            write!(f, ". {} more cannot be judged, for lack of a recorded read", self.unjudged)?;
        }
        writeln!(f, ".")?;
        for StoppedCall { conversation, seq, arguments, verdict, .. } in &self.calls {
            writeln!(f, "  {conversation}, event {seq}: {}", printable(&arguments.to_string()))?;
            block(f, 4, &grounds(verdict)[1..].join("\n"))?;
        }
        match self.stopped - self.calls.len() as u64 {
            0 => Ok(()),
            more => writeln!(f, "  and {more} more"),
        }
    }
}
