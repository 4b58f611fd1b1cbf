//! Coming back from a backup. Whatever was unfinished then may have happened since, so none of it goes on.

use super::Decision;
use crate::state::Step;
use crate::{DiscardReason, Ending, ErrorKey, Event, Need, Outcome, ToolAnswer, ToolResult};

/// More numbers than a conversation takes between a backup and its restore.
const SKIPPED_NUMBERS: u32 = 100_000;
const CAUSE: &str = "the data was restored or repaired";

impl Decision<'_> {
    pub(super) fn on_restored(&mut self) -> Outcome {
        let state = &self.state;
        let dropped = state.is_busy() || !state.approvals.pending.is_empty() || !state.slow.deferred.is_empty();
        self.void_approvals(CAUSE, |_| true);
        let deferred = self.state.slow.deferred.iter().map(|deferred| &deferred.call);
        for call in self.state.calls.iter().map(|open| &open.call).chain(deferred).cloned().collect::<Vec<_>>() {
            let result =
                ToolResult::error(ErrorKey::OutcomeUnknown, "It is not known whether this was done. Do not repeat it.");
            let answer = ToolAnswer { unknown: call.write, detail: Some(CAUSE.into()), ..result.into() };
            self.record_end(&call, answer);
        }
        if let Some(turn) = &self.state.turn {
            if let Step::Checking { message, .. } = turn.step {
                self.emit(Event::Discarded { message, reason: DiscardReason::Takeover });
            }
            self.emit(Event::TurnEnded { ending: Ending::Interrupted });
        }
        while let Some(id) = self.state.outbox.queue.front().map(|head| head.next_try()) {
            let reason = format!("{CAUSE}, after which this may have been sent. Check whether the visitor has it");
            self.fail(id, reason);
        }
        // Numbers make up idempotency keys, and a backend may have seen the next ones, also after an earlier restore.
        let [high, low, ..] = self.random("restored");
        let skipped = SKIPPED_NUMBERS + u32::from(u16::from_be_bytes([high, low])) * 16;
        self.emit(Event::Restored { next_number: self.state.next_number.saturating_add(skipped), dropped });
        if dropped && self.state.needs().is_empty() {
            self.need(Need::Unanswered);
        }
        let text = "Later messages of this conversation may have been lost, and requests may have been carried out \
            since. Look things up again before you rely on them.";
        self.tell_model(text.into(), false);
        Outcome::Accepted
    }
}
