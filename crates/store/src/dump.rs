//! Reading a store's whole content and checking it, as the changes that would build it from nothing.

use std::io::ErrorKind;
use std::ops::Bound;
use std::sync::{Arc, Mutex, PoisonError};

use prusik_partition::PartitionSet;

use crate::entries::Entry;
use crate::format::{INLINE, SEALED, large_extent};
use crate::master::Opens;
use crate::places::{conversation_in, partition_at};
use crate::tally::Sums;
use crate::writer::Scan;
use crate::{Change, Error, MasterKey, Store, decode, media};

const STEP_BYTES: u64 = 256 * 1024;
/// Commits wait while a step's entries are read.
const STEP_ENTRIES_MAX: usize = 512;

/// Holds no iterator between steps, so each step reads what is stored at that moment.
pub(crate) struct Cursor {
    scan: Option<Arc<Mutex<Scan>>>,
    /// Of large values and media. Once these are spent, such entries are left out.
    bytes_left: u64,
    /// The entries of others are only counted.
    partitions: PartitionSet,
}

impl Default for Cursor {
    fn default() -> Self {
        Self::reading_at_most(u64::MAX)
    }
}

/// The size of what an entry keeps outside sled.
fn bytes_outside(place: &[u8], value: &[u8]) -> u64 {
    match place {
        [b'r' | b's', ..] => large_extent(value).map_or(0, |(_, length)| length),
        _ if place.starts_with(media::INDEX) => decode(value).unwrap_or(0),
        _ => 0,
    }
}

impl Cursor {
    pub fn reading_at_most(bytes: u64) -> Self {
        Self { scan: None, bytes_left: bytes, partitions: PartitionSet::ALL }
    }

    pub fn read_all(&self) -> bool {
        self.bytes_left > 0
    }

    /// Gives nothing at the end.
    pub fn step(&mut self, store: &Store) -> Result<Option<Vec<Change>>, Error> {
        let Some(entries) = self.next_entries(store)? else { return Ok(None) };
        let mut changes = Vec::new();
        for (place, value) in entries.into_iter().filter(|(place, _)| self.partitions.contains(partition_at(place))) {
            let outside = bytes_outside(&place, &value);
            self.bytes_left = self.bytes_left.saturating_sub(outside);
            if outside > 0 && self.bytes_left == 0 {
                continue;
            }
            changes.extend(match store.resolve(&place, &value) {
                Err(Error::Broken(_)) => {
                    // It may have been erased or replaced meanwhile.
                    let _no_commit = store.writer();
                    let again = store.db.get(&place)?.map_or(Ok(None), |value| store.resolve(&place, &value));
                    again.inspect_err(|error| store.note_flaw(error))?
                }
                resolved => resolved?,
            });
        }
        Ok(Some(changes))
    }

    fn next_entries(&mut self, store: &Store) -> Result<Option<Vec<Entry>>, Error> {
        let mut writer = store.writer();
        let scan = self.scan.get_or_insert_with(|| {
            let scan = Arc::new(Mutex::new(Scan { after: Vec::new(), ahead: writer.tally.sums }));
            writer.scans.push(Arc::downgrade(&scan));
            scan
        });
        if Arc::weak_count(scan) == 0 {
            return Err(std::io::Error::new(ErrorKind::Interrupted, "the log was reopened while it was read").into());
        }
        let mut scan = scan.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut entries, mut bytes) = (Vec::new(), 0);
        for entry in store.db.range((Bound::Excluded(scan.after.clone()), Bound::Unbounded)).take(STEP_ENTRIES_MAX) {
            let (place, value) = entry?;
            scan.ahead.remove(&place, &value);
            bytes += (place.len() + value.len()) as u64 + bytes_outside(&place, &value);
            entries.push((place, value));
            if bytes >= STEP_BYTES {
                break;
            }
        }
        match entries.last() {
            Some((place, _)) => scan.after = place.to_vec(),
            None if scan.ahead == Sums::default() => return Ok(None),
            None => {
                let damage = store.db.damage().get_or_init(|| "entries of `log/db` are missing or out of date".into());
                return Err(Error::Broken(damage.clone()));
            }
        }
        Ok(Some(entries))
    }
}

/// Reads all of a store while commits go on: every entry against the tally, and every key, large value and file
/// against its seal.
#[derive(Default)]
pub struct Check(Cursor);

impl Check {
    /// Says whether there is more to read.
    pub fn step(&mut self, store: &Store) -> Result<bool, Error> {
        Ok(self.0.step(store)?.is_some())
    }
}

impl Store {
    /// Consistent only while nothing is applied. A [`crate::Backup`] has no such limit.
    pub fn dump<E: From<Error>>(&self, take: impl FnMut(Change) -> Result<(), E>) -> Result<(), E> {
        self.dump_of(PartitionSet::ALL, take)
    }

    /// While commits go on, it gives each place's value from some moment of the dump. Applying those commits after it
    /// gives the store as it ends up.
    pub fn dump_of<E: From<Error>>(
        &self,
        partitions: PartitionSet,
        mut take: impl FnMut(Change) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut cursor = Cursor { partitions, ..Cursor::default() };
        while let Some(changes) = cursor.step(self)? {
            changes.into_iter().try_for_each(&mut take)?;
        }
        Ok(())
    }

    /// Whether opening it has read all that a [`Check`] would.
    pub fn was_checked(&self) -> bool {
        self.checked
    }

    fn note_flaw(&self, error: &Error) {
        if let Error::Broken(flaw) = error {
            self.flaw.get_or_init(|| flaw.clone());
        }
    }

    /// The change that makes an entry, with what it keeps outside sled read and its seal checked.
    pub(crate) fn resolve(&self, place: &[u8], value: &[u8]) -> Result<Option<Change>, Error> {
        match place {
            [b'k', name @ ..] => {
                let name = String::from_utf8_lossy(name);
                let sealed = decode(value).map_or(Ok(None), |offset| self.key_at(offset, &name))?;
                let sealed = sealed.ok_or_else(|| Error::Broken(format!("`keys` has lost the key of {name}")))?;
                Ok(Some(Change::Key(name.into(), sealed.into())))
            }
            [kind @ (b'r' | b's'), rest @ ..] if large_extent(value).is_some() => {
                let (key, owner) = if *kind == b'r' {
                    let id = conversation_in(&rest[..rest.len().saturating_sub(8)])?;
                    (self.begin().key(id.as_str())?.map(MasterKey::from), format!("a record of conversation {id}"))
                } else {
                    (Some(self.master.clone()), format!("the stored value {}", String::from_utf8_lossy(place)))
                };
                // A replica that lags can hold a record whose key the journal has erased already.
                let opens = |stored: &Vec<u8>| {
                    let sealed = stored.strip_prefix(&[SEALED, INLINE]);
                    sealed.is_some_and(|sealed| key.as_ref().is_none_or(|key| key.open(place, sealed).is_some()))
                };
                let stored = self.fetch_large(value)?.filter(opens);
                Ok(Some(Change::put(place, stored.ok_or_else(|| Error::Broken(format!("`large` has lost {owner}")))?)))
            }
            _ if place.starts_with(media::INDEX) => self.resolve_media(place),
            [b'm', ..] => Ok(None),
            _ => Ok(Some(Change::put(place, value))),
        }
    }
}
