//! What became of the writes that the agent's next reply may speak of.

use prusik_workspace::Line;

use super::Conversation;
use crate::{Ending, ErrorKey, Event, ResultKind, ToolResult};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Changes {
    /// One was against the rules, or the backend turned it down.
    failed: bool,
    /// One ended in an error that may have followed a change.
    erred: bool,
    /// One lacked something that can still be supplied, such as an argument or a sign-in.
    unready: bool,
    pending: bool,
    /// Or may have been.
    done: bool,
}

impl Changes {
    fn refused(&mut self, result: &ToolResult) {
        match (result.result, result.key()) {
            (ResultKind::Ok, _) | (_, Some(ErrorKey::OutcomeUnknown)) => self.done = true,
            (ResultKind::Pending, _) => self.pending = true,
            // No reply follows it.
            (_, Some(ErrorKey::Cancelled)) => {}
            (_, Some(ErrorKey::InvalidArguments | ErrorKey::NotSignedIn | ErrorKey::CutOff)) => self.unready = true,
            (ResultKind::Error, _) => self.failed = true,
        }
    }
}

impl Conversation {
    /// What the engine adds if the turn ends now, since the model may have called a write done that was not.
    pub(crate) fn disclaimer(&self) -> Option<Line> {
        let Changes { failed, erred, unready, pending, done } = self.changes;
        match (failed, unready, pending) {
            _ if done || self.closed.is_some() || self.calls.iter().any(|open| open.call.write) => None,
            _ if erred => failed.then_some(Line::WriteError),
            (true, _, _) if self.slow.writes().next().is_some() => Some(Line::OneFailed),
            (true, _, false) => Some(Line::WriteFailed),
            // It may have been the same write again, which is not held until its arguments are valid.
            (false, ..) if !self.held_here(false).is_empty() || !self.held_elsewhere.is_empty() => None,
            (true, _, true) | (false, true, false) => Some(Line::NothingChanged),
            (false, ..) => None,
        }
    }

    /// What the visitor hears when an approved write fails.
    pub(crate) fn failure_line(&self) -> Line {
        if self.changes.erred {
            return Line::WriteError;
        }
        let has_other = self.changes.done || self.calls.iter().any(|open| open.call.write);
        if has_other || self.slow.writes().next().is_some() { Line::OneFailed } else { Line::WriteFailed }
    }

    /// To be called before the event changes the rest of the state.
    pub(super) fn note_changes(&mut self, event: &Event) {
        let ending = match event {
            Event::CallFinished { call, .. } => self.unfinished_call(*call).filter(|call| call.write),
            _ => None,
        };
        let (scripted, changes) = (ending.map(|write| write.scripted), &mut self.changes);
        match event {
            Event::CallRefused { result, write: true, .. } => changes.refused(result),
            Event::CallFinished { answer, .. } => {
                if let Some(scripted) = scripted {
                    changes.done |= scripted || answer.unknown || answer.result.result == ResultKind::Ok;
                    changes.failed |= answer.result.result == ResultKind::Error;
                    changes.erred |= answer.result.may_follow_a_change();
                }
            }
            Event::Queued { line: Some(Line::WriteFailed | Line::OneFailed | Line::WriteError), .. } => {
                (changes.failed, changes.unready) = (false, false)
            }
            // The next turn answers in its place.
            Event::TurnEnded { ending: Ending::Overtaken } => {}
            Event::TurnEnded { .. } => *changes = Changes::default(),
            Event::VisitorSaid { handled: false, .. } if self.turn.is_none() && !self.owes_reply => {
                *changes = Changes::default();
            }
            _ => {}
        }
    }
}
