//! Which conversation an echo belongs to. It can arrive days late, when the contact has had several since.

use std::collections::BTreeSet;

use prusik_conversation::{Conversation, ConversationId, Echo, Millis};
use prusik_messages::Fault;

use crate::step::Step;
use crate::storage::Contact;

/// Meta sends a webhook again for up to a week.
const ECHO_WITHIN_MS: Millis = 8 * 24 * 60 * 60 * 1000;
const EARLIER_MAX: usize = 64;

/// The conversation before the latest that sent what is echoed, if one did. An id counts for more than equal text.
pub(crate) fn earlier_sender(
    step: &mut Step<'_>,
    contact: &Contact,
    echo: &Echo,
) -> Result<Option<ConversationId>, Fault> {
    let earlier = || contact.previous.iter().chain(&contact.earlier);
    let knows_id = |state: &Conversation| state.has_sent_as(&echo.external_id);
    if !those(step, [&contact.latest], knows_id)?.is_empty() {
        return Ok(None);
    }
    match those(step, earlier(), knows_id)?.pop() {
        None => Ok(those(step, earlier(), |state| state.has_sent(echo))?.pop()),
        by_id => Ok(by_id),
    }
}

/// When two conversations send the same text at once, an echo that beats its send's answer can be matched with the
/// wrong one. Both then hold its id, and the other echo fits neither, though it is ours too.
pub(crate) fn is_displaced(step: &mut Step<'_>, contact: &Contact, echo: &Echo) -> Result<bool, Fault> {
    let mut ids = Vec::new();
    let all = [&contact.latest].into_iter().chain(&contact.previous).chain(&contact.earlier);
    let matching = those(step, all, |state| {
        ids.extend(state.ids_of_text(&echo.text).map(String::from));
        state.has_sent(echo)
    })?;
    Ok(matching.is_empty() && BTreeSet::from_iter(&ids).len() < ids.len())
}

/// Those before the latest whose echoes may still come once another has opened.
pub(crate) fn still_echoed(step: &mut Step<'_>, before: &Contact) -> Result<Vec<ConversationId>, Fault> {
    let (since, candidates) = (step.now - ECHO_WITHIN_MS, before.previous.iter().chain(&before.earlier));
    those(step, candidates.take(EARLIER_MAX), |state| state.may_be_echoed(since))
}

/// A conversation that cannot be read is none of them.
fn those<'i>(
    step: &mut Step<'_>,
    ids: impl IntoIterator<Item = &'i ConversationId>,
    mut wanted: impl FnMut(&Conversation) -> bool,
) -> Result<Vec<ConversationId>, Fault> {
    let mut found = Vec::new();
    for id in ids {
        match step.load(id) {
            Ok(state) => found.extend(state.is_some_and(&mut wanted).then(|| id.clone())),
            Err(Fault::Damaged(_) | Fault::NewerRecord(_)) => {}
            Err(fault) => return Err(fault),
        }
    }
    Ok(found)
}
