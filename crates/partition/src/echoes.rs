//! Which conversation an echo belongs to. It can arrive days late, when the contact has had several since.

use prusik_conversation::{ConversationId, Echo, Millis};

use crate::step::Step;
use crate::storage::Contact;

/// Meta sends a webhook again for up to a week.
const ECHO_WITHIN_MS: Millis = 8 * 24 * 60 * 60 * 1000;
const EARLIER_MAX: usize = 64;

/// The conversation before the latest that sent what is echoed, if one did. An id counts for more than equal text.
pub(crate) fn earlier_sender(step: &mut Step<'_>, contact: &Contact, echo: &Echo) -> Option<ConversationId> {
    let earlier = || contact.previous.iter().chain(&contact.earlier);
    let mut newest_first = [&contact.latest].into_iter().chain(earlier());
    let by_id = newest_first.find(|id| matches!(step.load(id), Ok(Some(state)) if state.has_sent_as(&echo.external_id)));
    let by_text = || earlier().rfind(|id| matches!(step.load(id), Ok(Some(state)) if state.has_sent(echo)));
    by_id.or_else(by_text).filter(|id| **id != contact.latest).cloned()
}

/// The contact's entry, once `latest` has opened.
pub(crate) fn contact_after(step: &mut Step<'_>, before: Option<Contact>, latest: ConversationId) -> Contact {
    let Some(before) = before else { return Contact { latest, previous: None, earlier: Vec::new() } };
    let since = step.now - ECHO_WITHIN_MS;
    let awaits_echo = |id: &ConversationId| matches!(step.load(id), Ok(Some(state)) if state.may_be_echoed(since));
    let earlier = before.previous.into_iter().chain(before.earlier).filter(awaits_echo).take(EARLIER_MAX).collect();
    Contact { latest, previous: Some(before.latest), earlier }
}
