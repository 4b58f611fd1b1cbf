//! Finding a quoted message that is too old to be in its conversation's state.

use prusik_conversation::{ConversationId, Inbound};
use prusik_store::Error;

use crate::committer::Committer;

/// The contact's latest. The search runs on the committer's thread, so it has an end.
const CONVERSATIONS_MAX: usize = 200;

impl Committer<'_> {
    pub fn look_up_quote(&mut self, conversation: &ConversationId, inbound: &mut Inbound) -> Result<(), Error> {
        inbound.quoted_text = None;
        let (log, Some(quoted)) = (&self.engine.log, inbound.quoted.as_deref()) else { return Ok(()) };
        let Some(state) = self.load(conversation)?.map(|live| &live.state) else { return Ok(()) };
        if state.quote(quoted).is_none() {
            let ids = log.conversations_of(&state.contact, CONVERSATIONS_MAX)?;
            // One that cannot be read holds no quote, and must not keep the message from its answer.
            let mut recordings = ids.iter().filter_map(|id| log.read(id).ok().flatten());
            inbound.quoted_text = recordings.find_map(|(_, records)| state.quote_from(&records, quoted));
        }
        Ok(())
    }
}
