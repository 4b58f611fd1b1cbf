//! From a channel's names for a person to their contact and conversation.

use prusik_conversation::{
    Address, Carried, Channel, Choice, ConversationId, Endpoint, Env, Envelope, Input, Opening, Outcome, partition_of,
};
use prusik_messages::Fault;

use crate::deciding::{decide, open};
use crate::host::Notice;
use crate::step::Step;
use crate::storage::{Contact, Write};
use crate::{accounts, echoes, quotes, standings};

pub(crate) struct Routed {
    pub conversation: ConversationId,
    pub outcome: Outcome,
}

/// The partition in which an envelope is decided.
pub(crate) fn home(step: &Step<'_>, envelope: &Envelope) -> Result<u8, Fault> {
    if let Some(conversation) = referred_to(envelope) {
        return Ok(conversation.partition());
    }
    for alias in &envelope.aliases {
        if let Some(contact) = step.storage.contact_of(envelope.channel, alias)? {
            return Ok(partition_of(&contact));
        }
    }
    Ok(envelope.partition())
}

/// Gives nothing if the input concerns no conversation. `address` is where to reach a new contact, if the input does
/// not say.
pub(crate) fn route(step: &mut Step<'_>, envelope: Envelope, address: Address) -> Result<Option<Routed>, Fault> {
    step.enter(home(step, &envelope)?)?;
    if let Some(id) = referred_to(&envelope) {
        let ours = step.load(&id)?.is_some_and(|state| state.channel == envelope.channel);
        return if ours { give(step, id, envelope.input) } else { Ok(None) };
    }
    let opens = envelope.input.opens_a_conversation() && !envelope.aliases.is_empty();
    let Some(contact) = find_contact(step, envelope.channel, &envelope.aliases, opens)? else { return Ok(None) };
    let endpoint = step.config.endpoints.get(envelope.channel).zip(envelope.aliases.first());
    let env = endpoint.map_or(Env::Live, |(endpoint, alias)| endpoint.env_of(alias));
    let whereabouts = Whereabouts { contact, channel: envelope.channel, account: envelope.account, env, address };
    route_to_contact(step, whereabouts, envelope.input)
}

/// Where a contact's next conversation would open.
pub(crate) struct Whereabouts {
    pub contact: String,
    pub channel: Channel,
    /// With none, it is that of their latest conversation.
    pub account: Option<String>,
    pub env: Env,
    pub address: Address,
}

/// Gives the input to the contact's open conversation, or to a new one if it needs that.
pub(crate) fn route_to_contact(step: &mut Step<'_>, to: Whereabouts, input: Input) -> Result<Option<Routed>, Fault> {
    let Whereabouts { contact, channel, mut account, env, address } = to;
    let (known, now) = (step.storage.contact(&contact)?, step.now);
    if let Some(rated) = rated_by(step, &contact, &input)? {
        return give(step, rated, input);
    }
    let current =
        known.as_ref().map(|known| accounts::latest_on(step, known, account.as_deref())).transpose()?.flatten();
    if let (Some(known), Input::Echo(echo)) = (&known, &input) {
        if let Some(sender) = echoes::earlier_sender(step, known, echo)? {
            return give(step, sender, input);
        }
        if echoes::is_displaced(step, known, echo)? {
            return Ok(None);
        }
    }
    if let (Some(known), Input::Message(_)) = (&known, &input) {
        tell_others(step, known, current.as_ref())?;
    }
    let mut carried = Carried { address, ..Carried::default() };
    if let Some(latest) = &current {
        match step.load(latest) {
            Ok(Some(state)) => {
                let Some(reason) = state.ends_before(&input, now) else {
                    if let Some(account) = account.filter(|_| state.account.is_none()) {
                        decide(step, latest, Input::Place { account })?;
                    }
                    return give(step, latest.clone(), input);
                };
                (carried, account) = (state.carry(reason, &input, now), account.or(state.account.clone()));
                decide(step, latest, Input::Close { reason })?;
            }
            Ok(None) => {}
            Err(fault @ Fault::Damaged(_)) => {
                step.host.notice(Notice::SetAside(&fault));
                carried.damaged = true;
            }
            Err(fault) => return Err(fault),
        }
    }
    if !input.opens_a_conversation() {
        return Ok(None);
    }
    // Only a later release has a channel that this one lacks, so the input waits for that release.
    let unknown = || Fault::NewerRecord(format!("an input from {channel}"));
    let endpoint = Endpoint { account, ..step.config.endpoints.get(channel).ok_or_else(unknown)?.clone() };
    carried.damaged |= standings::take_loss(step, &contact)?;
    let id = ConversationId::new(&contact, step.host.random() as u64);
    let mut entry = Contact::new(id.clone());
    if let Some(before) = known {
        entry.others = before.current().filter(|other| Some(*other) != current.as_ref()).cloned().collect();
        if endpoint.capabilities.echoes_sends {
            entry.earlier = echoes::still_echoed(step, &before)?;
        }
        entry.previous = Some(before.latest);
    }
    step.write(Write::Contact(&contact, &entry))?;
    open(step, Opening { id: id.clone(), contact, endpoint, env, settings: step.config.settings, carried })?;
    give(step, id, input)
}

/// A message to one account cancels what the others planned for a silence, and makes them share their running writes.
fn tell_others(step: &mut Step<'_>, contact: &Contact, own: Option<&ConversationId>) -> Result<(), Fault> {
    for other in contact.current().filter(|other| Some(*other) != own) {
        let is_concerned = match step.load(other) {
            Ok(state) => state.is_some_and(|state| state.is_waiting_or_busy()),
            Err(Fault::Damaged(_)) => false,
            Err(fault) => return Err(fault),
        };
        if is_concerned {
            decide(step, other, Input::HeardElsewhere)?;
        }
    }
    Ok(())
}

/// The contact's conversation that a tap rates, which may have ended before their latest began.
fn rated_by(step: &mut Step<'_>, contact: &str, input: &Input) -> Result<Option<ConversationId>, Fault> {
    let Input::Message(inbound) = input else { return Ok(None) };
    let id = inbound.choice.as_deref().and_then(Choice::conversation_of);
    let Some(id) = id.filter(|id| id.partition() == step.partition) else { return Ok(None) };
    match step.load(&id) {
        Ok(state) => Ok(state
            .filter(|it| it.contact == contact && !it.is_left_behind() && it.rating_in(inbound).is_some())
            .map(|_| id.clone())),
        Err(Fault::Damaged(_)) => Ok(None),
        Err(fault) => Err(fault),
    }
}

fn give(step: &mut Step<'_>, conversation: ConversationId, mut input: Input) -> Result<Option<Routed>, Fault> {
    if let Input::Message(inbound) = &mut input {
        quotes::look_up(step, &conversation, inbound)?;
        inbound.chosen = quotes::look_up_option(step, &conversation, inbound)?.map(Box::new);
    }
    Ok(decide(step, &conversation, input)?.map(|outcome| Routed { conversation, outcome }))
}

/// The contact of the first alias that is known, to which all of them lead from now on.
fn find_contact(
    step: &mut Step<'_>,
    channel: Channel,
    aliases: &[String],
    create: bool,
) -> Result<Option<String>, Fault> {
    let found = aliases.iter().map(|alias| step.storage.contact_of(channel, alias)).collect::<Result<Vec<_>, _>>()?;
    let known = found.iter().flatten().next().cloned();
    let Some(contact) = known.or_else(|| create.then(|| new_contact(step))) else { return Ok(None) };
    for (alias, leads_to) in aliases.iter().zip(found) {
        if leads_to.as_ref() != Some(&contact) {
            step.write(Write::Alias { channel, alias, contact: &contact })?;
            standings::inherit_opt_out(step, &contact, (channel, alias), leads_to.as_deref())?;
        }
    }
    Ok(Some(contact))
}

/// A status names the conversation that sent its message, which may have closed since.
pub(crate) fn referred_to(envelope: &Envelope) -> Option<ConversationId> {
    let Input::Status(status) = &envelope.input else { return None };
    status.reference.as_deref().and_then(ConversationId::owning)
}

/// A random id that hashes to the partition which is deciding.
fn new_contact(step: &mut Step<'_>) -> String {
    let mut ids = (step.host.random() as u64 >> 1..).map(|number| format!("p{number:016x}"));
    ids.find(|id| partition_of(id) == step.partition).unwrap_or_default()
}
