//! The bounded window of the past that the model is shown.
//!
//! A call and its result live in one entry, so no trimming can part them.

use std::collections::VecDeque;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::waiting::Arrival;
use crate::prompt::{Answer, Image, Message, NotePurpose, PastCall};
use crate::{AttachmentKind, Content, Millis, ResultKind, Said, ToolResult};

const ENTRIES_MAX: usize = 100;
const BYTES_MAX: usize = 120_000;
const IMAGES_MAX: usize = 10;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct History {
    entries: VecDeque<Entry>,
}

#[derive(Debug, Clone, PartialEq)]
enum Entry {
    Visitor {
        at: Millis,
        external_id: Option<String>,
        text: String,
        images: Vec<Image>,
    },
    Note {
        text: String,
        purpose: NotePurpose,
    },
    /// What the visitor was sent in their previous conversation.
    SentEarlier {
        at: Millis,
        text: String,
    },
    Agent {
        number: u32,
        text: String,
        calls: Vec<Exchange>,
        opaque: Option<Value>,
    },
}

#[derive(Debug, Clone, PartialEq)]
struct Exchange {
    number: u32,
    call: PastCall,
    /// Its JSON, and whether it is an error.
    result: Option<(String, bool)>,
    bytes: usize,
}

impl Entry {
    fn bytes(&self) -> usize {
        match self {
            Self::Visitor { text, .. } | Self::Note { text, .. } | Self::SentEarlier { text, .. } => text.len(),
            Self::Agent { text, calls, .. } => text.len() + calls.iter().map(|call| call.bytes).sum::<usize>(),
        }
    }
}

impl History {
    /// Starts with the end of the visitor's previous conversation.
    pub fn after(exchange: Vec<Said>) -> Self {
        let entry = |Said { at, by_visitor, external_id, text }| match by_visitor {
            true => Entry::Visitor {
                at,
                external_id,
                text: format!("[In an earlier conversation]\n{text}"),
                images: Vec::new(),
            },
            false => Entry::SentEarlier { at, text },
        };
        Self { entries: exchange.into_iter().map(entry).collect() }
    }

    /// The latest that came one after another.
    pub fn last_visitor_messages(&self) -> Vec<Said> {
        let said = |entry: &Entry| match entry {
            Entry::Visitor { at, external_id, text, .. } => {
                Some(Said { at: *at, by_visitor: true, external_id: external_id.clone(), text: text.clone() })
            }
            _ => None,
        };
        let mut run: Vec<Said> =
            self.entries.iter().rev().map(said).skip_while(Option::is_none).map_while(|said| said).collect();
        run.reverse();
        run
    }

    pub fn visitor_messages(&self) -> impl Iterator<Item = &str> {
        self.entries
            .iter()
            .filter_map(|entry| if let Entry::Visitor { text, .. } = entry { Some(&**text) } else { None })
    }

    pub fn admit(&mut self, arrival: Arrival) {
        let mut lines: Vec<String> = arrival.preamble.iter().map(|line| format!("[{line}]")).collect();
        lines.extend((!arrival.text.is_empty()).then_some(arrival.text));
        if !arrival.from_visitor {
            return self.entries.push_back(Entry::Note { text: lines.join("\n"), purpose: arrival.purpose });
        }
        let mut images = Vec::new();
        for (attachment, reading) in arrival.attachments.iter().zip(arrival.readings) {
            let name = attachment.name.as_ref().map(|name| format!(" named {name:?}")).unwrap_or_default();
            let sent = format!("The visitor sent {}{name}", noun(attachment.kind));
            lines.push(match reading.content {
                Content::Text { text } => format!("[{sent}. It says:]\n{text}"),
                Content::Unreadable { reason } => format!("[{sent}, which you cannot open: {reason}]"),
                Content::Image => {
                    images.extend(reading.media.map(|m| Image { media: m.id, mime: m.mime, bytes: Vec::new() }));
                    format!("[{sent}.]")
                }
            });
        }
        let (at, external_id) = (arrival.written_at.unwrap_or(arrival.at), arrival.external_id);
        self.entries.push_back(Entry::Visitor { at, external_id, text: lines.join("\n"), images });
    }

    pub fn answered(&mut self, number: u32, answer: &Answer) {
        let exchanges = (number..).zip(&answer.calls).map(|(number, call)| {
            let arguments = serde_json::from_str(&call.arguments).ok().filter(Value::is_object);
            let past = PastCall {
                id: format!("call_{number}"),
                wire_id: Some(call.wire_id.clone()),
                name: call.name.clone(),
                arguments: arguments.unwrap_or_else(|| Value::Object(Default::default())),
            };
            Exchange { number, call: past, result: None, bytes: call.arguments.len() }
        });
        let (text, opaque) = (answer.text.clone(), answer.opaque.clone());
        self.entries.push_back(Entry::Agent { number, text, calls: exchanges.collect(), opaque });
    }

    /// Gives a call of the latest round its result.
    pub fn resolve(&mut self, call: u32, result: &ToolResult) {
        if let Some(Entry::Agent { calls, .. }) = self.entries.back_mut()
            && let Some(exchange) = calls.iter_mut().find(|exchange| exchange.number == call)
        {
            let mut json = result.to_json();
            json.shrink_to_fit();
            exchange.bytes += json.len();
            exchange.result = Some((json, result.result == ResultKind::Error));
        }
    }

    /// The arguments of a call of the latest round.
    pub fn arguments(&self, call: u32) -> Option<&Value> {
        let Entry::Agent { calls, .. } = self.entries.back()? else { return None };
        calls.iter().find(|exchange| exchange.number == call).map(|exchange| &exchange.call.arguments)
    }

    pub fn bytes(&self) -> usize {
        self.entries.capacity() * size_of::<Entry>() + self.entries.iter().map(Entry::bytes).sum::<usize>()
    }

    pub fn ends_with_agent(&self) -> bool {
        matches!(self.entries.back(), Some(Entry::Agent { .. }))
    }

    /// Forgets a draft that the visitor never got.
    pub fn retract(&mut self, message: u32) {
        self.entries
            .retain(|e| !matches!(e, Entry::Agent { number, calls, .. } if *number == message && calls.is_empty()));
    }

    pub fn rewrite_last_draft(&mut self, sent: String) {
        if let Some(Entry::Agent { text, .. }) = self.entries.back_mut() {
            *text = sent;
        }
    }

    pub fn visitor_text(&self, id: &str) -> Option<&str> {
        self.entries.iter().rev().find_map(|entry| match entry {
            Entry::Visitor { external_id, text, .. } if external_id.as_deref() == Some(id) => Some(text.as_str()),
            _ => None,
        })
    }

    pub fn unsend(&mut self, id: &str) {
        for entry in &mut self.entries {
            if let Entry::Visitor { external_id, text, images, .. } = entry
                && external_id.as_deref() == Some(id)
            {
                (*text, *images) = ("[The visitor withdrew this message.]".into(), Vec::new());
            }
        }
    }

    /// Drops what a provider needs only within a turn.
    pub fn end_turn(&mut self) {
        for entry in self.entries.iter_mut().rev() {
            if let Entry::Agent { calls, opaque, .. } = entry {
                *opaque = None;
                calls.iter_mut().for_each(|exchange| exchange.call.wire_id = None);
            }
        }
    }

    /// Between turns only. It cuts deep, so that the prompt's start stays cacheable for many turns.
    pub fn trim(&mut self) {
        let mut bytes: usize = self.entries.iter().map(Entry::bytes).sum();
        if self.entries.len() <= ENTRIES_MAX && bytes <= BYTES_MAX {
            return;
        }
        while let Some(first) = self.entries.front() {
            let fits = self.entries.len() <= ENTRIES_MAX * 2 / 3 && bytes <= BYTES_MAX * 2 / 3;
            if fits && !matches!(first, Entry::Agent { .. }) {
                break;
            }
            bytes -= first.bytes();
            self.entries.pop_front();
        }
    }

    pub fn messages(&self, zone: &TimeZone) -> Vec<Message> {
        let count = |entry: &Entry| if let Entry::Visitor { images, .. } = entry { images.len() } else { 0 };
        let mut too_old = self.entries.iter().map(count).sum::<usize>().saturating_sub(IMAGES_MAX);
        let mut messages = Vec::with_capacity(self.entries.len() * 2);
        for entry in &self.entries {
            match entry {
                Entry::Visitor { at, text, images, .. } => {
                    let shown = images.iter().skip(too_old).cloned().collect();
                    too_old = too_old.saturating_sub(images.len());
                    messages.push(Message::Visitor { header: header(*at, zone), text: text.clone(), images: shown });
                }
                Entry::Note { text, purpose } => messages.push(Message::Note { text: text.clone(), purpose: *purpose }),
                Entry::SentEarlier { at, text } => {
                    let text =
                        format!("In an earlier conversation, at {}, the visitor was sent: {text}", header(*at, zone));
                    messages.push(Message::Note { text, purpose: NotePurpose::Other });
                }
                Entry::Agent { text, calls, .. } if calls.is_empty() && text.trim().is_empty() => {}
                Entry::Agent { text, calls, opaque, .. } => {
                    let past = calls.iter().map(|exchange| exchange.call.clone()).collect();
                    messages.push(Message::Agent { text: text.clone(), calls: past, opaque: opaque.clone() });
                    messages.extend(calls.iter().filter_map(|Exchange { call, result, .. }| {
                        let (content, is_error) = result.clone()?;
                        Some(Message::Result { call_id: call.id.clone(), tool: call.name.clone(), content, is_error })
                    }));
                }
            }
        }
        messages
    }
}

fn header(at: Millis, zone: &TimeZone) -> String {
    let time = zone.to_datetime(Timestamp::from_millisecond(at).unwrap_or_default());
    format!("[{} {}]", time.strftime("%A %Y-%m-%d %H:%M"), zone.iana_name().unwrap_or("UTC"))
}

fn noun(kind: AttachmentKind) -> &'static str {
    match kind {
        AttachmentKind::Image => "an image",
        AttachmentKind::Audio => "a voice note",
        AttachmentKind::Video => "a video",
        AttachmentKind::Document => "a document",
        AttachmentKind::Sticker => "a sticker",
        AttachmentKind::Story => "a story",
        AttachmentKind::Other => "an attachment",
    }
}
