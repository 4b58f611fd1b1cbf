//! The messages that the business starts, the schedule of those that wait, and the prompts that wait for a release.

use prusik_conversation::Millis;
use prusik_messages::{OutboundMessage, OutboundStatus};
use prusik_partition::due_at;

use crate::{Error, Store, Table, Transaction};

const BY_ID: &str = "id/";
const BY_TIME: &str = "due/";

fn name(id: &str) -> String {
    format!("{BY_ID}{id}")
}

fn due_name(message: &OutboundMessage) -> String {
    format!("{BY_TIME}{:016}/{}", due_at(message), message.id)
}

/// Starts the names that lead from a contact to the prompts which wait for their conversation's release.
pub(crate) fn held_prefix(contact: &str) -> String {
    format!("held/{contact}/")
}

impl Store {
    /// All that can be read, whatever their status.
    pub fn outbound_messages(&self) -> impl Iterator<Item = Result<OutboundMessage, Error>> {
        self.readable(Table::Outreach, BY_ID).map(|entry| entry.map(|(_, message)| message))
    }

    /// The soonest first.
    pub fn scheduled(&self) -> Result<Vec<OutboundMessage>, Error> {
        let find = |(_, id): (Millis, String)| self.begin().outbound(&id);
        self.schedule().filter_map(|due| due.and_then(find).transpose()).collect()
    }

    /// The times and ids, the soonest first. Both are in the names, so nothing is unsealed.
    pub(crate) fn schedule(&self) -> impl Iterator<Item = Result<(Millis, String), Error>> {
        let prefix = Table::Outreach.place(BY_TIME);
        let places = self.db.scan_prefix(&prefix).keys();
        let read = move |place: sled::IVec| {
            let (at, id) = str::from_utf8(&place[prefix.len()..]).ok()?.split_once('/')?;
            Some((at.parse().ok()?, id.to_owned()))
        };
        places.filter_map(move |place| place.map(&read).transpose())
    }
}

impl Transaction<'_> {
    pub(crate) fn outbound(&self, id: &str) -> Result<Option<OutboundMessage>, Error> {
        self.value(Table::Outreach, &name(id))
    }

    pub(crate) fn set_outbound(&mut self, message: &OutboundMessage) -> Result<(), Error> {
        if message.status == OutboundStatus::Scheduled {
            self.insert(Table::Outreach, &due_name(message), &(due_at(message), &message.id))?;
        }
        self.insert(Table::Outreach, &name(&message.id), message)
    }

    pub(crate) fn unschedule(&mut self, message: &OutboundMessage) {
        self.remove(Table::Outreach, &due_name(message));
    }

    pub fn erase_outbound(&mut self, message: &OutboundMessage) {
        self.remove(Table::Outreach, &name(&message.id));
        self.unschedule(message);
    }
}
