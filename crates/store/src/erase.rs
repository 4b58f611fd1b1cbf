//! Erasing conversations and contacts. None of it opens a record, so it works on damaged ones.

use prusik_conversation::ConversationId;
use serde::{Deserialize, Serialize};

use crate::change::Staged;
use crate::format::SET_ASIDE;
use crate::places::DELETIONS;
use crate::records::prefix;
use crate::writer::Writer;
use crate::{Error, Listed, Store, Transaction, Unfinished, decode, encode, files};

/// What a commit has erased outside sled. It is destroyed only after the commit, since a crash in between must not
/// leave entries that lead nowhere; and it is noted in the commit, so that the next start finishes the work.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Deletion {
    Key(String, u64),
    Media(ConversationId),
    /// An offset and a length in `large`.
    Large(u64, u64),
}

impl Deletion {
    pub fn stage(&self, staged: &mut Staged) -> Result<(), Error> {
        staged.put([DELETIONS, &encode(self)?].concat(), Vec::new());
        Ok(())
    }
}

impl Transaction<'_> {
    /// Its records, key, files and index entries, apart from webhooks that are owed.
    pub fn erase_conversation(&mut self, listed: &Listed) -> Result<(), Error> {
        self.destroy_records(&listed.conversation)?;
        self.unlist(listed);
        self.set_unfinished(&listed.conversation, Unfinished::default())
    }

    /// The contact's entry, and the aliases that lead to it.
    pub fn erase_contact(&mut self, contact: &str) -> Result<(), Error> {
        let prefix = [b"b", contact.as_bytes()].concat();
        for way_back in self.places(&prefix)? {
            let alias = way_back[prefix.len()..].to_vec();
            // An alias can have passed to someone else.
            if self.get(&alias)?.is_some_and(|bytes| decode::<String>(&bytes).is_ok_and(|id| id == contact)) {
                self.delete(alias);
            }
            self.delete(way_back);
        }
        self.delete([b"c", contact.as_bytes()].concat());
        Ok(())
    }
}

impl Store {
    pub(crate) fn finish_deletions(&self, writer: &mut Writer) -> Result<(), Error> {
        let mut done = Vec::new();
        for place in self.db.scan_prefix(DELETIONS).keys() {
            let place = place?.to_vec();
            match decode(&place[DELETIONS.len()..]) {
                _ if writer.destroyed.contains(&place) => continue,
                Ok(Deletion::Key(name, offset)) => self.destroy_key(&name, offset)?,
                Ok(Deletion::Large(offset, length)) => self.large.release(offset, length)?,
                Ok(Deletion::Media(conversation)) => {
                    self.media_folder(&conversation).iter().try_for_each(|folder| files::remove_folder(folder))?;
                    // It holds a copy of the conversation's key.
                    files::remove_folder(&self.folder.join(SET_ASIDE))?;
                }
                Err(_) => {}
            }
            done.push(place);
        }
        self.keys.sync()?;
        writer.destroyed.extend(done);
        writer.must_destroy = false;
        Ok(())
    }

    pub fn holds(&self, conversation: &ConversationId) -> Result<bool, Error> {
        Ok(self.db.scan_prefix(prefix(conversation)).next().transpose()?.is_some())
    }
}
