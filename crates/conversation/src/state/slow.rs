//! Slow calls: those whose backend answered 202, and posts the result later.

use super::Conversation;
use super::waiting::Arrival;
use crate::{Call, Event, Millis, Terms};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Deferred {
    pub call: Call,
    pub since: Millis,
    pub expires_at: Millis,
    pub terms: Option<Terms>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Slow {
    pub deferred: Vec<Deferred>,
    /// Writes that were given up as unknown, whose result still counts. It outranks staff's word that one did not run.
    pub overdue: Vec<Call>,
}

impl Slow {
    pub fn find(&self, number: u32) -> Option<&Deferred> {
        self.deferred.iter().find(|deferred| deferred.call.number == number)
    }

    pub fn writes(&self) -> impl Iterator<Item = &Call> {
        self.deferred.iter().map(|deferred| &deferred.call).filter(|call| call.write)
    }

    pub fn overdue(&self, number: u32) -> Option<&Call> {
        self.overdue.iter().find(|call| call.number == number)
    }
}

impl Conversation {
    /// The slow call of this number, if its result would be taken now.
    pub fn awaited_call(&self, number: u32) -> Option<&Call> {
        let started = self.calls.iter().filter(|open| open.attempt.is_some()).map(|open| &open.call);
        let mut slow = started.chain(self.slow.deferred.iter().map(|it| &it.call)).chain(&self.slow.overdue);
        slow.find(|call| call.number == number && call.wait_ms.is_some())
    }

    /// The call of this number, if it has not ended.
    pub(super) fn unfinished_call(&self, number: u32) -> Option<&Call> {
        let open = self.calls.iter().map(|open| &open.call).find(|call| call.number == number);
        open.or(self.slow.find(number).map(|deferred| &deferred.call))
    }

    pub(super) fn result_prompted(&mut self, at: Millis, text: &str, terms: Terms) {
        let (text, terms, wakes) = (text.into(), Some(terms), self.agent_answers());
        // What the engine would say in the agent's place is not on those terms.
        self.unreported = None;
        self.waiting.items.push(Arrival { at, text, wakes, terms, ..Arrival::default() });
    }

    pub(super) fn call_deferred(&mut self, at: Millis, event: &Event) {
        let Event::CallDeferred { call, expires_at, result, terms, .. } = event else { return };
        let Some(index) = self.calls.iter().position(|open| open.call.number == *call) else { return };
        let call = self.calls.remove(index).call;
        if call.approval.is_none() {
            self.history.resolve(call.number, result);
        }
        self.slow.deferred.push(Deferred { call, since: at, expires_at: *expires_at, terms: *terms });
    }
}
