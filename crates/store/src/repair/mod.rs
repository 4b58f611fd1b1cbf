//! Making a damaged store usable with what is left of it.
//!
//! A new log is built beside the old one and takes its place in one step, so a repair that is cut off can be run again.

mod content;
mod standings;

use std::fs;
use std::path::{Path, PathBuf};

use prusik_conversation::{ConversationId, Millis, SHARED_PARTITION};
use serde::Serialize;

use crate::MasterKey;
use crate::change::Staged;
use crate::format::{DAMAGE_FILE, SET_ASIDE};
use crate::open::{Closed, FORMAT_FILE, FORMAT_KEY, PARTIAL_LOG, read_format, replace_log};
use crate::pages::Pages;
use crate::places::MEMBERSHIP;
use crate::segments::Segments;
use crate::survey::Survey;
use crate::tally::{self, Mark, Tally};
use crate::{Error, FORMAT, Membership, Store, Table, encode, files, restore, wal, write_private};

const FORGOTTEN_UNTIL: &str = "forgotten-until";

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Repaired {
    /// What was wrong with the files.
    pub damage: Vec<String>,
    /// Every commit was there, with all that it refers to.
    pub whole: bool,
    /// How many are left.
    pub conversations: usize,
    pub lost_conversations: Vec<ConversationId>,
    /// They have lost their latest events.
    pub cut_conversations: Vec<ConversationId>,
    pub lost_files: Vec<String>,
    /// Secrets, accounts, workspace versions, scheduled messages and the like.
    pub lost_values: Vec<String>,
    /// What the tally says is gone in all, named or not. Absent if the tally is gone too.
    pub missing: Option<Missing>,
    /// Event webhooks that were owed, and are not sent.
    pub dropped_webhooks: usize,
    /// The store follows a journal, from which the next start fills it again.
    pub refill: bool,
    /// The folder that holds the damaged files.
    pub set_aside: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Missing {
    pub conversations: u64,
    pub records: u64,
    pub values: u64,
}

impl Store {
    /// `mend` is called if anything is lost, once the stored values are sound. It gives what else it found lost.
    pub fn repair(
        folder: &Path,
        master: impl Into<MasterKey>,
        now: Millis,
        mend: impl FnOnce(&Store) -> Result<Vec<String>, Error>,
    ) -> Result<Repaired, Error> {
        if folder.join(restore::UNDER_WAY).exists() {
            return Err(Error::HalfRestored(folder.into()));
        }
        let master = master.into();
        // A later release writes the mark before the format's file, so a mark of this format outweighs that file.
        if let Some(format) = read_format(folder)?.filter(|format| *format > FORMAT) {
            Mark::read(folder, &master)?.ok_or(Error::Newer(format))?;
        }
        let closed = Closed::lock(folder, master)?;
        let (mut repaired, mark) = (Repaired { damage: closed.damage(), ..Repaired::default() }, closed.mark.clone());
        let (store, complete) = salvage(closed, &mut repaired)?;

        let stored = store.db.get(tally::PLACE)?.and_then(|bytes| Tally::from_bytes(&bytes));
        let expected = mark.iter().chain(&stored).rev().max_by_key(|tally| tally.commit).cloned();
        match store.db.get(FORMAT_KEY)?.as_deref() {
            Some([format]) if *format > FORMAT => return Err(Error::Newer(*format)),
            _ if !store.read_check()? && mark.is_none() && !store.opens_with_its_key()? => {
                return Err(Error::WrongMasterKey);
            }
            _ => store.count_all()?,
        }
        if let Some(expected) = &expected {
            let tally = &mut store.writer().tally;
            (tally.commit, tally.checkpoint) = (expected.commit, expected.checkpoint);
            store.keys.extend_to(expected.keys_bytes)?;
            store.large.extend_to(expected.large_bytes)?;
        }
        store.finish_deletions(&mut store.writer())?;
        store.keep_sound_values(&mut repaired)?;
        store.stamp(store.index_media()?)?;
        if !complete || !repaired.lost_values.is_empty() {
            repaired.lost_values.extend(mend(&store)?);
        }
        store.keep_sound_conversations(complete, &mut repaired)?;
        let Repaired { lost_conversations, cut_conversations, lost_files, lost_values, .. } = &repaired;
        let named = lost_conversations.len() + cut_conversations.len() + lost_files.len() + lost_values.len();
        repaired.whole = complete && named == 0;
        let kept = store.writer().tally.sums;
        repaired.missing = expected.as_ref().map(|Tally { sums, .. }| Missing {
            conversations: sums.conversations.saturating_sub(kept.conversations),
            records: sums.records.saturating_sub(kept.records),
            values: sums.values.saturating_sub(kept.values),
        });
        if !complete {
            repaired.dropped_webhooks = store.repeat_nothing(mark.as_ref().map_or(now, |mark| mark.at), now)?;
        }
        if !repaired.whole {
            repaired.refill = store.ask_for_refill(expected.is_some_and(|tally| tally.replica))?;
            repaired.set_aside = Some(store.set_leftovers_aside(now)?);
        }

        store.db.close();
        replace_log(folder, repaired.set_aside.as_deref())?;
        Mark::create(folder, &store.master, &store.writer().tally)?;
        write_private(&folder.join(FORMAT_FILE), format!("{FORMAT}\n").as_bytes())?;
        if folder.join(DAMAGE_FILE).exists() {
            fs::remove_file(folder.join(DAMAGE_FILE))?;
        }
        Ok(repaired)
    }

    /// With the wrong key, everything would look damaged.
    fn opens_with_its_key(&self) -> Result<bool, Error> {
        let mut holds_nothing = true;
        for entry in self.db.scan_prefix(b"k").chain(self.db.scan_prefix(b"s")) {
            let (place, value) = entry?;
            let opens = match place[0] {
                b'k' => self.resolve(&place, &value).is_ok(),
                _ => self.unpack::<serde::de::IgnoredAny>(&self.master, &place, &value)?.is_some(),
            };
            if opens {
                return Ok(true);
            }
            holds_nothing = false;
        }
        Ok(holds_nothing)
    }

    /// Whatever looks unfinished may have happened in a commit that is lost. Gives how many webhooks were dropped.
    fn repeat_nothing(&self, last_commit_at: Millis, now: Millis) -> Result<usize, Error> {
        let mut transaction = self.begin();
        let owed = transaction.places(b"w")?;
        owed.iter().for_each(|place| transaction.delete(place.clone()));
        transaction.insert(Table::Engine, FORGOTTEN_UNTIL, &last_commit_at)?;
        transaction.commit()?;
        self.mark_restored(now, now).map(|_| owed.len())
    }

    /// A message that was sent up to this time may have been answered, though the store has no trace of it.
    pub fn forgotten_until(&self) -> Result<Option<Millis>, Error> {
        self.begin().value(Table::Engine, FORGOTTEN_UNTIL)
    }

    /// What is left stays until the journal is reached, in case that has been lost too.
    fn ask_for_refill(&self, was_replica: bool) -> Result<bool, Error> {
        let unknown =
            || Membership { seeded: true, applied: vec![0; usize::from(SHARED_PARTITION) + 1], ..Default::default() };
        let membership = self.membership().ok().flatten().or_else(|| was_replica.then(unknown));
        let Some(membership) = membership.filter(|membership| !membership.seeding) else { return Ok(false) };
        let mut staged = Staged::default();
        staged.put(MEMBERSHIP.into(), encode(&Membership { refill: true, ..membership })?);
        self.write(&mut self.writer(), staged).map(|()| true)
    }

    /// No erasure could find the keys and files that nothing refers to any more.
    fn set_leftovers_aside(&self, now: Millis) -> Result<PathBuf, Error> {
        let aside = self.folder.join(SET_ASIDE).join(now.to_string());
        let mut keys = self.keys.read(0, self.keys.end() as usize)?.unwrap_or_default();
        write_private(&aside.join("keys"), &keys)?;
        for offset in self.db.scan_prefix(b"k").values() {
            let offset: usize = crate::decode(&offset?)?;
            keys.iter_mut().skip(offset).take(crate::keys::SEALED_KEY_BYTES).for_each(|byte| *byte = 0);
        }
        let mut offset = 0;
        for run in keys.chunk_by(|one, other| (*one == 0) == (*other == 0)) {
            if run[0] != 0 {
                self.keys.overwrite(offset, &vec![0; run.len()])?;
            }
            offset += run.len() as u64;
        }
        self.keys.sync()?;

        for folder in files::entries(&self.folder.join("media"))?.iter().filter(|folder| folder.is_dir()) {
            for file in files::entries(folder)? {
                let name = file.strip_prefix(self.folder.join("media")).unwrap_or(&file);
                if self.db.get([crate::media::INDEX, name.as_os_str().as_encoded_bytes()].concat())?.is_none() {
                    let moved = aside.join("media").join(name);
                    moved.parent().into_iter().try_for_each(files::create_private_folder)?;
                    fs::rename(&file, moved)?;
                }
            }
        }
        Ok(aside)
    }
}

/// Copies what can be read into a new sled, and says whether that is known to be every commit.
fn salvage(closed: Closed<'_>, repaired: &mut Repaired) -> Result<(Store, bool), Error> {
    let old = closed.folder.join("log");
    let segments = Segments::open(&old.join("db"))?;
    let survey = Survey::of(&old, &segments, closed.mark.as_ref(), true)?;
    let pages = Pages::gather(&segments, survey.end)?;
    let chain = closed.whole_chain(&pages, &survey)?;
    let is_whole = chain.is_some();
    let tree = pages.copy(&chain.unwrap_or_else(|| pages.all()), &closed.folder.join(PARTIAL_LOG))?;
    let saved = tree.get(tally::PLACE)?.and_then(|bytes| Tally::from_bytes(&bytes)).unwrap_or_default();
    let reached = wal::following(&closed.recent, &saved).last().map_or(&saved, |commit| &commit.tally);
    let shortfall = closed.mark.as_ref().filter(|_| is_whole).and_then(|mark| reached.shortfall(mark));
    let complete = is_whole && shortfall.is_none() && !closed.lacks_mark();
    let unexplained = (!is_whole).then(|| "entries of `log/db` are missing or out of date".into());
    for damage in survey.log_damage.or(unexplained).into_iter().chain(survey.other_damage).chain(shortfall) {
        repaired.damage.extend((!repaired.damage.contains(&damage)).then_some(damage));
    }
    // Also those after a gap, so that one damaged commit costs no other. Those before a checkpoint could undo it.
    let latest = closed.mark.as_ref().map_or(0, |mark| mark.checkpoint).max(saved.checkpoint);
    let unsaved = closed.recent.iter().filter(|commit| commit.tally.checkpoint >= latest);
    tree.checkpoint(&Staged(unsaved.flat_map(|commit| commit.writes.0.clone()).collect()))?;
    Ok((closed.with(tree), complete))
}
