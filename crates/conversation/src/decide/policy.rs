//! Whether a call may run. Every tool, built in or not, passes through `admit` and its steps in this order:
//!
//! 1. The answer is whole, is within its budget of calls, and names one of the workspace's tools.
//! 2. The arguments fit the schema.
//! 3. A private tool has a signed-in visitor.
//! 4. The same write is not held with an unknown outcome, and no slow call is in its way.
//! 5. The command guard and the limits on its arguments pass it.
//! 6. Its tool has no rules. If it has, `rules.rs` takes this step and the next when the call's turn comes.
//! 7. It needs no approval. If it does, it becomes a pending request.
//!
//! Time can pass before a call starts, so `refusal_at_start` looks again at what may have changed.

use prusik_command_guard::{Asking, Verdict, classify};
use prusik_workspace::{Access, Effect, Line, Run, TerminalApprovals, Tool};
use serde_json::Value;

use super::Decision;
use super::links::strings;
use super::turn::ROUNDS_MAX;
use crate::prompt::{Answer, RequestedCall};
use crate::{Call, ErrorKey, ToolResult, facts};

const CALLS_PER_ANSWER_MAX: usize = 32;
const ARGUMENTS_BYTES_MAX: usize = 32 * 1024;

/// What the model is told in place of a result.
type Refusal = Box<ToolResult>;

impl<'a> Decision<'a> {
    /// Gives the call and its way to run, if it may run now. It is the `index`th of `answer`.
    pub(super) fn admit(
        &mut self,
        answer: &Answer,
        index: usize,
        number: u32,
        requested: &RequestedCall,
    ) -> Result<(&'a Run, Call), Refusal> {
        if answer.cut_off {
            return Err(refusal(
                ErrorKey::CutOff,
                "Your answer was cut off at the length limit, so nothing ran. Be briefer.",
            ));
        }
        let tool = self.workspace.offered_tool(&requested.name);
        if let Some(tool) = tool.filter(|tool| tool.policy.always_allowed) {
            return Ok((&tool.run, self.call_of(tool, number, parse(&requested.arguments).unwrap_or_default())));
        }
        if index >= CALLS_PER_ANSWER_MAX || self.state.turn.as_ref().is_some_and(|turn| turn.rounds > ROUNDS_MAX) {
            return Err(refusal(ErrorKey::TooManyCalls, "Too many tool calls. Answer with what you have."));
        }
        let unknown = || refusal(ErrorKey::UnknownTool, "There is no such tool. Use one of those that you were given.");
        let tool = tool.ok_or_else(unknown)?;
        let policy = &tool.policy;

        let invalid = |problem: String| refusal(ErrorKey::InvalidArguments, format!("Nothing ran: {problem}."));
        let mut arguments = parse(&requested.arguments).map_err(invalid)?;
        tool.settle_arguments(&mut arguments);
        self.mark_links(strings(&arguments));
        tool.check_arguments(&arguments).map_err(invalid)?;

        let call = self.call_of(tool, number, arguments);
        if policy.access == Access::Private && call.subject.is_none() {
            return Err(self.not_signed_in().into());
        }
        if !policy.workspace_only {
            self.carry_links(&call);
        }
        self.doubt_errors(&call);
        if let Some(held) = self.hold(&call) {
            return Err(held.into());
        }

        let risk = policy.command_guard.map(|approvals| judge_command(&call, approvals)).transpose()?.flatten();
        if let Some(problem) = policy.exceeded_limit(&call.arguments) {
            return Err(refusal(ErrorKey::OverLimit, format!("This request is not allowed: {problem}.")));
        }
        if call.ruled {
            return self.open_request(&call).map_or(Ok((&tool.run, call)), |open| Err(open.into()));
        }
        match policy.approval.as_ref().filter(|_| policy.command_guard.is_none() || risk.is_some()) {
            Some(rule) => Err(self.request_approval(tool, rule, call, risk.as_deref()).into()),
            None => Ok((&tool.run, call)),
        }
    }

    /// It goes by the call's own facts, since an approved call can outlive the version that had its tool.
    pub(super) fn refusal_at_start(&mut self, call: &Call) -> Option<ToolResult> {
        // An approval lifts no block, not even one that an upgrade brought while its card waited.
        if call.scripted
            && call.approval.is_some()
            && let Err(blocked) = judge_command(call, TerminalApprovals::Risky)
        {
            return Some(*blocked);
        }
        self.hold(call).or_else(|| self.has_lost_its_subject(call).then(|| self.not_signed_in()))
    }

    /// An approved write keeps the subject that it was approved for.
    pub(super) fn has_lost_its_subject(&self, call: &Call) -> bool {
        self.workspace.tool(&call.tool).is_some_and(|tool| tool.policy.access == Access::Private)
            && call.approval.is_none()
            && call.given.is_none()
            && self.state.subject(self.now) != call.subject.as_deref()
    }

    /// A visitor who is sent their messages sees no steps, so they get one line for a turn's blocks.
    pub(super) fn mention_block(&mut self, result: &ToolResult) {
        let told = self.state.turn.as_ref().is_some_and(|turn| turn.told_of_block);
        if result.command_block().is_some() && self.state.capabilities.push && !told {
            self.say(Line::CommandBlocked);
        }
    }

    /// What the policy says of the result is copied in, so that it holds whatever version is live by then.
    pub(super) fn call_of(&self, tool: &Tool, number: u32, arguments: Value) -> Call {
        let write = tool.policy.effect == Effect::Write;
        let call = Call {
            number,
            tool: tool.name.clone(),
            arguments,
            version: self.workspace.version.clone(),
            subject: self.state.subject(self.now).map(str::to_owned),
            write,
            repeatable: !write || tool.policy.idempotent,
            wait_ms: tool.policy.wait_ms,
            scripted: tool.policy.scripted,
            approval: None,
            link_fields: tool.http().and_then(|http| http.respond.links.clone()),
            file_names: Vec::new(),
            ruled: !tool.policy.rules.is_empty(),
            waived: Vec::new(),
            given: None,
        };
        Call { file_names: facts::file_names(call.command()), ..call }
    }
}

/// Gives the reason to ask first, if there is one.
fn judge_command(call: &Call, approvals: TerminalApprovals) -> Result<Option<String>, Refusal> {
    let asking = match approvals {
        TerminalApprovals::Risky => Asking::Risky,
        TerminalApprovals::Always => Asking::Always,
        TerminalApprovals::Off => Asking::Off,
    };
    match classify(call.command().unwrap_or_default(), asking) {
        Verdict::Run => Ok(None),
        Verdict::Ask { reason } => Ok(Some(reason)),
        Verdict::Blocked { reason } => Err(refusal(ErrorKey::CommandBlocked, reason)),
        Verdict::Refused { reason } => Err(refusal(ErrorKey::CommandRefused, reason)),
    }
}

fn parse(arguments: &str) -> Result<Value, String> {
    if arguments.len() > ARGUMENTS_BYTES_MAX {
        return Err(format!("the arguments are over {ARGUMENTS_BYTES_MAX} bytes"));
    }
    let json = if arguments.trim().is_empty() { "{}" } else { arguments };
    serde_json::from_str(json).map_err(|error| format!("the arguments are not valid JSON ({error})"))
}

fn refusal(key: ErrorKey, message: impl Into<String>) -> Refusal {
    Box::new(ToolResult::error(key, message))
}
