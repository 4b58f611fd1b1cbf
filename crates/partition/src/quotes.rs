//! Finding a quoted message or a tapped option that is too old to be in its conversation's state.

use prusik_conversation::{Choice, Chosen, Conversation, ConversationId, Inbound};
use prusik_messages::Fault;

use crate::step::Step;

/// The contact's latest. Every other command waits for the search, so it has an end.
const CONVERSATIONS_MAX: usize = 200;

pub(crate) fn look_up(step: &mut Step<'_>, conversation: &ConversationId, inbound: &mut Inbound) -> Result<(), Fault> {
    inbound.quoted_text = None;
    let Some(quoted) = inbound.quoted.as_deref() else { return Ok(()) };
    step.load(conversation)?;
    let Some(state) = step.memory.cache.peek(conversation).map(|live| &live.state) else { return Ok(()) };
    if state.quote(quoted).is_none() {
        let ids = step.storage.conversations_of(&state.contact)?;
        // One that cannot be read holds no quote, and must not keep the message from its answer.
        let mut recordings =
            ids.iter().take(CONVERSATIONS_MAX).filter_map(|id| step.storage.records(id).ok().flatten());
        inbound.quoted_text = recordings.find_map(|records| state.quote_from(&records, quoted));
    }
    Ok(())
}

/// Only an option that this contact was offered counts, and not one that another subject was.
pub(crate) fn look_up_option(
    step: &mut Step<'_>,
    conversation: &ConversationId,
    inbound: &Inbound,
) -> Result<Option<Chosen>, Fault> {
    let Some((id, offered_in)) = inbound.choice.as_deref().and_then(|id| Some((id, Choice::conversation_of(id)?)))
    else {
        return Ok(None);
    };
    let whose = |state: &Conversation| (state.contact.clone(), state.known_subject().map(String::from));
    let Some((contact, subject)) = step.load(conversation)?.map(whose) else { return Ok(None) };
    if offered_in.partition() != conversation.partition() {
        return Ok(None);
    }
    let then = match step.load(&offered_in) {
        Err(Fault::Damaged(_)) => None,
        loaded => loaded?.map(whose),
    };
    if !then.is_some_and(|(theirs, then)| theirs == contact && then.zip(subject).is_none_or(|(then, now)| then == now))
    {
        return Ok(None);
    }
    Ok(step.storage.records(&offered_in).ok().flatten().and_then(|records| Chosen::find(&records, id)))
}
