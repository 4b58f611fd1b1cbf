//! Reading a backup into an empty folder.

use std::fs::{self, File};
use std::io::{BufReader, ErrorKind, Read};
use std::path::Path;

use prusik_conversation::Millis;
use prusik_identity::SealingKey;
use ring::digest::{Context, SHA256};
use serde::Serialize;

use crate::backup::{Frame, HEADER_BYTES, MAGIC, frame_place};
use crate::master::Opens;
use crate::{Change, Error, FORMAT, MasterKey, Store, Table, Unfinished, decode, write_private};

/// A file that keeps a half-filled folder from being served.
pub(crate) const UNDER_WAY: &str = "restoring";
const RESTORED_AT: &str = "restored-at";
/// Well over the largest media file or workspace version.
const FRAME_BYTES_MAX: usize = 256 * 1024 * 1024;
/// After this much silence a conversation takes no more messages, unless it waits for something.
const IDLE_MS: Millis = 24 * 60 * 60 * 1000;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Restored {
    pub backed_up_at: Millis,
    pub conversations: usize,
    /// Event webhooks that were owed then, and are not sent.
    pub dropped_webhooks: usize,
}

fn refusal(text: &str) -> Error {
    Error::Backup(text.into())
}

fn altered() -> Error {
    refusal("the backup is damaged. Copy it again, or use another")
}

/// Takes no more memory than the file has bytes, whatever length it claims.
fn read_bytes(file: &mut impl Read, count: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let unreadable = |error| refusal(&format!("the backup cannot be read: {error}. Check its path and permissions"));
    file.take(count as u64).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

/// Hands over the changes frame by frame, and gives the backup's time and hashing key if the file is whole.
fn read(
    path: &Path,
    master: &MasterKey,
    mut take: impl FnMut(Vec<Change>) -> Result<(), Error>,
) -> Result<(Millis, SealingKey), Error> {
    let missing = |error| refusal(&format!("{} cannot be read: {error}. Check the path", path.display()));
    let mut file = BufReader::new(File::open(path).map_err(missing)?);
    let cut = || refusal("the backup is cut short. Copy it again, or use another");
    let header = read_bytes(&mut file, HEADER_BYTES)?;
    match header.strip_prefix(MAGIC) {
        None => return Err(refusal("this is not a Prusik backup. Give a file that `prusik backup` wrote")),
        Some([format, ..]) if *format > FORMAT => return Err(Error::Newer(*format)),
        Some(_) => {}
    }
    let (mut digest, mut begun, mut count) = (Context::new(&SHA256), None, 0);
    digest.update(&header);
    for index in 0.. {
        let length: [u8; 4] = read_bytes(&mut file, 4)?.try_into().map_err(|_| cut())?;
        let bytes = Some(u32::from_be_bytes(length) as usize).filter(|bytes| *bytes <= FRAME_BYTES_MAX);
        let sealed = read_bytes(&mut file, bytes.ok_or_else(altered)?)?;
        if Some(sealed.len()) != bytes {
            return Err(cut());
        }
        let wrong_key = "the master key does not open this backup. Give the key of the installation that made it";
        let plain = master.open(&frame_place(&header, index), &sealed);
        match decode(&plain.ok_or_else(|| if index == 0 { refusal(wrong_key) } else { altered() })?)? {
            Frame::Begun { at, hashing } => {
                let derived = || master.hashing_key_behind(&frame_place(&header, index), &sealed);
                begun = hashing.map(SealingKey::from_bytes).or_else(derived).map(|key| (at, key));
            }
            Frame::Changes(changes) => {
                count += changes.len() as u64;
                take(changes)?;
            }
            Frame::Ended { changes, digest: expected } => {
                let whole = changes == count && digest.finish().as_ref() == &expected[..];
                return if whole && read_bytes(&mut file, 1)?.is_empty() { begun } else { None }.ok_or_else(altered);
            }
        }
        digest.update(&length);
        digest.update(&sealed);
    }
    Err(altered())
}

impl Store {
    /// Checks the whole file before it writes anything.
    pub fn restore(backup: &Path, folder: &Path, master: impl Into<MasterKey>, now: Millis) -> Result<Restored, Error> {
        match fs::read_dir(folder).map(|mut entries| entries.all(|e| e.is_ok_and(|e| e.file_name() == "lost+found"))) {
            Ok(false) => {
                return Err(refusal(&format!("{} is not empty. Give --data a new folder", folder.display())));
            }
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
            Ok(true) | Err(_) => {}
        }
        let master = master.into();
        let (backed_up_at, hashing) = read(backup, &master, |_| Ok(()))?;
        write_private(&folder.join(UNDER_WAY), b"")?;
        let store = Self::open_any(folder, master.clone())?;
        store.adopt_hashing_key(hashing)?;
        read(backup, &master, |changes| store.apply(changes))?;
        let restored = store.mark_restored(backed_up_at, now)?;
        fs::remove_file(folder.join(UNDER_WAY))?;
        File::open(folder)?.sync_all()?;
        Ok(restored)
    }

    /// The marks are in the store, so they reach whichever orchestrator first takes each partition up.
    pub(crate) fn mark_restored(&self, backed_up_at: Millis, now: Millis) -> Result<Restored, Error> {
        let mut transaction = self.begin();
        let mut restored = Restored { backed_up_at, conversations: 0, dropped_webhooks: 0 };
        let mark = Unfinished { restored: true, ..Unfinished::default() };
        for listed in self.listing(0, None) {
            let listed = listed?;
            restored.conversations += 1;
            if !listed.marks.closed && now - listed.marks.active_at < IDLE_MS {
                transaction.set_unfinished(&listed.conversation, mark)?;
            }
        }
        for (conversation, unfinished) in self.unfinished()? {
            transaction.set_unfinished(&conversation, Unfinished { busy: unfinished.busy, ..mark })?;
        }
        for alert in self.alerts() {
            transaction.clear_alert(&alert?);
            restored.dropped_webhooks += 1;
        }
        transaction.insert(Table::Engine, RESTORED_AT, &now)?;
        transaction.commit().map(|()| restored)
    }

    /// When this store was last restored from a backup.
    pub fn restored_at(&self) -> Result<Option<Millis>, Error> {
        self.begin().value(Table::Engine, RESTORED_AT)
    }
}
