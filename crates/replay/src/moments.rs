//! Records as a flat run of numbered events, and the same run without what a visitor unsent.

use std::borrow::Cow;
use std::collections::BTreeSet;

use prusik_conversation::{Activity, Event, Inbound, Record};

pub(crate) const UNSENT: &str = "[unsent by the visitor]";

#[derive(Clone, Copy)]
pub(crate) struct Moment<'a> {
    pub seq: u64,
    pub record: &'a Record,
    pub event: &'a Event,
}

pub(crate) fn moments(records: &[Record]) -> impl Iterator<Item = Moment<'_>> {
    records
        .iter()
        .flat_map(|record| (record.seq..).zip(&record.events).map(move |(seq, event)| Moment { seq, record, event }))
}

/// The channel's ids of the messages that were unsent.
pub(crate) fn unsent(records: &[Record]) -> BTreeSet<&str> {
    let targets = moments(records).filter_map(|moment| match moment.event {
        Event::VisitorActed { activity: Activity::Unsent { target } } => Some(target.as_str()),
        _ => None,
    });
    targets.collect()
}

/// For showing only: the inputs still hold the text, and the events no longer fold to the same prompt.
pub(crate) fn without_unsent(records: &[Record]) -> Cow<'_, [Record]> {
    let targets = unsent(records);
    if targets.is_empty() {
        return Cow::Borrowed(records);
    }
    let (mut numbers, mut edits) = (BTreeSet::new(), BTreeSet::new());
    let mut records = records.to_vec();
    for record in &mut records {
        let mut hidden = false;
        for event in &mut record.events {
            match event {
                Event::VisitorSaid { message, inbound, framing, .. }
                    if inbound.external_id.as_deref().is_some_and(|id| targets.contains(id)) =>
                {
                    numbers.insert(*message);
                    let emptied =
                        Inbound { text: UNSENT.into(), context: None, attachments: Vec::new(), ..inbound.clone() };
                    (*inbound, *framing) = (emptied, None);
                }
                Event::VisitorActed { activity: Activity::Edited { target, text } } if targets.contains(&**target) => {
                    edits.insert(first_line(&std::mem::replace(text, UNSENT.into())));
                }
                Event::AttachmentsRead { message, readings } if numbers.contains(message) => readings.clear(),
                // An edit is judged under a number that no event gives, so it is known by its text.
                Event::QuestionJudged { message, text, .. }
                    if numbers.contains(message) || edits.contains(&first_line(text)) =>
                {
                    *text = UNSENT.into();
                }
                Event::LinksMarked { marks, .. } if hidden => marks.clear(),
                _ => continue,
            }
            hidden = true;
        }
    }
    Cow::Owned(records)
}

fn first_line(text: &str) -> String {
    text.lines().next().unwrap_or_default().into()
}
