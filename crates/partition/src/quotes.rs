//! Finding a quoted message that is too old to be in its conversation's state.

use prusik_conversation::{ConversationId, Inbound};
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
