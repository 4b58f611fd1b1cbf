//! A slow call is answered 202. Its result comes by callback, or its time runs out.

use prusik_workspace::Line;

use super::Decision;
use super::writes::{is_twin, running};
use crate::{Actor, Call, ErrorKey, Event, Outcome, ResultKind, ToolAnswer, ToolResult};

const DEFERRED_MAX: usize = 10;

impl Decision<'_> {
    pub(super) fn defer(&mut self, call: &Call, wait_ms: i64) {
        let (expires_at, result) = (self.now.saturating_add(wait_ms), ToolResult::pending(ToolResult::UNDER_WAY));
        let (tool, terms) = (call.tool.clone(), self.terms);
        self.emit(Event::CallDeferred { call: call.number, tool, expires_at, result: result.clone(), terms });
        self.share_result(call, &result);
        // In the engine's own words, since a model may call it done.
        if call.write {
            self.say(Line::UnderWay);
        }
    }

    /// What the model is told in place of a call that must wait for a slow one's result.
    pub(super) fn wait_for_slow(&self, call: &Call) -> Option<ToolResult> {
        let deferred = &self.state.slow.deferred;
        if call.wait_ms.is_some() && deferred.iter().any(|earlier| is_twin(&earlier.call, call)) {
            return Some(running());
        }
        let policy = &self.workspace.tool(&call.tool)?.policy;
        // A backend's totals, like `calls`, lack a write that is still under way.
        let looks_back = !policy.given.is_empty() || policy.rules.iter().any(|rule| rule.require.names("calls"));
        let elsewhere = self.state.held_elsewhere.iter().filter(|held| held.running).map(|held| &held.tool);
        let mut under_way = self.state.slow.writes().map(|write| &write.tool).chain(elsewhere);
        let is_blind = call.write && looks_back && under_way.any(|tool| *tool == call.tool);
        let message = "Nothing ran, because an earlier request is still under way. It can be asked for again once that \
            has its result.";
        (is_blind || (call.wait_ms.is_some() && deferred.len() >= DEFERRED_MAX))
            .then(|| ToolResult::error(ErrorKey::TooManyPending, message))
    }

    pub(super) fn on_called_back(&mut self, number: u32, answer: &ToolAnswer) -> Outcome {
        let Some(call) = self.state.awaited_call(number).cloned() else { return Outcome::Stale };
        let answer = ToolAnswer { unknown: false, ..answer.clone() };
        if self.state.slow.overdue(number).is_some() {
            self.settle_late(&call, answer.result);
        } else if let Some(deferred) = self.state.slow.find(number) {
            let elapsed_ms = self.now.saturating_sub(deferred.since);
            self.terms = deferred.terms;
            self.finish(&call, ToolAnswer { elapsed_ms, ..answer });
        } else {
            // It has overtaken the 202.
            self.terms = self.state.outreach.filter(|_| call.approval.is_none());
            self.finish(&call, answer);
        }
        Outcome::Accepted
    }

    fn settle_late(&mut self, call: &Call, result: ToolResult) {
        let (ran, by) = (result.result == ResultKind::Ok, Actor { name: "the backend".into(), via: "callback".into() });
        let (number, tool) = (call.number, call.tool.clone());
        self.emit(Event::WriteSettled { call: number, tool, ran, by, result: Some(result.clone()) });
        result.data.iter().filter(|_| ran).for_each(|data| self.trust_result(call, data));
        self.report_result(call, &result, "of unknown outcome has its result after all");
    }

    pub(super) fn expire_slow_calls(&mut self) {
        while let Some(deferred) = self.state.slow.deferred.iter().find(|it| it.expires_at <= self.now).cloned() {
            let elapsed_ms = deferred.expires_at.saturating_sub(deferred.since);
            let detail = format!(
                "no callback came within {} s of the 202; check that the backend posts to Prusik-Callback, and that \
                 it can reach PRUSIK_PUBLIC_URL",
                elapsed_ms / 1000
            );
            let result = ToolResult::error("timeout", "No result came in time. Say that you could not get it.");
            let answer = ToolAnswer { detail: Some(detail), elapsed_ms, ..result.into() };
            self.terms = deferred.terms;
            if deferred.call.write {
                self.give_up_write(&deferred.call, answer);
            } else {
                self.finish(&deferred.call, answer);
            }
            self.terms = None;
        }
    }
}
