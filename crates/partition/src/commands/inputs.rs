//! Taking an input from a channel, once however often it comes.

use prusik_conversation::{Address, Channel, Envelope, Input, Outcome};
use prusik_messages::{Fault, Skipped};

use crate::deciding::decide;
use crate::host::Notice;
use crate::routing::{Routed, home, route};
use crate::step::{Command, Step};
use crate::storage::Write;

#[derive(Clone)]
pub struct Ingest(pub Envelope);

impl Command for Ingest {
    type Reply = ();

    fn run(self, step: &mut Step<'_>) -> Result<(), Fault> {
        let Self(envelope) = self;
        // Statuses and echoes end work and start none, so they are still taken.
        if matches!(envelope.input, Input::Message(_)) {
            step.refuse_if_full()?;
        }
        match step.atomically(|step| take_without_repeating(step, envelope.clone())) {
            // It would meet the damage every time, and block all that is behind it.
            Err(fault @ Fault::Damaged(_)) => park(step, &envelope, &fault),
            taken => taken,
        }
    }
}

/// A repair can lose the key by which a message is known when Meta sends it again. So one that is older than the loss
/// is recorded for staff, and treated as a restore treats any message without an answer.
fn take_without_repeating(step: &mut Step<'_>, envelope: Envelope) -> Result<(), Fault> {
    let sent_at = if let Input::Message(message) = &envelope.input { message.sent_at } else { None };
    let forgotten = sent_at.is_some() && sent_at <= step.storage.forgotten_until()?;
    match take(step, envelope)? {
        Some(Routed { conversation, outcome }) if forgotten && outcome != Outcome::Stale => {
            decide(step, &conversation, Input::Restored).map(drop)
        }
        _ => Ok(()),
    }
}

/// Gives nothing for a duplicate, or for an item that concerns no conversation.
pub(super) fn take(step: &mut Step<'_>, envelope: Envelope) -> Result<Option<Routed>, Fault> {
    step.enter(home(step, &envelope)?)?;
    let channel = envelope.channel;
    if let Some(key) = &envelope.dedup_key {
        if step.storage.has_seen(channel, key, step.now)? {
            return Ok(None);
        }
        step.write(Write::Seen { channel, key, at: step.now })?;
    }
    let (reason, address) = match &envelope.input {
        Input::Skipped { reason } => (Some(reason.clone()), Address::default()),
        Input::Status(status) => {
            (Some(format!("a status for {}, which no conversation here sent", status.external_id)), Address::default())
        }
        Input::Echo(_) => (Some("the echo of a message that was sent from here".into()), Address::default()),
        Input::Consent { address, .. } => (None, address.clone()),
        _ => (None, Address::default()),
    };
    let routed = route(step, envelope, address)?;
    if routed.is_none() {
        let reason = reason.unwrap_or_else(|| "an event about someone who has no conversation here".into());
        skip(step, channel, reason, None)?;
    }
    Ok(routed)
}

fn park(step: &mut Step<'_>, envelope: &Envelope, fault: &Fault) -> Result<(), Fault> {
    step.enter(home(step, envelope)?)?;
    step.host.notice(Notice::Parked(fault));
    if let Some(key) = &envelope.dedup_key {
        step.write(Write::Seen { channel: envelope.channel, key, at: step.now })?;
    }
    skip(step, envelope.channel, format!("parked, because {fault}"), Some(envelope))
}

fn skip(step: &mut Step<'_>, channel: Channel, reason: String, parked: Option<&Envelope>) -> Result<(), Fault> {
    let number = step.host.random() as u32;
    step.write(Write::Skipped { skipped: &Skipped { at: step.now, channel, reason }, number, parked })
}
