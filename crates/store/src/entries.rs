//! Reading a range of entries: sled's, overruled by the writes since its last checkpoint.

use std::collections::VecDeque;
use std::sync::Arc;

use sled::IVec;

use crate::Error;
use crate::health::Health;

pub(crate) type Entry = (IVec, IVec);
/// A place, with its value unless it was deleted.
pub(crate) type Written = (IVec, Option<IVec>);

#[derive(Clone, Copy)]
enum End {
    Front,
    Back,
}

/// An error ends the iteration, which sled would go on with for ever.
pub(crate) struct Entries {
    state: Option<Result<Sources, Error>>,
    health: Arc<Health>,
}

pub(crate) struct Sources {
    saved: std::iter::Fuse<sled::Iter>,
    /// What has been taken from each end of `saved`, and not given yet.
    taken: [Option<Entry>; 2],
    recent: VecDeque<Written>,
}

impl Sources {
    pub fn new(saved: sled::Iter, recent: VecDeque<Written>) -> Self {
        Self { saved: saved.fuse(), taken: [None, None], recent }
    }

    fn take_saved(&mut self, end: End) -> sled::Result<Option<Entry>> {
        if let Some(entry) = self.taken[end as usize].take() {
            return Ok(Some(entry));
        }
        let entry = match end {
            End::Front => self.saved.next(),
            End::Back => self.saved.next_back(),
        };
        Ok(entry.transpose()?.or_else(|| self.taken[1 - end as usize].take()))
    }

    fn next(&mut self, end: End) -> sled::Result<Option<Entry>> {
        loop {
            let saved = self.take_saved(end)?;
            let is_next = |(place, _): &mut Written| match (&saved, end) {
                (None, _) => true,
                (Some((saved, _)), End::Front) => *place <= *saved,
                (Some((saved, _)), End::Back) => *place >= *saved,
            };
            let recent = match end {
                End::Front => self.recent.pop_front_if(is_next),
                End::Back => self.recent.pop_back_if(is_next),
            };
            let Some((place, value)) = recent else { return Ok(saved) };
            self.taken[end as usize] = saved.filter(|(saved, _)| *saved != place);
            if let Some(value) = value {
                return Ok(Some((place, value)));
            }
        }
    }
}

impl Entries {
    pub fn new(sources: Result<Sources, Error>, health: Arc<Health>) -> Self {
        Self { state: Some(sources), health }
    }

    pub fn keys(self) -> impl DoubleEndedIterator<Item = Result<IVec, Error>> {
        self.map(|entry| Ok(entry?.0))
    }

    pub fn values(self) -> impl DoubleEndedIterator<Item = Result<IVec, Error>> {
        self.map(|entry| Ok(entry?.1))
    }

    fn step(&mut self, end: End) -> Option<Result<Entry, Error>> {
        let Some(Ok(sources)) = &mut self.state else { return self.state.take()?.err().map(Err) };
        self.health.watch(|| sources.next(end)).inspect_err(|_| self.state = None).transpose()
    }
}

impl Iterator for Entries {
    type Item = Result<Entry, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.step(End::Front)
    }
}

impl DoubleEndedIterator for Entries {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.step(End::Back)
    }
}
