//! Tool calls: in what order they run, and what follows from their results. `policy.rs` says which may.

use prusik_workspace::{CoreTool, Effect, Line, Run};

use super::Decision;
use super::rules::Passage;
use super::writes::is_twin;
use crate::prompt::Answer;
use crate::{Call, ErrorKey, Event, Outcome, ResultKind, ToolAnswer, ToolResult, Trigger, facts};

impl Decision<'_> {
    pub(super) fn on_calls(&mut self, first: u32, answer: &Answer) {
        let (mut handoff, mut offers, mut settled) = (None, Vec::new(), 0);
        for ((number, requested), index) in (first..).zip(&answer.calls).zip(0..) {
            let result = match self.admit(answer, index, number, requested) {
                Ok((Run::Core(CoreTool::Handoff), call)) => {
                    handoff = Some(call.arguments["reason"].as_str().unwrap_or_default().to_owned());
                    ToolResult::ok(Some("A person was asked to take over.".into()), None)
                }
                Ok((Run::Core(CoreTool::Remember), call)) => self.remember(&call),
                Ok((Run::Core(CoreTool::Forget), call)) => self.forget(&call),
                Ok((Run::Core(CoreTool::OfferChoices), call)) => {
                    offers.push(call);
                    continue;
                }
                Ok((Run::Http(_) | Run::Knowledge | Run::Terminal, call)) => {
                    self.emit(if call.ruled { Event::CallProposed(call) } else { Event::CallAccepted(call) });
                    continue;
                }
                Err(result) => *result,
            };
            settled += usize::from(result.result == ResultKind::Ok);
            self.refuse(number, requested.name.clone(), result);
        }
        let alone = settled + 1 == answer.calls.len() && handoff.is_none() && self.state.agent_answers();
        offers.into_iter().for_each(|call| self.offer_choices(call, alone));
        if let Some(reason) = handoff {
            self.request_handoff(Trigger::Model { reason });
        }
    }

    pub(super) fn refuse(&mut self, call: u32, tool: String, result: ToolResult) {
        let open = self.state.calls.iter().find(|open| open.call.number == call).map(|open| &open.call);
        let policy = self.workspace.offered_tool(&tool).map(|tool| &tool.policy);
        let write = open.map(|open| open.write && !open.scripted);
        let write = write.unwrap_or(policy.is_some_and(|policy| policy.effect == Effect::Write && !policy.scripted));
        let open = open.map(|open| &open.arguments);
        let command = open.or_else(|| self.state.history.arguments(call)).and_then(|given| given["command"].as_str());
        let shown = result.command_block().map(|why| facts::shown_command(command.unwrap_or_default(), Some(why)));
        self.emit(Event::CallRefused { call, tool, result: result.clone(), write, shown });
        self.mention_block(&result);
        self.mention_hold(&result);
    }

    /// Ends a call that was waiting for its turn.
    pub(super) fn turn_down(&mut self, call: &Call, result: ToolResult) {
        let text = format!("Your approved {} request did not run. Tell the visitor: {}", call.tool, result.to_json());
        let has_failed = result.result == ResultKind::Error && result.key() != Some(ErrorKey::OutcomeUnknown);
        self.refuse(call.number, call.tool.clone(), result);
        if call.approval.is_some() {
            if has_failed && !call.scripted {
                self.say(self.state.failure_line());
            }
            self.tell_model(text, true);
        }
    }

    /// Reads run side by side. A write waits for all before it, and holds up all after it. So does a call that has
    /// rules, which are then judged on all that came before it.
    pub(super) fn start_calls(&mut self) {
        let mut index = 0;
        while let Some(open) = self.state.calls.get(index) {
            let (number, write) = (open.call.number, open.call.write);
            if (write || open.call.ruled) && index > 0 {
                return;
            }
            if open.attempt.is_none() {
                let call = open.call.clone();
                if let Some(result) = self.refusal_at_start(&call) {
                    self.turn_down(&call, result);
                    continue;
                }
                self.terms = self.state.outreach.filter(|_| call.approval.is_none());
                let passage = self.apply_rules(&call);
                self.terms = None;
                match passage {
                    Passage::Waits => return,
                    Passage::Ended => continue,
                    Passage::Cleared => self.emit(Event::CallStarted { call: number, attempt: 0 }),
                }
            }
            if write {
                return;
            }
            index += 1;
        }
    }

    pub(super) fn cancel_unstarted_calls(&mut self) {
        let unstarted = self.state.calls.iter().filter(|open| open.attempt.is_none() && open.call.approval.is_none());
        for (call, tool) in unstarted.map(|open| (open.call.number, open.call.tool.clone())).collect::<Vec<_>>() {
            let result =
                ToolResult::error(ErrorKey::Cancelled, "It did not run, because you were no longer answering.");
            self.refuse(call, tool, result);
        }
    }

    pub(super) fn on_tool_answered(&mut self, number: u32, attempt: u32, answer: &ToolAnswer) -> Outcome {
        let open = self.state.calls.iter().find(|open| open.call.number == number && open.attempt == Some(attempt));
        let Some(call) = open.map(|open| open.call.clone()) else { return Outcome::Stale };
        self.terms = self.state.outreach.filter(|_| call.approval.is_none());
        if let Some(wait_ms) = call.wait_ms.filter(|_| answer.result.result == ResultKind::Pending) {
            self.defer(&call, wait_ms);
        // An error on a later attempt says nothing of the one that went unanswered.
        } else if call.write && (answer.unknown || (attempt > 0 && answer.result.result != ResultKind::Ok)) {
            self.outcome_unknown(&call, attempt, answer.clone());
        } else {
            self.finish(&call, ToolAnswer { unknown: false, ..answer.clone() });
        }
        Outcome::Accepted
    }

    pub(super) fn recover_calls(&mut self) {
        // The engine may have been down for long, and rules are judged on fresh reads.
        let half_read = self.state.calls.iter().filter(|open| open.attempt.is_none() && !open.reads.is_empty());
        for call in half_read.map(|open| open.call.clone()).collect::<Vec<_>>() {
            // Its arguments may have come from a read that is now dropped.
            let is_its_read = |read: &&Call| read.given.as_ref().is_some_and(|given| given.call == call.number);
            if let Some(read) = self.state.calls.iter().map(|open| &open.call).find(is_its_read).cloned() {
                self.refuse(read.number, read.tool, ToolResult::error(ErrorKey::Cancelled, "The engine restarted."));
            }
            self.emit(Event::CallProposed(call));
        }
        let started = self.state.calls.iter().filter_map(|open| Some((open.call.clone(), open.attempt?)));
        for (call, attempt) in started.collect::<Vec<_>>() {
            let result = ToolResult::error(ErrorKey::NotSignedIn, "The visitor's sign-in has expired.");
            let detail = Some("the engine stopped while the call was under way".into());
            let mut answer = ToolAnswer { unknown: call.write, detail, ..result.into() };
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
        let (result, was_deferred) = (answer.result.clone(), self.state.slow.find(call.number).is_some());
        self.record_end(call, answer);
        if call.given.is_some() {
            return;
        }
        if let (ResultKind::Ok, Some(data), false) = (result.result, &result.data, call.scripted) {
            self.trust_result(call, data);
        }
        if call.write && !call.scripted && !was_deferred {
            self.share_result(call, &result);
        }
        if was_deferred {
            self.report_result(call, &result, "is no longer under way");
        } else if call.approval.is_some() {
            self.report_result(call, &result, "was approved");
        }
    }

    /// For a result that the model is not waiting for.
    pub(super) fn report_result(&mut self, call: &Call, result: &ToolResult, news: &str) {
        // In the engine's own words, since a model may call it done.
        if self.state.unreported == Some(Line::WriteFailed) && !call.scripted {
            self.say(self.state.failure_line());
        }
        let text = format!("Your {} request {news}. Tell the visitor its result: {}", call.tool, result.to_json());
        match self.terms.filter(|_| call.approval.is_none()) {
            Some(terms) => self.emit(Event::ResultPrompted { text, terms }),
            None => self.tell_model(text, true),
        }
    }

    /// A write that one answer asks for twice runs once, and both calls get its result.
    pub(super) fn share_result(&mut self, call: &Call, result: &ToolResult) {
        let waiting = self.state.calls.iter().filter(|open| open.attempt.is_none() && open.call.approval.is_none());
        let twins: Vec<u32> = waiting.filter(|open| is_twin(&open.call, call)).map(|open| open.call.number).collect();
        for twin in twins {
            let (tool, result) = (call.tool.clone(), result.clone());
            self.emit(Event::CallRefused { call: twin, tool, result, write: true, shown: None });
        }
    }
}
