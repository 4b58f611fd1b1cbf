//! Opening a data folder: a new one, one of an earlier format, or one that turns out to be damaged.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use crate::change::Staged;
use crate::dump::Cursor;
use crate::files::{self, AppendFile};
use crate::format::{DAMAGE_FILE, WAL_FILE};
use crate::master::{CHECK, first_hashing_key};
use crate::pages::Pages;
use crate::places::MEMBERSHIP;
use crate::reserve::Reserve;
use crate::segments::Segments;
use crate::survey::Survey;
use crate::tally::{self, MARK_FILE, Mark, Tally};
use crate::tree::{Tree, wait_for_unlock};
use crate::wal::{self, Commit};
use crate::{Error, FORMAT, MasterKey, Store, restore, write_private};

pub(crate) const FORMAT_FILE: &str = "format";
pub(crate) const FORMAT_KEY: &[u8] = b"mformat";
/// A log that is being rebuilt, and one that is whole and waits to replace `log`.
pub(crate) const PARTIAL_LOG: &str = "log.partial";
const NEW_LOG: &str = "log.new";
/// A start reads all of a log up to this size, and as much again of large values and media.
const CHECKED_AT_START_BYTES: u64 = 64 * 1024 * 1024;

/// A data folder that is locked, and whose sled is not open yet.
pub(crate) struct Closed<'a> {
    pub folder: &'a Path,
    pub master: MasterKey,
    pub keys: AppendFile,
    pub large: AppendFile,
    pub format: Option<u8>,
    /// The latest tally that is known to have been committed.
    pub mark: Option<Tally>,
    /// What the write-ahead log holds.
    pub recent: Vec<Commit>,
    /// Something besides sled shows that the folder has held a store.
    pub used: bool,
}

pub(crate) fn read_format(folder: &Path) -> Result<Option<u8>, Error> {
    match fs::read(folder.join(FORMAT_FILE)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => Ok(String::from_utf8_lossy(&read?).trim().parse().ok()),
    }
}

fn shows_use(folder: &Path) -> bool {
    let has_bytes = |name| folder.join(name).metadata().is_ok_and(|file| file.len() > 0);
    [FORMAT_FILE, MARK_FILE].iter().any(|name| folder.join(name).exists())
        || ["keys", "large"].into_iter().any(has_bytes)
}

impl<'a> Closed<'a> {
    pub fn lock(folder: &'a Path, master: MasterKey) -> Result<Self, Error> {
        files::create_private_folder(&folder.join("media"))?;
        let keys = AppendFile::open(&folder.join("keys"))?;
        keys.lock().map_err(|_| Error::Locked(folder.into()))?;
        let (large, mark) = (AppendFile::open(&folder.join("large"))?, Mark::read(folder, &master)?);
        wait_for_unlock(&folder.join("log"))?;
        Reserve::make_room(folder)?;
        files::remove_folder(&folder.join(PARTIAL_LOG))?;
        put_in_place(folder, None)?;
        let recent = wal::read(&folder.join("log"))?;
        let later = |mark: &Tally| recent.last().map(|last| last.tally.clone()).filter(|it| it.commit > mark.commit);
        let mark = mark.map(|mark| later(&mark).unwrap_or(mark));
        Ok(Self { folder, master, keys, large, format: read_format(folder)?, mark, recent, used: shows_use(folder) })
    }

    /// What can be told without reading the log.
    pub fn damage(&self) -> Vec<String> {
        let noted = fs::read(self.folder.join(DAMAGE_FILE)).ok().map(|note| String::from_utf8_lossy(&note).into());
        let unmarked =
            self.lacks_mark().then(|| "`mark` is missing or altered, so nothing shows that it is whole".into());
        let cut = self.mark.iter().flat_map(|mark| cut_files(&self.keys, &self.large, mark));
        noted.into_iter().chain(unmarked).chain(cut).collect()
    }

    /// The format's file is written after the mark, and format 1 has no mark.
    pub fn lacks_mark(&self) -> bool {
        self.mark.is_none() && self.format == Some(FORMAT)
    }

    /// The pages, if they hold every checkpoint and nothing else.
    pub fn whole_chain(&self, pages: &Pages<'_>, survey: &Survey) -> Result<Option<Vec<u64>>, Error> {
        let Some(chain) = pages.chain() else { return Ok(None) };
        let whole = match (pages.add_up(&chain)?, &self.mark) {
            ((Some(tally), sums), mark) => {
                tally.sums == sums && mark.iter().all(|mark| tally.checkpoint >= mark.checkpoint)
            }
            ((None, sums), None) => survey.log_damage.is_none() && sums != Default::default(),
            ((None, _), Some(_)) => false,
        };
        Ok(whole.then_some(chain))
    }

    /// Leaves sled's files as they are, unless all of the content can be shown to be there.
    fn make_fit_for_sled(&self) -> Result<(), Error> {
        let (log, mark) = (self.folder.join("log"), self.mark.as_ref());
        let segments = Segments::open(&log.join("db"))?;
        if self.used && segments.bytes == 0 {
            return Err(Error::Broken("`log/db` is missing or empty".into()));
        }
        let quick = Survey::of(&log, &segments, mark, segments.bytes <= CHECKED_AT_START_BYTES)?;
        let Some(damage) = quick.log_damage.or(quick.other_damage) else { return Ok(()) };
        let survey = Survey::of(&log, &segments, mark, true)?;
        let pages = Pages::gather(&segments, survey.end)?;
        let chain = self.whole_chain(&pages, &survey)?.ok_or_else(|| Error::Broken(damage.clone()))?;
        pages.copy(&chain, &self.folder.join(PARTIAL_LOG))?.close();
        if !self.recent.is_empty() {
            write_private(&self.folder.join(PARTIAL_LOG).join(WAL_FILE), &fs::read(log.join(WAL_FILE))?)?;
        }
        replace_log(self.folder, None)?;
        tracing::warn!(damage, "the log was rebuilt, and nothing is lost. Unless this follows a crash, check the disk");
        Ok(())
    }

    pub fn with(self, db: Tree) -> Store {
        let Self { folder, master, keys, large, .. } = self;
        let (reserve, durable, writer, flaw) =
            (Reserve::new(folder), Default::default(), Default::default(), Default::default());
        let (hashing, folder) = (first_hashing_key(master.current()).into(), folder.into());
        Store { db, keys, large, master, hashing, folder, reserve, durable, writer, flaw, checked: false }
    }
}

fn cut_files(keys: &AppendFile, large: &AppendFile, tally: &Tally) -> Vec<String> {
    let files = [("keys", keys.end(), tally.keys_bytes), ("large", large.end(), tally.large_bytes)];
    let cut = files.into_iter().filter(|(_, has, had)| has < had);
    cut.map(|(name, has, had)| format!("`{name}` is cut short, with {has} of its {had} bytes")).collect()
}

/// Puts the rebuilt log in the place of `log`, which goes to `aside` or is deleted.
pub(crate) fn replace_log(folder: &Path, aside: Option<&Path>) -> Result<(), Error> {
    wait_for_unlock(&folder.join(PARTIAL_LOG))?;
    files::sync_folder(&folder.join(PARTIAL_LOG))?;
    fs::rename(folder.join(PARTIAL_LOG), folder.join(NEW_LOG))?;
    files::sync_folder(folder)?;
    put_in_place(folder, aside)
}

/// Every start does this too, which ends a replacement that was cut off.
fn put_in_place(folder: &Path, aside: Option<&Path>) -> Result<(), Error> {
    let (log, new) = (folder.join("log"), folder.join(NEW_LOG));
    if !new.exists() {
        return Ok(());
    }
    match aside.filter(|_| log.exists()) {
        Some(aside) => fs::rename(&log, aside.join("log"))?,
        None => files::remove_folder(&log)?,
    }
    fs::rename(new, log)?;
    Ok(files::sync_folder(folder)?)
}

impl Store {
    /// Whether the folder holds a store, or what is left of one.
    pub fn exists(folder: &Path) -> bool {
        folder.join("log/db").exists() || shows_use(folder)
    }

    /// Refuses a store that has lost anything, in so far as a quick look can tell. [`crate::Check`] reads the rest.
    pub fn open(folder: &Path, master: impl Into<MasterKey>) -> Result<Self, Error> {
        if folder.join(restore::UNDER_WAY).exists() {
            return Err(Error::HalfRestored(folder.into()));
        }
        // Before anything is written, since a later format may have other files altogether.
        match read_format(folder)? {
            Some(format) if format > FORMAT => Err(Error::Newer(format)),
            _ => Self::open_any(folder, master.into()),
        }
    }

    pub(crate) fn open_any(folder: &Path, master: MasterKey) -> Result<Self, Error> {
        let closed = Closed::lock(folder, master)?;
        let damage = closed.damage();
        if !damage.is_empty() {
            return Err(Error::Broken(damage.join(", and ")));
        }
        closed.make_fit_for_sled()?;
        let (format, mark, used) = (closed.format, closed.mark.clone(), closed.used);
        let mut store = closed.with(Tree::open(folder.join("log"))?);
        match store.db.get(FORMAT_KEY)?.as_deref() {
            Some([format]) if *format > FORMAT => return Err(Error::Newer(*format)),
            None if !used => store.stamp(Staged::default())?,
            Some([1]) if mark.is_none() => store.upgrade_from_format_1()?,
            _ => {
                store.take_tally(mark.as_ref())?;
                store.check_master_key()?;
                store.check_quickly()?;
            }
        }
        // In this order, so that each step can be taken again after a crash.
        if mark.is_none() {
            File::open(folder.join("log/conf"))?.sync_all()?;
            files::sync_folder(&folder.join("log"))?;
            Mark::create(folder, &store.master, &store.writer().tally)?;
        }
        if format != Some(FORMAT) {
            if mark.is_some() {
                tracing::warn!("`{FORMAT_FILE}` was missing or out of date, and is written again");
            }
            write_private(&folder.join(FORMAT_FILE), format!("{FORMAT}\n").as_bytes())?;
        }
        store.writer().mark = Some(Mark::open(folder)?);
        store.finish_deletions(&mut store.writer())?;
        store.reseal_all()?;
        store.reserve.take_at_start();
        Ok(store)
    }

    /// Takes up the tally that the log holds, if that is not behind.
    pub(crate) fn take_tally(&self, mark: Option<&Tally>) -> Result<(), Error> {
        let tally = self.db.get(tally::PLACE)?.and_then(|bytes| Tally::from_bytes(&bytes));
        let tally = tally.ok_or_else(|| Error::Broken("`log/db` has lost its start".into()))?;
        let mut damage = cut_files(&self.keys, &self.large, &tally);
        damage.extend(mark.and_then(|mark| tally.shortfall(mark)));
        if !damage.is_empty() {
            return Err(Error::Broken(damage.join(", and ")));
        }
        self.writer().tally = tally;
        Ok(())
    }

    fn check_master_key(&self) -> Result<(), Error> {
        if self.read_check()? { Ok(()) } else { Err(Error::Broken("`log/db` has lost its start".into())) }
    }

    fn check_quickly(&mut self) -> Result<(), Error> {
        if self.folder.join("log/db").metadata()?.len() <= CHECKED_AT_START_BYTES {
            let mut cursor = Cursor::reading_at_most(CHECKED_AT_START_BYTES);
            while cursor.step(self)?.is_some() {}
            self.checked = cursor.read_all();
        }
        Ok(())
    }

    /// Commits `staged` together with the format, and the check of the master key if there is none.
    pub(crate) fn stamp(&self, mut staged: Staged) -> Result<(), Error> {
        staged.put(FORMAT_KEY.into(), vec![FORMAT]);
        if self.db.get(CHECK)?.is_none() {
            staged.put(CHECK.into(), self.new_check());
        }
        self.write(&mut self.writer(), staged)
    }

    /// Takes what sled holds for the truth, and counts it.
    pub(crate) fn count_all(&self) -> Result<(), Error> {
        let mut tally = Tally { replica: self.db.get(MEMBERSHIP)?.is_some(), ..Tally::default() };
        for entry in self.db.scan_prefix([]) {
            let (place, value) = entry?;
            tally.sums.add(&place, &value);
        }
        self.writer().tally = tally;
        Ok(())
    }

    /// Format 2 adds the tally and the index of media. One commit does it, and only if nothing is damaged.
    fn upgrade_from_format_1(&mut self) -> Result<(), Error> {
        self.check_master_key()?;
        self.count_all()?;
        let mut cursor = Cursor::reading_at_most(u64::MAX);
        while cursor.step(self)?.is_some() {}
        self.stamp(self.index_media()?)?;
        self.check_quickly()?;
        tracing::info!("the data folder is now in format {FORMAT}, which earlier releases do not open");
        Ok(())
    }
}
