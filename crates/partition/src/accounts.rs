//! A contact has one conversation at a time on each of the business's accounts.

use prusik_conversation::{Conversation, ConversationId, Millis};
use prusik_messages::Fault;

use crate::step::Step;
use crate::storage::{Contact, Storage};

/// Nothing if its channel has no accounts, or nobody has said yet which one it is on.
pub(crate) fn account_of(storage: &dyn Storage, state: &Conversation) -> Result<Option<String>, Fault> {
    if state.account.is_some() || !state.capabilities.push {
        return Ok(state.account.clone());
    }
    Ok(storage.former_account(state.channel)?.filter(|former| state.opened_at <= former.until).map(|former| former.id))
}

/// Likewise, for a conversation that has been loaded.
pub(crate) fn account_in(step: &Step<'_>, id: &ConversationId) -> Result<Option<String>, Fault> {
    step.memory.cache.peek(id).map_or(Ok(None), |live| account_of(step.storage, &live.state))
}

/// The contact's latest conversation on an account or, with none given, on any.
pub(crate) fn latest_on(
    step: &mut Step<'_>,
    contact: &Contact,
    account: Option<&str>,
) -> Result<Option<ConversationId>, Fault> {
    let Some(account) = account else { return Ok(Some(contact.latest.clone())) };
    // One that cannot be read, or whose account is not known, may be the one.
    let mut unplaced = None;
    for id in contact.current() {
        let theirs = match step.load(id).map(drop) {
            Ok(()) => account_in(step, id)?,
            Err(Fault::Damaged(_)) => None,
            Err(fault) => return Err(fault),
        };
        match theirs {
            Some(theirs) if theirs == account => return Ok(Some(id.clone())),
            Some(_) => {}
            None => drop(unplaced.get_or_insert(id)),
        }
    }
    Ok(unplaced.cloned())
}

/// When the contact last wrote, to any account.
pub(crate) fn heard_at(step: &mut Step<'_>, contact: &str) -> Result<Option<Millis>, Fault> {
    let mut heard_at = None;
    for id in step.storage.contact(contact)?.iter().flat_map(Contact::current) {
        match step.load(id) {
            Ok(state) => heard_at = heard_at.max(state.and_then(Conversation::heard_at)),
            Err(Fault::Damaged(_)) => {}
            Err(fault) => return Err(fault),
        }
    }
    Ok(heard_at)
}
