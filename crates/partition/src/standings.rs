//! Each contact's standing: their opt-out, and the writes that are held for them. Most contacts have none.

use prusik_conversation::{Channel, Consent, ConversationId, Standing};
use prusik_messages::Fault;

use crate::step::Step;
use crate::storage::Write;

/// Gives the standing from before the change.
pub(crate) fn change(
    step: &mut Step<'_>,
    contact: &str,
    change: impl FnOnce(&mut Standing),
) -> Result<Standing, Fault> {
    let stored = step.storage.standing(contact)?;
    let mut standing = stored.clone();
    change(&mut standing);
    if standing != stored {
        step.write(Write::Standing(contact, &standing))?;
    }
    Ok(stored)
}

pub(crate) fn add_opt_out(step: &mut Step<'_>, contact: &str, consent: Consent) -> Result<(), Fault> {
    change(step, contact, |standing| standing.consent = standing.consent.and(consent)).map(drop)
}

/// An opt-out follows its alias, whether from an erased contact or from one that turns out to be the same person.
pub(crate) fn inherit_opt_out(
    step: &mut Step<'_>,
    contact: &str,
    (channel, alias): (Channel, &str),
    former: Option<&str>,
) -> Result<(), Fault> {
    let former = former.map(|former| step.storage.standing(former)).transpose()?.map(|standing| standing.consent);
    let suppressed = step.storage.suppression(channel, alias)?;
    if suppressed.is_some() {
        step.write(Write::Unsuppress { channel, alias })?;
    }
    suppressed.or(former).map_or(Ok(()), |consent| add_opt_out(step, contact, consent))
}

/// Whether a repair lost their latest conversation. It is said once.
pub(crate) fn take_loss(step: &mut Step<'_>, contact: &str) -> Result<bool, Fault> {
    Ok(change(step, contact, |standing| standing.lost = false)?.lost)
}

/// Once a conversation is erased, nobody could settle its writes. A damaged standing must not stop an erasure.
pub(crate) fn lift_holds(step: &mut Step<'_>, contact: &str, conversation: &ConversationId) -> Result<(), Fault> {
    let lift = |standing: &mut Standing| {
        standing.writes.retain(|write| !write.is_of(conversation));
        standing.erred.retain(|erred| !erred.write.is_of(conversation));
    };
    match change(step, contact, lift) {
        Ok(_) | Err(Fault::Damaged(_)) => Ok(()),
        Err(fault) => Err(fault),
    }
}
