//! Cutting a thread into pages, from its end.

use std::io;

use prusik_conversation::{Author, ConversationId, Record};
use prusik_describe::moments::{Unsent, moments};
use prusik_workspace::Line;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::build::Builder;
use super::entry::{Entry, Item, ThreadPage};

/// A page ends with the entry that takes its JSON past this, since one tool's result can be as large as many turns.
const PAGE_BYTES: usize = 256 * 1024;

/// With neither field, the whole thread.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Paging {
    /// Only entries whose `seq` is lower.
    pub before: Option<u64>,
    /// The latest this many at most.
    pub limit: Option<usize>,
}

/// The whole thread of a conversation's records.
pub fn entries(id: &ConversationId, records: &[Record]) -> Vec<Entry> {
    let mut unsent = Unsent::of(records);
    let mut builder = Builder::new(id.clone(), unsent.clone());
    moments(&unsent.hide(records)).for_each(|moment| builder.take(moment));
    builder.page(Paging::default()).entries
}

impl Builder {
    pub fn page(&self, Paging { before, limit }: Paging) -> ThreadPage {
        let end = self.entries.partition_point(|entry| before.is_none_or(|before| entry.seq < before));
        let start = limit.map_or(0, |limit| end - fitting(&self.entries[..end], limit));
        let (earlier, mut entries) = (&self.entries[..start], self.entries[start..end].to_vec());
        for (place, parts) in self.deliveries().filter(|(place, _)| (start..end).contains(place)) {
            match &mut entries[place - start].item {
                Item::Reply { delivery, .. } => *delivery = parts.delivery(),
                Item::Card { delivery, .. } => *delivery = Some(parts.delivery()),
                _ => {}
            }
        }
        label_answers_to_blocks(earlier, &mut entries);
        let quoted = entries.iter().filter_map(|entry| quoted(entry, earlier)).collect();
        ThreadPage { earlier: entries.first().map(|first| first.seq).filter(|_| start > 0), quoted, entries }
    }
}

/// How many of the last entries make a page.
fn fitting(entries: &[Entry], limit: usize) -> usize {
    let mut json = ByteCount(0);
    let fits = |entry: &&Entry| json.0 < PAGE_BYTES && serde_json::to_writer(&mut json, entry).is_ok();
    entries.iter().rev().take(limit).take_while(fits).count()
}

fn quoted(entry: &Entry, earlier: &[Entry]) -> Option<(u64, String)> {
    let Item::Visitor { quotes: Some(seq), .. } = entry.item else { return None };
    match &earlier[earlier.binary_search_by_key(&seq, |entry| entry.seq).ok()?].item {
        Item::Visitor { text, .. } | Item::Reply { text, .. } => Some((seq, text.clone())),
        _ => None,
    }
}

/// The first answer after a blocked command carries the block's label, whatever the model says of it.
fn label_answers_to_blocks(earlier: &[Entry], entries: &mut [Entry]) {
    let block = earlier.iter().rev().take_while(|entry| !is_answer(entry)).find(|entry| is_block(entry));
    let mut unanswered = block.and_then(|block| block.safeguard.clone());
    for entry in entries {
        if is_block(entry) {
            unanswered.clone_from(&entry.safeguard);
        } else if is_answer(entry) {
            entry.safeguard = unanswered.take().or(entry.safeguard.take());
        }
    }
}

fn is_block(entry: &Entry) -> bool {
    matches!(&entry.item, Item::Tool { refusal: Some(refusal), .. } if refusal.command_block().is_some())
}

fn is_answer(entry: &Entry) -> bool {
    let Item::Reply { author, line, .. } = &entry.item else { return false };
    !matches!(author, Author::Staff { .. }) && *line != Some(Line::CommandBlocked)
}

struct ByteCount(usize);

impl io::Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
