//! A call that breaks a rule of its tool does not reach the backend, whoever approves it.
//!
//! It is judged when its turn comes: before any card, and again after each approval, on fresh reads and under the
//! version that is then in force.

use prusik_rules::{Finding, Otherwise, Verdict};
use prusik_workspace::{Approver, Line, Tool};

use super::Decision;
use crate::{Call, ErrorKey, Event, GivenFor, Grounds, ResultKind, ToolResult, Trigger};

pub(super) enum Passage {
    /// For a read.
    Waits,
    Cleared,
    /// It was refused, or has become a pending request.
    Ended,
}

impl Decision<'_> {
    pub(super) fn apply_rules(&mut self, call: &Call) -> Passage {
        let workspace = self.workspace;
        let tool = workspace.tool(&call.tool);
        if !call.ruled && (call.approval.is_none() || tool.is_none_or(|tool| tool.policy.rules.is_empty())) {
            return Passage::Cleared;
        }
        let Some(tool) = tool.filter(|tool| tool.understood) else {
            self.turn_down(call, ToolResult::error(ErrorKey::UnknownTool, "The business has withdrawn this tool."));
            return Passage::Ended;
        };
        let Some(verdicts) = self.judge(tool, call) else { return Passage::Waits };
        let outcome = verdicts.iter().filter_map(Verdict::outcome).max();
        let decisive = verdicts.iter().filter(|verdict| verdict.outcome() == outcome);
        let decisive = Vec::from_iter(decisive.map(|verdict| verdict.rule.clone()));
        let message = message(tool, &verdicts);
        if !verdicts.is_empty() {
            self.emit(Event::RulesJudged { call: call.number, tool: call.tool.clone(), verdicts });
        }

        let own = tool.policy.approval.as_ref().filter(|_| call.approval.is_none());
        match (outcome, own) {
            (Some(Otherwise::Refuse), _) => self.stop(call, message),
            (Some(Otherwise::Handoff), _) => {
                self.stop(call, message);
                if let Some(rule) = decisive.into_iter().next().filter(|_| self.state.agent_answers()) {
                    self.request_handoff(Trigger::Rule { tool: call.tool.clone(), rule });
                }
                Passage::Ended
            }
            (Some(Otherwise::Staff), _) if self.state.closed.is_some() => self.stop(call, message),
            // The visitor's own approval comes first.
            (Some(Otherwise::Staff), _) if own.is_none_or(|own| own.by == Approver::Staff) => {
                let call = Call { waived: [&call.waived[..], &decisive].concat(), ..call.clone() };
                self.ask(tool, &tool.policy.staff_approval(), &call)
            }
            (_, Some(own)) => self.ask(tool, own, call),
            (_, None) => {
                if call.approval.is_none() {
                    self.emit(Event::CallAccepted(call.clone()));
                }
                Passage::Cleared
            }
        }
    }

    /// `None` while a read is under way. It starts the next one that is needed.
    fn judge(&mut self, tool: &Tool, call: &Call) -> Option<Vec<Verdict>> {
        let (state, workspace) = (&*self.state, self.workspace);
        if state.calls.iter().any(|open| open.call.given.as_ref().is_some_and(|given| given.call == call.number)) {
            return None;
        }
        let reads = &state.calls.iter().find(|open| open.call.number == call.number)?.reads;
        let Grounds { facts, unread } = state.grounds((workspace, tool), call, self.now, |given, _| {
            let read = reads.iter().find(|read| read.name == given.name && read.version == workspace.version)?;
            Some(read.result.as_ref().map_err(String::clone))
        });
        let Some((name, read, arguments)) = unread else {
            let rules = tool.policy.rules.iter();
            return Some(rules.map(|rule| rule.judge(&facts, call.waived.contains(&rule.name)).verdict).collect());
        };
        let (number, given) = (state.next_number, Some(GivenFor { call: call.number, name: name.into() }));
        let read = Call { subject: call.subject.clone(), ruled: false, given, ..self.call_of(read, number, arguments) };
        self.emit(Event::CallAccepted(read));
        self.emit(Event::CallStarted { call: number, attempt: 0 });
        None
    }

    fn stop(&mut self, call: &Call, message: String) -> Passage {
        self.turn_down(call, ToolResult::error(ErrorKey::RuleRefused, message));
        Passage::Ended
    }

    fn ask(&mut self, tool: &Tool, approval: &prusik_workspace::Approval, call: &Call) -> Passage {
        let result = self.request_approval(tool, approval, call.clone(), None);
        if call.approval.is_some() && result.result == ResultKind::Pending {
            self.refuse(call.number, call.tool.clone(), result);
            self.say(Line::SentToStaff);
            let text = format!("Your {} request has not run: staff must approve it too. You will be told.", call.tool);
            self.tell_model(text, false);
        } else {
            self.turn_down(call, result);
        }
        Passage::Ended
    }
}

/// What the model is told of a call that is stopped.
fn message(tool: &Tool, verdicts: &[Verdict]) -> String {
    let stopping = tool.policy.rules.iter().zip(verdicts).filter(|(_, verdict)| verdict.stops());
    let mut sentences = Vec::new();
    for (rule, verdict) in stopping {
        let unnamed = || format!("The business's rule {} does not allow this, so nothing ran.", rule.name);
        let sentence = if verdict.result == Finding::Error {
            ToolResult::UNJUDGED.into()
        } else {
            rule.message.clone().unwrap_or_else(unnamed)
        };
        sentences.extend((!sentences.contains(&sentence)).then_some(sentence));
    }
    if sentences.is_empty() {
        "It needs staff's approval, and the conversation has closed.".into()
    } else {
        sentences.join(" ")
    }
}
