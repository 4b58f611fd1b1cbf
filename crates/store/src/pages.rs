//! Putting entries together again from whichever of sled's messages are whole. It needs neither sled's snapshot nor
//! its inner pages, so one damaged message costs one write, and not all that follow it.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use crate::Error;
use crate::change::Staged;
use crate::segments::{Found, Kind, Reader, Segments};
use crate::tally::{self, Sums, Tally};
use crate::tree::Tree;

const COPY_BATCH_BYTES: usize = 1024 * 1024;

/// A page of entries, whose keys lie from `low` up to `high` and are stored without the start that they share.
pub(crate) struct Leaf<'a> {
    next: u64,
    shared: &'a [u8],
    low: &'a [u8],
    /// Empty on the last page.
    high: &'a [u8],
    keys: Vec<&'a [u8]>,
    pub values: Vec<&'a [u8]>,
}

impl<'a> Leaf<'a> {
    /// Gives nothing for an inner page.
    pub fn read(body: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(body);
        let (next, _merging_child, _merging) = (reader.number()?, reader.number()?, reader.byte()?);
        let (shared, low, high) = (usize::from(reader.byte()?), reader.bytes()?, reader.bytes()?);
        let count = (reader.byte()? == 0).then(|| reader.number())??;
        let mut list = || (0..count).map(|_| reader.bytes()).collect::<Option<_>>();
        Some(Self { next, shared: low.get(..shared)?, low, high, keys: list()?, values: list()? })
    }
}

/// The end of a key, with its new value unless it was deleted. Gives nothing for a step in merging pages.
pub(crate) fn link(body: &[u8]) -> Option<(&[u8], Option<&[u8]>)> {
    let mut reader = Reader(body);
    match reader.byte()? {
        0 => Some((reader.bytes()?, Some(reader.bytes()?))),
        1 => Some((reader.bytes()?, None)),
        _ => None,
    }
}

struct Page {
    /// Of its last whole copy.
    position: u64,
    first: bool,
    /// Nothing on the last page.
    next: Option<u64>,
    /// The offset and length of that copy, and of each change since.
    parts: Vec<(u64, usize)>,
}

pub(crate) struct Pages<'a> {
    segments: &'a Segments,
    pages: BTreeMap<u64, Page>,
}

impl<'a> Pages<'a> {
    /// As they were at position `end`.
    pub fn gather(segments: &'a Segments, end: u64) -> io::Result<Self> {
        let mut pages = BTreeMap::<u64, Page>::new();
        segments.walk(0, |found| {
            let Found::Message { position, body_offset, message } = found else { return };
            let part = (body_offset, message.body.len());
            match message.kind {
                _ if position >= end => {}
                Kind::Link => pages.get_mut(&message.page).into_iter().for_each(|page| page.parts.push(part)),
                Kind::Node if let Some(Leaf { next, low, high, .. }) = Leaf::read(message.body) => {
                    let next = (!high.is_empty()).then_some(next);
                    pages.insert(message.page, Page { position, first: low.is_empty(), next, parts: vec![part] });
                }
                Kind::Node | Kind::Free => drop(pages.remove(&message.page)),
                Kind::Cap | Kind::Manifest | Kind::Other => {}
            }
        })?;
        Ok(Self { segments, pages })
    }

    /// The pages in the order of their keys, if each leads to the next.
    pub fn chain(&self) -> Option<Vec<u64>> {
        let first = self.pages.iter().filter(|(_, page)| page.first).max_by_key(|(_, page)| page.position)?;
        let mut chain = vec![*first.0];
        while let Some(next) = self.pages.get(chain.last()?).filter(|_| chain.len() <= self.pages.len())?.next {
            chain.push(next);
        }
        Some(chain)
    }

    /// Every page, the most recent last, so that it overrules an outdated one which covers its keys.
    pub fn all(&self) -> Vec<u64> {
        let mut all = Vec::from_iter(self.pages.keys().copied());
        all.sort_by_key(|id| self.pages[id].position);
        all
    }

    fn entries(&self, id: u64) -> io::Result<BTreeMap<Vec<u8>, Vec<u8>>> {
        let read = |&(offset, length)| self.segments.read(offset, length);
        let parts = self.pages[&id].parts.iter().map(read).collect::<io::Result<Vec<_>>>()?;
        let mut entries = BTreeMap::new();
        let Some(leaf) = Leaf::read(&parts[0]) else { return Ok(entries) };
        let copied = leaf.keys.iter().zip(&leaf.values).map(|(key, value)| (*key, Some(*value)));
        for (end, value) in copied.chain(parts[1..].iter().filter_map(|part| link(part))) {
            let place = [leaf.shared, end].concat();
            match value {
                Some(value) => entries.insert(place, value.to_vec()),
                None => entries.remove(&place),
            };
        }
        entries.retain(|place, _| leaf.low <= &place[..] && (leaf.high.is_empty() || &place[..] < leaf.high));
        Ok(entries)
    }

    /// The tally that a chain holds, and what the chain really adds up to.
    pub fn add_up(&self, chain: &[u64]) -> io::Result<(Option<Tally>, Sums)> {
        let (mut stored, mut sums) = (None::<Tally>, Sums::default());
        for id in chain {
            for (place, value) in self.entries(*id)? {
                sums.add(&place, &value);
                if place == tally::PLACE {
                    stored = Tally::from_bytes(&value);
                }
            }
        }
        Ok((stored, sums))
    }

    /// Writes a new sled.
    pub fn copy(&self, ids: &[u64], folder: &Path) -> Result<Tree, Error> {
        crate::files::remove_folder(folder)?;
        let (tree, mut batch, mut bytes) = (Tree::open(folder.into())?, Staged::default(), 0);
        for id in ids {
            for (place, value) in self.entries(*id)? {
                bytes += place.len() + value.len();
                batch.put(place, value);
            }
            if bytes >= COPY_BATCH_BYTES {
                tree.checkpoint(&std::mem::take(&mut batch))?;
                bytes = 0;
            }
        }
        tree.checkpoint(&batch).map(|()| tree)
    }
}
