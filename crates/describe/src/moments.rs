//! Records as a flat run of numbered events, and the same run without what a visitor unsent.

use std::borrow::Cow;
use std::collections::BTreeSet;

use prusik_conversation::{Activity, Event, Inbound, Record};

pub const UNSENT: &str = "[unsent by the visitor]";

#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub seq: u64,
    pub record: &'a Record,
    pub event: &'a Event,
}

pub fn moments(records: &[Record]) -> impl Iterator<Item = Moment<'_>> {
    records
        .iter()
        .flat_map(|record| (record.seq..).zip(&record.events).map(move |(seq, event)| Moment { seq, record, event }))
}

/// For showing only: the inputs still hold the text, and the events no longer fold to the same prompt.
pub fn without_unsent(records: &[Record]) -> Cow<'_, [Record]> {
    Unsent::of(records).hide(records)
}

/// The messages that a visitor has unsent.
#[derive(Debug, Clone, Default)]
pub struct Unsent {
    /// By the channel's id.
    targets: BTreeSet<String>,
    numbers: BTreeSet<u32>,
    edits: BTreeSet<String>,
}

impl Unsent {
    pub fn of(records: &[Record]) -> Self {
        let targets = moments(records).filter_map(|moment| match moment.event {
            Event::VisitorActed { activity: Activity::Unsent { target } } => Some(target.clone()),
            _ => None,
        });
        Self { targets: targets.collect(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    pub fn holds(&self, inbound: &Inbound) -> bool {
        inbound.external_id.as_ref().is_some_and(|id| self.targets.contains(id))
    }

    /// Takes a conversation's records in order, all at once or a few at a time.
    pub fn hide<'a>(&mut self, records: &'a [Record]) -> Cow<'a, [Record]> {
        if self.is_empty() {
            return Cow::Borrowed(records);
        }
        let mut records = records.to_vec();
        records.iter_mut().for_each(|record| self.hide_in(record));
        Cow::Owned(records)
    }

    fn hide_in(&mut self, record: &mut Record) {
        let mut hidden = false;
        for event in &mut record.events {
            match event {
                Event::VisitorSaid { message, inbound, framing, .. } if self.holds(inbound) => {
                    self.numbers.insert(*message);
                    let emptied = Inbound {
                        text: UNSENT.into(),
                        context: None,
                        chosen: None,
                        attachments: Vec::new(),
                        ..inbound.clone()
                    };
                    (*inbound, *framing) = (emptied, None);
                }
                Event::VisitorActed { activity: Activity::Edited { target, text } }
                    if self.targets.contains(target) =>
                {
                    self.edits.insert(first_line(&std::mem::replace(text, UNSENT.into())));
                }
                Event::AttachmentsRead { message, readings } if self.numbers.contains(message) => readings.clear(),
                // An edit is judged under a number that no event gives, so it is known by its text.
                Event::QuestionJudged { message, text, .. }
                    if self.numbers.contains(message) || self.edits.contains(&first_line(text)) =>
                {
                    *text = UNSENT.into();
                }
                Event::LinksMarked { marks, .. } if hidden => marks.clear(),
                _ => continue,
            }
            hidden = true;
        }
    }
}

fn first_line(text: &str) -> String {
    text.lines().next().unwrap_or_default().into()
}
