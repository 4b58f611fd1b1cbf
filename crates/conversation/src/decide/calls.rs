//! Tool calls: which may run, and in what order.

use prusik_workspace::{Access, Effect, Line};
use serde_json::Value;

use super::Decision;
use super::links::strings;
use super::terminal::block_despite_approval;
use super::turn::ROUNDS_MAX;
use super::writes::is_twin;
use crate::prompt::{Answer, RequestedCall};
use crate::{
    Call, Event, HANDOFF, KNOWLEDGE_LOOKUP, Outcome, ResultKind, TERMINAL, ToolAnswer, ToolResult, Trigger, facts,
};

const CALLS_PER_ANSWER_MAX: usize = 32;
const ARGUMENTS_BYTES_MAX: usize = 32 * 1024;

impl Decision<'_> {
    pub(super) fn on_calls(&mut self, first: u32, answer: &Answer) {
        let rounds_spent = self.state.turn.as_ref().is_some_and(|turn| turn.rounds > ROUNDS_MAX);
        let hands_off = self.workspace.agent.handoff.is_some() && !answer.cut_off;
        let mut handoff = None;
        for ((number, requested), index) in (first..).zip(&answer.calls).zip(0..) {
            let verdict = if answer.cut_off {
                Err(ToolResult::error(
                    "cut_off",
                    "Your answer was cut off at the length limit, so nothing ran. Be briefer.",
                )
                .into())
            } else if hands_off && requested.name == HANDOFF {
                let arguments = parse(&requested.arguments).unwrap_or_default();
                handoff = Some(arguments["reason"].as_str().unwrap_or_default().to_owned());
                Err(ToolResult::ok(Some("A person was asked to take over.".into()), None).into())
            } else if rounds_spent || index >= CALLS_PER_ANSWER_MAX {
                Err(ToolResult::error("too_many_calls", "Too many tool calls. Answer with what you have.").into())
            } else {
                self.validate(number, requested)
            };
            match verdict.and_then(|call| self.require_approval(call)) {
                Ok(call) => self.emit(Event::CallAccepted(call)),
                Err(result) => self.refuse(number, requested.name.clone(), *result),
            }
        }
        if let Some(reason) = handoff {
            self.request_handoff(Trigger::Model { reason });
        }
    }

    fn refuse(&mut self, call: u32, tool: String, result: ToolResult) {
        let open = self.state.calls.iter().find(|open| open.call.number == call).map(|open| &open.call.arguments);
        let command = open.or_else(|| self.state.history.arguments(call)).and_then(|given| given["command"].as_str());
        let shown = result.command_block().map(|why| facts::shown_command(command.unwrap_or_default(), Some(why)));
        self.emit(Event::CallRefused { call, tool, result: result.clone(), shown });
        self.mention_block(&result);
        self.mention_hold(&result);
    }

    fn validate(&mut self, number: u32, requested: &RequestedCall) -> Result<Call, Box<ToolResult>> {
        let invalid = |problem: String| ToolResult::error("invalid_arguments", format!("Nothing ran: {problem}."));
        let tool = self.workspace.tool(&requested.name);
        let looks_up = requested.name == KNOWLEDGE_LOOKUP && self.workspace.agent.knowledge_lookup;
        let terminal = requested.name == TERMINAL && self.workspace.agent.terminal;
        if tool.is_none() && !looks_up && !terminal {
            return Err(ToolResult::error(
                "unknown_tool",
                "There is no such tool. Use one of those that you were given.",
            )
            .into());
        }
        let mut arguments = parse(&requested.arguments).map_err(invalid)?;
        tool.inspect(|tool| tool.settle_arguments(&mut arguments));
        self.mark_links(strings(&arguments));

        let write = terminal || tool.is_some_and(|tool| tool.effect == Effect::Write);
        let parameter = if terminal { "command" } else { "query" };
        match tool {
            Some(tool) => tool.check_arguments(&arguments).map_err(invalid)?,
            None if arguments[parameter].is_string() => {}
            None => return Err(invalid(format!("{parameter} must be a string")).into()),
        }
        let subject = self.state.subject(self.now).map(str::to_owned);
        if subject.is_none() && self.is_private(&requested.name) {
            return Err(self.not_signed_in().into());
        }
        let call = Call {
            number,
            tool: requested.name.clone(),
            file_names: facts::file_names(arguments["command"].as_str().filter(|_| terminal)),
            arguments,
            version: self.workspace.version.clone(),
            subject,
            write,
            repeatable: !write || tool.is_some_and(|tool| tool.idempotent),
            approval: None,
            link_fields: tool.and_then(|tool| tool.respond.links.clone()),
        };
        self.carry_links(&call);
        self.hold(&call).map_or(Ok(call), |result| Err(result.into()))
    }

    /// Reads run side by side. A write waits for all before it, and holds up all after it.
    pub(super) fn start_calls(&mut self) {
        let mut index = 0;
        while let Some(open) = self.state.calls.get(index) {
            let (number, write) = (open.call.number, open.call.write);
            if write && index > 0 {
                return;
            }
            if open.attempt.is_none() {
                let call = open.call.clone();
                let lost_subject = self.has_lost_its_subject(&call);
                let refusal = block_despite_approval(&call).or_else(|| self.hold(&call));
                if let Some(result) = refusal.or_else(|| lost_subject.then(|| self.not_signed_in())) {
                    let text = format!(
                        "Your approved {} request did not run. Tell the visitor: {}",
                        call.tool,
                        result.to_json()
                    );
                    self.refuse(number, call.tool, result);
                    if call.approval.is_some() {
                        self.tell_model(text, true);
                    }
                    continue;
                }
                self.emit(Event::CallStarted { call: number, attempt: 0 });
            }
            if write {
                return;
            }
            index += 1;
        }
    }

    fn is_private(&self, tool: &str) -> bool {
        tool == TERMINAL || self.workspace.tool(tool).is_some_and(|tool| tool.access == Access::Private)
    }

    /// An approved write keeps the subject that it was approved for.
    pub(super) fn has_lost_its_subject(&self, call: &Call) -> bool {
        self.is_private(&call.tool)
            && call.approval.is_none()
            && self.state.subject(self.now) != call.subject.as_deref()
    }

    pub(super) fn cancel_unstarted_calls(&mut self) {
        let unstarted = self.state.calls.iter().filter(|open| open.attempt.is_none() && open.call.approval.is_none());
        for (call, tool) in unstarted.map(|open| (open.call.number, open.call.tool.clone())).collect::<Vec<_>>() {
            let result = ToolResult::error("cancelled", "It did not run, because you were no longer answering.");
            self.refuse(call, tool, result);
        }
    }

    pub(super) fn on_tool_answered(&mut self, number: u32, attempt: u32, answer: &ToolAnswer) -> Outcome {
        let open = self.state.calls.iter().find(|open| open.call.number == number && open.attempt == Some(attempt));
        let Some(call) = open.map(|open| open.call.clone()) else { return Outcome::Stale };
        self.terms = self.state.outreach.filter(|_| call.approval.is_none());
        // An error on a later attempt says nothing of the one that went unanswered.
        if call.write && (answer.unknown || (attempt > 0 && answer.result.result != ResultKind::Ok)) {
            self.outcome_unknown(&call, attempt, answer.clone());
        } else {
            self.finish(&call, ToolAnswer { unknown: false, ..answer.clone() });
        }
        Outcome::Accepted
    }

    pub(super) fn recover_calls(&mut self) {
        let started = self.state.calls.iter().filter_map(|open| Some((open.call.clone(), open.attempt?)));
        for (call, attempt) in started.collect::<Vec<_>>() {
            let mut answer = ToolAnswer {
                result: ToolResult::error("not_signed_in", "The visitor's sign-in has expired."),
                status: None,
                unknown: call.write,
                detail: Some("the engine stopped while the call was under way".into()),
                elapsed_ms: 0,
            };
            if call.write {
                self.outcome_unknown(&call, attempt, answer);
            } else if self.has_lost_its_subject(&call) {
                answer.result = self.not_signed_in();
                self.finish(&call, answer);
            }
        }
    }

    pub(super) fn record_end(&mut self, call: &Call, answer: ToolAnswer) {
        let shown = call.command().map(|command| facts::shown_command(command, None));
        let file_names = call.command().map(|_| facts::file_names_of_output(&answer.result)).unwrap_or_default();
        self.emit(Event::CallFinished { call: call.number, tool: call.tool.clone(), answer, shown, file_names });
    }

    pub(super) fn finish(&mut self, call: &Call, answer: ToolAnswer) {
        let result = answer.result.clone();
        self.record_end(call, answer);
        // A command prints whatever the model likes, so its output vouches for nothing.
        if let (ResultKind::Ok, Some(data), None) = (result.result, &result.data, call.command()) {
            self.trust_result(call, data);
        }
        if call.write && call.command().is_none() {
            self.share_result(call, &result);
        }
        if call.approval.is_some() {
            // In the engine's own words, since a model may call it done. A command that ends in an error has still run.
            if self.state.unreported == Some(Line::WriteFailed) && call.command().is_none() {
                self.say(Line::WriteFailed);
            }
            let text =
                format!("Your {} request was approved. Tell the visitor its result: {}", call.tool, result.to_json());
            self.tell_model(text, true);
        }
    }

    /// A write that one answer asks for twice runs once, and both calls get its result.
    fn share_result(&mut self, call: &Call, result: &ToolResult) {
        let waiting = self.state.calls.iter().filter(|open| open.attempt.is_none() && open.call.approval.is_none());
        let twins: Vec<u32> = waiting.filter(|open| is_twin(&open.call, call)).map(|open| open.call.number).collect();
        for twin in twins {
            self.emit(Event::CallRefused { call: twin, tool: call.tool.clone(), result: result.clone(), shown: None });
        }
    }
}

fn parse(arguments: &str) -> Result<Value, String> {
    if arguments.len() > ARGUMENTS_BYTES_MAX {
        return Err(format!("the arguments are over {ARGUMENTS_BYTES_MAX} bytes"));
    }
    let json = if arguments.trim().is_empty() { "{}" } else { arguments };
    serde_json::from_str(json).map_err(|error| format!("the arguments are not valid JSON ({error})"))
}
