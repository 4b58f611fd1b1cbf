//! Living through a full disk. While the reserve is given up, only erasures are written.

use std::io::{self, ErrorKind};

use crate::reserve::{FREE_BYTES_MIN, Reserve, free_bytes, full};
use crate::segments::Segments;
use crate::survey::Survey;
use crate::tally::Tally;
use crate::{Change, Error, Store};

impl Store {
    /// Whether there is room for these changes. There always is for an erasure.
    pub fn admit<'a>(&self, changes: impl Iterator<Item = &'a Change>) -> Result<(), Error> {
        let (mut bytes, mut adds, mut erases) = (0, false, false);
        for change in changes {
            bytes += change.bytes() as u64;
            adds |= matches!(change, Change::Put(..) | Change::Key(..) | Change::Media(..)) && !change.is_local();
            erases |= matches!(change, Change::DeleteMedia(_));
        }
        if free_bytes(&self.folder)? < FREE_BYTES_MIN + bytes {
            self.reserve.release(&full());
        }
        self.shortage().filter(|_| adds && !erases).map_or(Ok(()), Err)
    }

    /// Why only erasures are taken, if that is so.
    pub fn shortage(&self) -> Option<Error> {
        // Not every fault that passes has a kind of its own.
        self.reserve.fault().map(|text| io::Error::new(ErrorKind::ResourceBusy, text).into())
    }

    /// After an error that [passes](Error::passes). The commit that failed may turn out to be there, or not.
    pub fn recover(&self) -> Result<(), Error> {
        if self.db.has_failed() {
            let reached = {
                let mut writer = self.writer();
                writer.forget_readers();
                self.db.close();
                writer.tally.clone()
            };
            self.reopen(&reached).inspect_err(|_| self.db.close())?;
        }
        self.finish_deletions(&mut self.writer())?;
        Ok(self.reserve.take().inspect_err(|error| self.reserve.release(error))?)
    }

    fn reopen(&self, reached: &Tally) -> Result<(), Error> {
        let store = self.folder.join("log");
        crate::tree::wait_for_unlock(&store)?;
        let survey = Survey::of(&store, &Segments::open(&store.join("db"))?, Some(reached), false)?;
        if let Some(damage) = survey.log_damage.or(survey.other_damage) {
            // A start looks closer, and may find that nothing is lost.
            return Err(io::Error::other(damage).into());
        }
        Reserve::make_room(&self.folder)?;
        self.db.reopen()?;
        self.take_tally(Some(reached))?;
        self.writer().forget_readers();
        Ok(())
    }
}
