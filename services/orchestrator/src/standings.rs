//! Storing each contact's standing: their opt-out, and the writes that are held for them. Most contacts have none.

use prusik_conversation::{Channel, Consent, ConversationId, Event, Standing};
use prusik_store::{Error, Table};

use crate::committer::Committer;

impl Committer<'_> {
    pub fn standing(&self, contact: &str) -> Result<Standing, Error> {
        Ok(self.transaction.value(Table::Standings, contact)?.unwrap_or_default())
    }

    fn store_standing(&mut self, contact: &str, stored: &Standing, standing: &Standing) -> Result<(), Error> {
        if standing == stored {
            return Ok(());
        }
        if *standing == Standing::default() {
            self.transaction.remove(Table::Standings, contact);
            return Ok(());
        }
        self.transaction.insert(Table::Standings, contact, standing)
    }

    /// Stores what a decision of this conversation has changed.
    pub fn update_standing(&mut self, id: &ConversationId, stored: &Standing, events: &[Event]) -> Result<(), Error> {
        let Some(state) = self.cache.peek(id).map(|live| &live.state) else { return Ok(()) };
        let (contact, standing) = (state.contact.clone(), state.standing_after(stored, events));
        self.store_standing(&contact, stored, &standing)
    }

    /// An opt-out follows its alias, whether from an erased contact or from one that turns out to be the same person.
    pub fn inherit_opt_out(
        &mut self,
        contact: &str,
        (channel, alias): (Channel, &str),
        former: Option<&str>,
    ) -> Result<(), Error> {
        let former = former.map(|former| self.standing(former)).transpose()?.map(|standing| standing.consent);
        let Some(inherited) = self.transaction.take_suppression(channel, alias)?.or(former) else { return Ok(()) };
        self.add_opt_out(contact, inherited)
    }

    pub fn add_opt_out(&mut self, contact: &str, consent: Consent) -> Result<(), Error> {
        let stored = self.standing(contact)?;
        self.store_standing(contact, &stored, &Standing { consent: stored.consent.and(consent), ..stored.clone() })
    }

    /// Whether a repair lost their latest conversation. It is said once.
    pub fn take_loss(&mut self, contact: &str) -> Result<bool, Error> {
        let stored = self.standing(contact)?;
        self.store_standing(contact, &stored, &Standing { lost: false, ..stored.clone() })?;
        Ok(stored.lost)
    }

    /// Once a conversation is erased, nobody could settle its writes.
    pub fn lift_holds(&mut self, contact: &str, conversation: &ConversationId) -> Result<(), Error> {
        let Ok(stored) = self.standing(contact) else { return Ok(()) };
        let writes = stored.writes.iter().filter(|write| !write.is_of(conversation)).cloned().collect();
        self.store_standing(contact, &stored, &Standing { writes, ..stored.clone() })
    }

    /// An opt-out stays, under the hashes of the aliases, or the next campaign would reach them again.
    pub fn erase_standing(&mut self, contact: &str) -> Result<(), Error> {
        if let Some(standing) = self.standing(contact).ok().filter(|standing| standing.consent.opt_out().is_some()) {
            self.transaction.suppress(contact, standing.consent)?;
        }
        self.transaction.remove(Table::Standings, contact);
        Ok(())
    }
}
