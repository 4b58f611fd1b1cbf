//! What has arrived and is not yet in the model's history. Nothing leaves here unread or unjudged.

use crate::prompt::NotePurpose;
use crate::{Attachment, Content, Millis, Reading, Terms};

/// A burst is answered after this many quiet periods at most, however long the visitor keeps writing.
const QUIET_PERIODS_MAX: Millis = 5;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Waiting {
    pub items: Vec<Arrival>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Arrival {
    pub number: u32,
    pub at: Millis,
    pub written_at: Option<Millis>,
    pub from_visitor: bool,
    pub external_id: Option<String>,
    pub text: String,
    /// The engine's lines about it, shown before the text and never judged.
    pub preamble: Vec<String>,
    pub attachments: Vec<Attachment>,
    pub readings: Vec<Reading>,
    pub unjudged: bool,
    /// It calls for an answer.
    pub wakes: bool,
    pub purpose: NotePurpose,
    /// Present on the business's prompt.
    pub terms: Option<Terms>,
}

impl Arrival {
    pub fn is_unread(&self) -> bool {
        !self.attachments.is_empty() && self.readings.is_empty()
    }

    /// Exactly what the visitor sent: their words, and the names and text of their files.
    pub fn own_words(&self) -> String {
        let names = self.attachments.iter().filter_map(|attachment| attachment.name.as_deref());
        let contents = self.readings.iter().filter_map(|reading| match &reading.content {
            Content::Text { text } => Some(text.as_str()),
            Content::Image | Content::Unreadable { .. } => None,
        });
        let words = [self.text.as_str()].into_iter().chain(names).chain(contents);
        words.filter(|text| !text.trim().is_empty()).collect::<Vec<_>>().join("\n")
    }

    pub fn needs_judging(&self) -> bool {
        self.unjudged && !self.is_unread() && !self.own_words().is_empty()
    }

    pub fn is_ready(&self) -> bool {
        !self.is_unread() && !self.needs_judging()
    }
}

impl Waiting {
    pub fn note(&mut self, at: Millis, text: String, wakes: bool) {
        self.note_for(NotePurpose::Other, at, text, wakes);
    }

    pub fn note_for(&mut self, purpose: NotePurpose, at: Millis, text: String, wakes: bool) {
        self.items.push(Arrival { at, text, wakes, purpose, ..Arrival::default() });
    }

    pub fn get(&self, number: u32) -> Option<&Arrival> {
        self.items.iter().find(|arrival| arrival.number == number)
    }

    pub fn get_mut(&mut self, number: u32) -> Option<&mut Arrival> {
        self.items.iter_mut().find(|arrival| arrival.number == number)
    }

    pub fn withdraw(&mut self, external_id: &str) -> Option<Arrival> {
        let index = self.items.iter().position(|arrival| arrival.external_id.as_deref() == Some(external_id))?;
        Some(self.items.remove(index))
    }

    pub fn wakes(&self) -> bool {
        self.items.iter().any(|arrival| arrival.wakes)
    }

    pub fn all_ready(&self) -> bool {
        self.items.iter().all(Arrival::is_ready)
    }

    /// Whether something that the guardrail has cleared calls for an answer.
    pub fn overtakes(&self) -> bool {
        self.items.iter().any(|arrival| arrival.wakes && arrival.is_ready())
    }

    /// When the visitor's burst counts as over.
    pub fn quiet_at(&self, quiet_ms: Millis) -> Option<Millis> {
        let mut times = self.items.iter().filter(|a| a.wakes && a.from_visitor).map(|arrival| arrival.at);
        let first = times.next()?;
        Some((times.next_back().unwrap_or(first) + quiet_ms).min(first + QUIET_PERIODS_MAX * quiet_ms))
    }

    pub fn silence(&mut self) {
        self.items.iter_mut().for_each(|arrival| arrival.wakes = false);
    }

    pub fn take_ready(&mut self) -> Vec<Arrival> {
        let ready = self.items.iter().take_while(|arrival| arrival.is_ready()).count();
        self.items.drain(..ready).collect()
    }
}
