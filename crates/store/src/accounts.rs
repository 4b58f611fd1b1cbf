//! Format 1 had one account on each channel, and did not record which.

use prusik_conversation::Channel;
use prusik_messages::FormerAccount;

use crate::{Error, Table, Transaction};

fn name(channel: Channel) -> String {
    format!("former-account/{channel}")
}

impl Transaction<'_> {
    pub fn former_account(&self, channel: Channel) -> Result<Option<FormerAccount>, Error> {
        self.value(Table::Engine, &name(channel))
    }

    /// The first that is noted stays.
    pub fn note_former_account(&mut self, channel: Channel, former: &FormerAccount) -> Result<(), Error> {
        self.former_account(channel)?.map_or_else(|| self.insert(Table::Engine, &name(channel), former), |_| Ok(()))
    }
}
