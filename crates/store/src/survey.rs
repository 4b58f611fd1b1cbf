//! Looking at sled's files before sled opens them, to tell the torn end that a crash leaves from damage.

use std::io::{self, ErrorKind};
use std::path::Path;

use crate::files::entries;
use crate::pages::{Leaf, link};
use crate::segments::{Found, Kind, Segments};
use crate::tally::Tally;

/// Before the first gap only the latest checkpoints matter.
const REMEMBERED_MAX: usize = 1024;

pub(crate) struct Survey {
    /// What a crash left unfinished starts here.
    pub end: u64,
    /// What would make sled lose commits.
    pub log_damage: Option<String>,
    /// What would keep sled from opening, and holds no data.
    pub other_damage: Option<String>,
}

#[derive(Default)]
struct Seen {
    gaps: Vec<u64>,
    /// The first and last position of each.
    batches: Vec<(u64, u64)>,
    /// Where each one's last byte is, with its tally.
    checkpoints: Vec<(u64, Tally)>,
}

impl Seen {
    fn note(&mut self, found: Found<'_>) {
        let (position, message) = match found {
            Found::Gap(position) => return self.gaps.push(position),
            Found::Message { position, message, .. } => (position, message),
        };
        let tally = match message.kind {
            Kind::Link => link(message.body).and_then(|(_, value)| Tally::from_bytes(value?)),
            Kind::Node => Leaf::read(message.body).and_then(|leaf| leaf.values.into_iter().find_map(Tally::from_bytes)),
            Kind::Manifest => {
                self.batches.extend(message.body.try_into().map(|last| (position, u64::from_le_bytes(last))));
                None
            }
            Kind::Cap | Kind::Free | Kind::Other => None,
        };
        let last = self.batches.last().map_or(position, |(_, last)| position.max(*last));
        self.checkpoints.extend(tally.map(|tally| (last, tally)));
        if self.gaps.is_empty() {
            forget_early(&mut self.batches);
            forget_early(&mut self.checkpoints);
        }
    }

    fn checkpoint_before(&self, position: u64) -> Option<&Tally> {
        let earlier = self.checkpoints.iter().filter(|(last, _)| *last < position);
        earlier.map(|(_, tally)| tally).max_by_key(|tally| tally.checkpoint)
    }

    /// A checkpoint starts when the one before it is on disk. So a crash can tear the last one only, which the mark
    /// never names.
    fn could_be_torn(&self, gap: u64, mark: Option<&Tally>) -> bool {
        let [reached, latest] = [gap, u64::MAX].map(|end| self.checkpoint_before(end).map(|tally| tally.checkpoint));
        let later_batches = self.batches.iter().filter(|(first, _)| *first > gap).count();
        let needed = mark.map_or(0, |mark| mark.checkpoint).max(latest.unwrap_or(0).saturating_sub(1));
        later_batches < 2 && (latest.is_none() || reached.unwrap_or(0) >= needed)
    }
}

fn forget_early<T>(list: &mut Vec<T>) {
    if list.len() > 2 * REMEMBERED_MAX {
        list.drain(..REMEMBERED_MAX);
    }
}

/// The checksum is the last four bytes, and leaves out `unsummed` bytes before it.
fn checksum_holds(bytes: &[u8], unsummed: usize) -> bool {
    let summed = bytes.len().checked_sub(4 + unsummed).map(|end| &bytes[..end]);
    summed.is_some_and(|summed| !summed.is_empty() && bytes.ends_with(&crc32fast::hash(summed).to_le_bytes()))
}

impl Survey {
    /// Reads all of the log, or only what sled itself reads as it starts: that after its snapshot.
    pub fn of(folder: &Path, segments: &Segments, mark: Option<&Tally>, all: bool) -> io::Result<Self> {
        let names = entries(folder)?.into_iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()));
        let snapshot =
            names.filter_map(|name| Some((u64::from_str_radix(name.strip_prefix("snap.")?, 16).ok()?, name)));
        let (snapshot_position, snapshot) = snapshot.max().unzip();
        let snapshot_position = snapshot_position.unwrap_or(0);
        let mut other_damage = None;
        for (name, unsummed) in snapshot.map(|name| (name, 8)).into_iter().chain([("conf".into(), 0)]) {
            match std::fs::read(folder.join(&name)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                // sled never syncs its settings, and writes them again if they are empty.
                Ok(bytes) if checksum_holds(&bytes, unsummed) || (name == "conf" && bytes.is_empty()) => {}
                read => other_damage = read.map(|_| Some(format!("`log/{name}` fails its checksum")))?,
            }
        }

        let mut seen = Seen::default();
        segments.walk(if all { 0 } else { snapshot_position }, |found| seen.note(found))?;
        let torn = seen.gaps.iter().copied().find(|gap| *gap >= snapshot_position && seen.could_be_torn(*gap, mark));
        let end = torn.or(seen.gaps.last().copied()).unwrap_or(0);
        let unfinished = seen.batches.iter().find(|(first, last)| (*first..=*last).contains(&end));
        let first = seen.gaps.first().copied();
        let log_damage = match (first.and_then(|first| seen.checkpoint_before(first)), mark) {
            (_, Some(_)) if segments.bytes == 0 => Some("`log/db` is missing or empty".into()),
            _ if first == torn => None,
            (Some(reached), Some(mark)) if reached.checkpoint < mark.checkpoint => Some(format!(
                "`log/db` is cut or altered after commit {}, and {} were made",
                reached.commit, mark.commit
            )),
            _ => Some("`log/db` is cut or altered".into()),
        };
        Ok(Self { end: unfinished.map_or(end, |(first, _)| *first), log_damage, other_damage })
    }
}
