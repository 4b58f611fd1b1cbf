//! What a commit keeps up to date beside the log.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, Weak};

use crate::Change;
use crate::feed::Feeds;
use crate::tally::{Mark, Sums, Tally};

/// A reader that lets this many committed bytes pile up loses its backup.
const WAITING_BYTES_MAX: usize = 256 * 1024 * 1024;

/// What only the holder of the lock on commits may touch.
#[derive(Default)]
pub(crate) struct Writer {
    pub tally: Tally,
    /// Absent while a store is being made, upgraded or repaired.
    pub mark: Option<Mark>,
    pub taps: Taps,
    pub feeds: Feeds,
    pub scans: Vec<Weak<Mutex<Scan>>>,
    /// A commit has noted something to destroy.
    pub must_destroy: bool,
    /// The places of destructions that are done, for the next commit to delete.
    pub destroyed: BTreeSet<Vec<u8>>,
}

impl Writer {
    /// Backups and checks that are under way cannot know whether a failed commit is there.
    pub fn forget_readers(&mut self) {
        (self.taps, self.scans) = Default::default();
    }
}

/// By each running backup's header, what has been committed since its last step, and its size.
#[derive(Default)]
pub(crate) struct Taps(pub BTreeMap<Vec<u8>, (Vec<Change>, usize)>);

impl Taps {
    pub fn note(&mut self, changes: &[Change]) {
        self.0.retain(|_, (waiting, bytes)| {
            waiting.extend(changes.iter().filter(|change| !change.is_local()).cloned());
            *bytes += changes.iter().map(Change::bytes).sum::<usize>();
            *bytes <= WAITING_BYTES_MAX
        });
    }
}

/// How far a cursor has got. Each commit keeps it up to date.
#[derive(Default)]
pub(crate) struct Scan {
    pub after: Vec<u8>,
    /// What the entries that are still to come must add up to.
    pub ahead: Sums,
}
