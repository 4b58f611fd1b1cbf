//! Erasing a contact, and conversations that are past the retention period. Both work on damaged conversations.

use std::collections::BTreeSet;

use prusik_conversation::partition_of;
use prusik_messages::{Fault, OutboundMessage};

use crate::step::{Command, Step};
use crate::storage::{Contact, Listed, Write};
use crate::{memory, standings};

/// Holds what a search of the whole store found, which is too slow for a command. Gives how many conversations they had.
#[derive(Clone)]
pub struct EraseContact {
    pub contact: String,
    pub conversations: Vec<Listed>,
    pub outbound: Vec<OutboundMessage>,
    /// The names of their parked inputs.
    pub parked: Vec<String>,
    /// The owners of facts who have signed in as them.
    pub owners: Vec<String>,
}

/// Erases a conversation, unless it has been active since it was listed so. A contact goes with the last of their latest ones.
#[derive(Clone)]
pub struct Expire(pub Vec<Listed>);

#[derive(Default)]
pub struct Expired {
    pub conversations: usize,
    pub contacts: Vec<String>,
}

impl Command for EraseContact {
    type Reply = usize;

    fn run(self, step: &mut Step<'_>) -> Result<usize, Fault> {
        let Self { contact, mut conversations, outbound, parked, owners } = self;
        step.enter(partition_of(&contact))?;
        let mut changed = BTreeSet::from_iter(step.storage.conversations_of(&contact)?);
        for listed in &conversations {
            if step.storage.is_listed(listed)? {
                changed.remove(&listed.conversation);
            }
        }
        for conversation in changed {
            match step.load(&conversation).map(|state| state.map(|state| state.marks())) {
                Ok(Some(marks)) => conversations.push(Listed { conversation, contact: contact.clone(), marks }),
                Ok(None) | Err(Fault::Damaged(_) | Fault::NewerRecord(_)) => {}
                Err(fault) => return Err(fault),
            }
        }
        erase_conversations(step, &conversations)?;
        outbound.iter().try_for_each(|message| step.write(Write::EraseOutbound(message)))?;
        parked.iter().try_for_each(|name| step.write(Write::EraseParked(name)))?;
        for (owner, id) in memory::names(step.storage, owners)? {
            step.write(Write::EraseFact { owner: &owner, id: &id })?;
        }
        erase_contact(step, &contact)?;
        Ok(BTreeSet::from_iter(conversations.iter().map(|listed| &listed.conversation)).len())
    }
}

impl Command for Expire {
    type Reply = Expired;

    fn run(self, step: &mut Step<'_>) -> Result<Expired, Fault> {
        let (mut old, mut contacts) = (Vec::new(), Vec::new());
        for listed in self.0 {
            match step.enter(listed.conversation.partition()) {
                Ok(()) if step.storage.is_listed(&listed)? => {}
                Ok(()) | Err(Fault::Elsewhere(_)) => continue,
                Err(fault) => return Err(fault),
            }
            let known = step.storage.contact(&listed.contact)?;
            if let Some(known) = known.filter(|known| known.current().any(|id| *id == listed.conversation)) {
                match &Vec::from_iter(known.current().filter(|id| **id != listed.conversation).cloned())[..] {
                    [] => {
                        erase_contact(step, &listed.contact)?;
                        contacts.push(listed.contact.clone());
                    }
                    [latest, others @ ..] => {
                        let left = Contact { latest: latest.clone(), others: others.to_vec(), ..known };
                        step.write(Write::Contact(&listed.contact, &left))?;
                    }
                }
            }
            old.push(listed);
        }
        old.sort_by_key(|listed| listed.conversation.partition());
        for together in old.chunk_by(|one, other| one.conversation.partition() == other.conversation.partition()) {
            step.enter(together[0].conversation.partition())?;
            erase_conversations(step, together)?;
        }
        Ok(Expired { conversations: old.len(), contacts })
    }
}

/// They belong to the partition that has been entered.
fn erase_conversations(step: &mut Step<'_>, conversations: &[Listed]) -> Result<(), Fault> {
    for Listed { conversation, contact, .. } in conversations {
        standings::lift_holds(step, contact, conversation)?;
        step.changing.push(conversation.clone());
        step.memory.cache.pop(conversation);
        step.touch(conversation.clone());
    }
    step.write(Write::EraseConversations(conversations))
}

/// An opt-out stays, or the next campaign would reach them again.
fn erase_contact(step: &mut Step<'_>, contact: &str) -> Result<(), Fault> {
    let consent = step.storage.standing(contact).unwrap_or_default().consent;
    if consent.opt_out().is_some() {
        step.write(Write::Suppress(contact, consent))?;
    }
    step.write(Write::EraseContact(contact))
}
