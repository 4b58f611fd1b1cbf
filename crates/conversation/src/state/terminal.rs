//! What the terminal adds to the fold: steps for the visitor, file names for replies, and uploads for the work folder.

use super::Conversation;
use super::waiting::Arrival;
use crate::facts::FILE_NAMES_MAX;
use crate::transcript::{Shown, StepOutcome};
use crate::{Event, Millis, ResultKind};

const UPLOADS_WAITING_MAX: usize = 100;

/// An upload that belongs in the work folder.
#[derive(Debug, Clone, PartialEq)]
pub struct WorkFile {
    pub media: String,
    /// As its sender gave it.
    pub name: String,
}

/// A file follows its message to the model, so one that the guardrail blocks never reaches a command.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Uploads {
    /// Until the model is next asked with the visitor signed in.
    waiting: Vec<WorkFile>,
    due: Vec<WorkFile>,
}

impl Uploads {
    pub fn admit(&mut self, arrival: &Arrival) {
        for (attachment, reading) in arrival.attachments.iter().zip(&arrival.readings) {
            let Some(media) = &reading.media else { continue };
            let name = attachment.name.clone().unwrap_or_else(|| media.mime.replace('/', "."));
            self.waiting.push(WorkFile { media: media.id.clone(), name });
        }
        self.waiting.drain(..self.waiting.len().saturating_sub(UPLOADS_WAITING_MAX));
    }
}

impl Conversation {
    /// The subject, and the files to put in their work folder before the model is asked.
    pub fn uploads_due(&self) -> Option<(&str, &[WorkFile])> {
        let subject = &self.identity.as_ref().filter(|_| !self.uploads.due.is_empty())?.subject;
        Some((subject, &self.uploads.due))
    }

    /// The last subject that signed in, even if their token has run out.
    pub fn known_subject(&self) -> Option<&str> {
        self.identity.as_ref().map(|identity| identity.subject.as_str())
    }

    pub(super) fn move_uploads(&mut self, at: Millis, event: &Event) {
        match event {
            Event::ModelAsked { .. } if self.subject(at).is_some() => {
                self.uploads.due.append(&mut self.uploads.waiting)
            }
            Event::ModelAnswered { .. } | Event::ModelFailed { .. } => self.uploads.due.clear(),
            _ => {}
        }
    }

    pub(super) fn learn_file_names(&mut self, event: &Event) {
        let names = match event {
            Event::ApprovalRequested(approval) => &approval.call.file_names,
            Event::CallAccepted(call) => &call.file_names,
            Event::CallFinished { file_names, .. } => file_names,
            _ => return,
        };
        let room = FILE_NAMES_MAX.saturating_sub(self.links.file_names.len());
        self.links.file_names.extend(names.iter().take(room).cloned());
    }
}

pub(super) fn shows_step(event: &Event) -> Option<Shown> {
    let (shown, outcome) = match event {
        Event::CallRefused { shown, .. } => (shown, StepOutcome::Blocked),
        Event::CallFinished { shown, answer, .. } if answer.unknown => (shown, StepOutcome::Unknown),
        Event::CallFinished { shown, answer, .. } if answer.result.result == ResultKind::Ok => {
            (shown, StepOutcome::Done)
        }
        Event::CallFinished { shown, .. } => (shown, StepOutcome::Failed),
        _ => return None,
    };
    shown.as_ref().map(|shown| Shown::Step { command: shown.command.clone(), outcome, reason: shown.reason.clone() })
}
