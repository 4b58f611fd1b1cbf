//! Erasing conversations and contacts. None of it opens a record, so it works on damaged ones.

use prusik_conversation::ConversationId;

use crate::records::prefix;
use crate::{Change, Error, Listed, Log, Transaction, Unfinished, decode};

impl Transaction<'_> {
    /// Its records, key, files and index entries, apart from webhooks that are owed.
    pub fn erase_conversation(&mut self, listed: &Listed) -> Result<(), Error> {
        self.destroy_records(&listed.conversation)?;
        self.unlist(listed);
        self.set_unfinished(&listed.conversation, Unfinished::default())
    }

    /// Until the commit, the log still gives the records of a conversation that this erases.
    pub fn erases(&self, conversation: &ConversationId) -> bool {
        self.others
            .iter()
            .any(|(_, change)| matches!(change, Change::DestroyKey(name) if name == conversation.as_str()))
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

impl Log {
    pub fn holds(&self, conversation: &ConversationId) -> Result<bool, Error> {
        Ok(self.db.scan_prefix(prefix(conversation)).next().transpose()?.is_some())
    }
}
