//! What the terminal adds to the fold: steps for the visitor, file names for replies, and uploads for the work folder.

use prusik_checks::{bad_links, bad_links_in_command};

use super::Conversation;
use super::waiting::Arrival;
use crate::transcript::{Shown, StepOutcome};
use crate::{Event, Millis, ResultKind, TERMINAL};

const SHOWN_CHARS_MAX: usize = 500;
const FILE_NAMES_MAX: usize = 1000;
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
        let texts: Vec<&str> = match event {
            Event::ApprovalRequested(approval) => approval.call.command().into_iter().collect(),
            Event::CallAccepted(call) => call.command().into_iter().collect(),
            Event::CallFinished { tool, answer, .. } if tool == TERMINAL => {
                let Some(data) = &answer.result.data else { return };
                let files = data["output_files"].as_array().into_iter().flatten();
                files.chain([&data["output"]]).filter_map(|text| text.as_str()).collect()
            }
            _ => return,
        };
        // Only what would be a link but for its file ending: a file named `example.com` gains nothing.
        let found = texts.into_iter().flat_map(|text| bad_links(text, &[])).map(|violation| violation.text);
        let names = found.filter(|name| bad_links_in_command(name, &[]).is_empty());
        let room = FILE_NAMES_MAX.saturating_sub(self.links.file_names.len());
        self.links.file_names.extend(names.take(room));
    }

    pub(super) fn shows_step(&self, event: &Event) -> Option<Shown> {
        let (number, outcome, reason) = match event {
            Event::CallRefused { call, result, .. } => (*call, StepOutcome::Blocked, Some(result.command_block()?)),
            Event::CallFinished { call, tool, answer } if tool == TERMINAL => {
                let outcome = match answer.result.result {
                    _ if answer.unknown => StepOutcome::Unknown,
                    ResultKind::Ok => StepOutcome::Done,
                    ResultKind::Error | ResultKind::Pending => StepOutcome::Failed,
                };
                (*call, outcome, None)
            }
            _ => return None,
        };
        let open = self.calls.iter().find(|open| open.call.number == number).map(|open| &open.call.arguments);
        let command = open.or_else(|| self.history.arguments(number)).and_then(|given| given["command"].as_str());
        Some(Shown::Step {
            command: without_links(command.unwrap_or_default()),
            outcome,
            reason: reason.map(without_links),
        })
    }
}

/// These are the model's words, and no reply check has seen them.
fn without_links(text: &str) -> String {
    let mut text = match text.char_indices().nth(SHOWN_CHARS_MAX) {
        Some((end, _)) => format!("{} …", &text[..end]),
        None => text.to_owned(),
    };
    for link in bad_links_in_command(&text, &[]) {
        text = text.replace(&link.text, "[…]");
    }
    if bad_links_in_command(&text, &[]).is_empty() { text } else { "[…]".into() }
}
