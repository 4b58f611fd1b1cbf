//! What a store should hold. sled drops what it cannot read without a word, so each commit writes a tally of the
//! content as an entry, and then a copy of it, the mark, into a file of its own.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use prusik_conversation::Millis;
use serde::{Deserialize, Serialize};

use crate::format::WAL_FILE;
use crate::master::Opens;
use crate::{Error, FORMAT, MasterKey, write_private};

pub(crate) const PLACE: &[u8] = b"mtally";
pub(crate) const MARK_FILE: &str = "mark";
/// Lets a tally be found in sled's file, where keys are shortened. No other value starts with a zero.
const MAGIC: &[u8] = b"\0tally";
/// Within one sector, which a power cut does not tear.
const MARK_PLAIN_BYTES: usize = 160;

/// Of every entry but the tally, whatever their order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sums {
    pub checksum: u64,
    pub conversations: u64,
    pub records: u64,
    pub values: u64,
}

impl Sums {
    pub fn add(&mut self, place: &[u8], value: &[u8]) {
        self.count(place, value, u64::wrapping_add);
    }

    pub fn remove(&mut self, place: &[u8], value: &[u8]) {
        self.count(place, value, u64::wrapping_sub);
    }

    fn count(&mut self, place: &[u8], value: &[u8], step: fn(u64, u64) -> u64) {
        if place == PLACE {
            return;
        }
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(place);
        hasher.update(value);
        // The high half counts entries, so that no loss can cancel out.
        self.checksum = step(self.checksum, 1 << 40 | u64::from(hasher.finalize()));
        match place.first() {
            Some(b'o') => self.conversations = step(self.conversations, 1),
            Some(b'r') => self.records = step(self.records, 1),
            Some(b's') => self.values = step(self.values, 1),
            _ => {}
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub commit: u64,
    /// How many batches sled has been given. The commits since the last one are in the write-ahead log.
    pub checkpoint: u64,
    pub at: Millis,
    pub sums: Sums,
    pub keys_bytes: u64,
    pub large_bytes: u64,
    /// The store follows a journal.
    pub replica: bool,
}

impl Tally {
    pub fn following(&self) -> Self {
        let at = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as Millis);
        Self { commit: self.commit + 1, at, ..self.clone() }
    }

    pub fn to_bytes(&self) -> io::Result<Vec<u8>> {
        let mut bytes = MAGIC.to_vec();
        // Without field names, since every commit writes it.
        rmp_serde::encode::write(&mut bytes, self).map_err(io::Error::other)?;
        Ok(bytes)
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        rmp_serde::from_slice(bytes.strip_prefix(MAGIC)?).ok()
    }

    /// Names the file that has lost commits. A crash can leave the mark behind the store, and never ahead of it.
    pub fn shortfall(&self, mark: &Self) -> Option<String> {
        let reaches = self.commit > mark.commit || (self.commit == mark.commit && self.sums == mark.sums);
        let file = if self.checkpoint < mark.checkpoint { "db" } else { WAL_FILE };
        let whole = self.commit.min(mark.commit.saturating_sub(1));
        (!reaches)
            .then(|| format!("`log/{file}` is cut or altered after commit {whole}, and {} were made", mark.commit))
    }

    /// The format, the sealed tally and a checksum, which tells damage from a wrong master key.
    fn to_mark(&self, master: &MasterKey) -> io::Result<Vec<u8>> {
        let mut plain = self.to_bytes()?;
        plain.resize(MARK_PLAIN_BYTES, 0);
        let mut bytes = [&[FORMAT], &master.current().seal(MARK_FILE.as_bytes(), &plain)[..]].concat();
        bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
        Ok(bytes)
    }
}

pub(crate) struct Mark(File);

impl Mark {
    /// Gives nothing if the file is missing or damaged.
    pub fn read(folder: &Path, master: &MasterKey) -> Result<Option<Tally>, Error> {
        let bytes = match std::fs::read(folder.join(MARK_FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read?,
        };
        match bytes.split_last_chunk().filter(|(rest, sum)| crc32fast::hash(rest).to_be_bytes() == **sum) {
            Some(([FORMAT, sealed @ ..], _)) => {
                Ok(Tally::from_bytes(&master.open(MARK_FILE.as_bytes(), sealed).ok_or(Error::WrongMasterKey)?))
            }
            Some(([format, ..], _)) if *format > FORMAT => Err(Error::Newer(*format)),
            _ => Ok(None),
        }
    }

    pub fn create(folder: &Path, master: &MasterKey, tally: &Tally) -> io::Result<()> {
        write_private(&folder.join(MARK_FILE), &tally.to_mark(master)?)
    }

    pub fn open(folder: &Path) -> io::Result<Self> {
        File::options().write(true).open(folder.join(MARK_FILE)).map(Self)
    }

    /// Only once the commit is on disk. A mark that lags is harmless, so this waits for no sync.
    pub fn advance(&self, master: &MasterKey, tally: &Tally) -> io::Result<()> {
        self.0.write_all_at(&tally.to_mark(master)?, 0)
    }
}
