//! Messages that the business starts, and consent to them.

use prusik_conversation::{Address, ConversationId, Envelope, Input, Millis, Outcome, Outreach, Terms};
use prusik_messages::{
    CancelScheduled, EraseUnsent, Fault, OutboundMessage, OutboundStatus, Recipient, SendMessage, SetConsent,
};

use crate::accounts;
use crate::deciding::decide;
use crate::host::Notice;
use crate::routing::{Routed, Whereabouts, home, route, route_to_contact};
use crate::schedule::store;
use crate::step::{Command, Step};
use crate::storage::{Write, due_at};

const VALID_FOR_MS_DEFAULT: Millis = 6 * 60 * 60 * 1000;

impl Command for SendMessage {
    type Reply = OutboundMessage;

    fn run(self, step: &mut Step<'_>) -> Result<OutboundMessage, Fault> {
        step.enter(home_of(step, &self.to)?)?;
        let partition = Some(step.partition);
        let (id, status) = (step.storage.outbound_id(&self.key), OutboundStatus::Scheduled);
        let mut message = OutboundMessage {
            id,
            request: self,
            status,
            conversation: None,
            reason: None,
            held_until: None,
            partition,
        };
        if let Some(earlier) = step.storage.outbound(&message.id)? {
            if is_same(&earlier.request, &message.request) {
                return Ok(earlier);
            }
            refuse(&mut message, "this idempotency key was used for another message. Use a new key");
            return Ok(message);
        }
        let channel = match &message.request.to {
            Recipient::Conversation { id } => step.load(id)?.map(|state| state.channel),
            Recipient::Address { channel, .. } => Some(*channel),
        };
        // What no wait can make possible is tried now, so that the caller hears the refusal.
        let is_template = matches!(message.request.content, Outreach::Template(_));
        let endpoint = channel.and_then(|channel| step.config.endpoints.get(channel));
        let possible = endpoint.is_some_and(|endpoint| !is_template || endpoint.capabilities.templates);
        if !possible || message.request.at.is_none_or(|at| at <= step.now) {
            send(step, &mut message, false)?;
        }
        // A refusal sent nothing, so its key stays free for another try.
        if message.status != OutboundStatus::Refused {
            store(step, &message)?;
        }
        Ok(message)
    }
}

/// A template's text may have been readable on only one of the two tries.
fn is_same(one: &SendMessage, other: &SendMessage) -> bool {
    one.to == other.to
        && (one.account == other.account || !(one.names_account && other.names_account))
        && match (&one.content, &other.content) {
            (Outreach::Template(one), Outreach::Template(other)) => one.is_like(other),
            (one, other) => one == other,
        }
}

impl Command for CancelScheduled {
    type Reply = Option<OutboundMessage>;

    fn run(self, step: &mut Step<'_>) -> Result<Option<OutboundMessage>, Fault> {
        let id = if step.storage.outbound(&self.0)?.is_some() { self.0 } else { step.storage.outbound_id(&self.0) };
        let Some(mut message) = find(step, &id)? else { return Ok(None) };
        if message.status == OutboundStatus::Scheduled {
            step.write(Write::Unschedule(&message))?;
            message.status = OutboundStatus::Cancelled;
            store(step, &message)?;
        }
        Ok(Some(message))
    }
}

impl Command for EraseUnsent {
    type Reply = ();

    fn run(self, step: &mut Step<'_>) -> Result<(), Fault> {
        find(step, &self.0)?.map_or(Ok(()), |message| step.write(Write::EraseOutbound(&message)))
    }
}

impl Command for SetConsent {
    type Reply = Option<ConversationId>;

    fn run(self, step: &mut Step<'_>) -> Result<Option<ConversationId>, Fault> {
        let input = Input::Consent { by: self.by, change: self.change, sent_at: None, address: Address::default() };
        Ok(route_to(step, self.of, None, input)?.map(|routed| routed.conversation))
    }
}

/// The schedule was read before this command, so the message may have been sent, cancelled or put off since.
pub(super) fn send_if_due(step: &mut Step<'_>, id: &str) -> Result<(), Fault> {
    let found = match find(step, id) {
        // Its partition's owner sends it.
        Err(Fault::Elsewhere(_)) => None,
        found => found?,
    };
    let Some(mut message) = found.filter(|it| it.status == OutboundStatus::Scheduled && due_at(it) <= step.now) else {
        return Ok(());
    };
    step.write(Write::Unschedule(&message))?;
    // The address has since been given to a contact elsewhere. Only a commit here lets that partition send the message,
    // so the two cannot both send it.
    let home = home_of(step, &message.request.to)?;
    if home != step.partition {
        return store(step, &OutboundMessage { partition: Some(home), ..message });
    }
    match step.atomically(|step| send_scheduled(step, message.clone())) {
        // It would fail every time.
        Err(fault @ Fault::Damaged(_)) => {
            message.conversation = None;
            refuse(&mut message, fault.to_string());
        }
        sent => message = sent?,
    }
    if message.status == OutboundStatus::Refused && message.conversation.is_none() {
        step.host.notice(Notice::NotSent(&message));
    }
    store(step, &message)
}

fn send_scheduled(step: &mut Step<'_>, mut message: OutboundMessage) -> Result<OutboundMessage, Fault> {
    if step.storage.restored_at()?.zip(message.request.at).is_some_and(|(restored, due)| due <= restored) {
        let reason = "it fell due before the data was restored or repaired, and may have been sent. Check, and \
            send it under a new key if not";
        refuse(&mut message, reason);
        step.host.notice(Notice::Overtaken(&message));
    } else {
        send(step, &mut message, true)?;
        if message.conversation.is_some() || message.status == OutboundStatus::Cancelled {
            return Ok(message);
        }
    }
    // Staff read the inbox and not the log, so a refusal goes into a conversation.
    let (by, reason) = (message.request.by.clone(), message.reason.clone().unwrap_or_default());
    let dropped = Input::OutreachDropped { by, reason };
    message.conversation = match &message.request.to {
        Recipient::Conversation { id } => decide(step, id, dropped)?.map(|_| id.clone()),
        to @ Recipient::Address { .. } => {
            route_to(step, to.clone(), message.request.account.clone(), dropped)?.map(|routed| routed.conversation)
        }
    };
    Ok(message)
}

fn send(step: &mut Step<'_>, message: &mut OutboundMessage, scheduled: bool) -> Result<(), Fault> {
    let SendMessage { to, content, by, at, service, valid_for_ms, account, note, unless_replied_since, .. } =
        message.request.clone();
    let expires_at = Some(at.unwrap_or(step.now).saturating_add(valid_for_ms.unwrap_or(VALID_FOR_MS_DEFAULT)));
    let terms =
        Terms { service, expires_at, firm: valid_for_ms.is_some(), scheduled, unless_replied_since, optional: false };
    // Format 1 scheduled it, when the channel had one account.
    let account = match (&to, account) {
        (Recipient::Address { channel, .. }, None) if scheduled => {
            step.storage.former_account(*channel)?.map(|it| it.id)
        }
        (_, account) => account,
    };
    message.conversation = None;
    if unless_replied_since.is_some() && heard_at(step, &to)? > unless_replied_since {
        (message.status, message.reason) = (OutboundStatus::Cancelled, Some("the person wrote first".into()));
        let reason = format!("the business's message {} was dropped, because the person wrote first", message.id);
        route_to(step, to, account, Input::Skipped { reason })?;
        return Ok(());
    }
    if let Recipient::Conversation { id } = &to
        && has_changed_hands(step, id)?
    {
        let reason = "whoever was signed in to that conversation has left this chat, so another person might read it";
        refuse(message, format!("{reason}. Reach them another way"));
        return Ok(());
    }
    let Some(Routed { conversation, outcome }) =
        route_to(step, to, account, Input::Outreach { by, content, terms, note })?
    else {
        refuse(message, "there is no such conversation. See `prusik conversations`");
        return Ok(());
    };
    match outcome {
        Outcome::Refused { reason } => refuse(message, reason),
        // It is tried once more when it expires, which reports it.
        Outcome::Deferred => {
            let contact = step.load(&conversation)?.map(|state| state.contact.clone()).unwrap_or_default();
            step.write(Write::HoldPrompt { contact: &contact, id: &message.id })?;
            message.request.at.get_or_insert(step.now);
            (message.status, message.held_until) = (OutboundStatus::Scheduled, expires_at);
        }
        _ => (message.status, message.held_until) = (OutboundStatus::Accepted, None),
    }
    message.conversation = Some(conversation);
    Ok(())
}

fn heard_at(step: &mut Step<'_>, to: &Recipient) -> Result<Option<Millis>, Fault> {
    let contact = match to {
        Recipient::Conversation { id } => step.load(id)?.map(|state| state.contact.clone()),
        Recipient::Address { channel, aliases, .. } => {
            aliases.iter().find_map(|alias| step.storage.contact_of(*channel, alias).transpose()).transpose()?
        }
    };
    contact.map_or(Ok(None), |contact| accounts::heard_at(step, &contact))
}

/// Whether a conversation's subject has signed out or given way to another, as on a shared browser.
fn has_changed_hands(step: &mut Step<'_>, id: &ConversationId) -> Result<bool, Fault> {
    let Some(state) = step.load(id)? else { return Ok(false) };
    let (Some(subject), contact) = (state.known_subject().map(String::from), state.contact.clone()) else {
        return Ok(false);
    };
    let (account, known) = (accounts::account_in(step, id)?, step.storage.contact(&contact)?);
    let latest = known.map(|known| accounts::latest_on(step, &known, account.as_deref())).transpose()?.flatten();
    let latest = latest.unwrap_or_else(|| id.clone());
    Ok(step.load(&latest)?.is_none_or(|state| state.is_left_behind() || state.known_subject() != Some(&subject)))
}

fn route_to(
    step: &mut Step<'_>,
    to: Recipient,
    account: Option<String>,
    input: Input,
) -> Result<Option<Routed>, Fault> {
    match to {
        Recipient::Address { channel, aliases, address } => {
            route(step, Envelope { channel, account, aliases, dedup_key: None, input }, address)
        }
        Recipient::Conversation { id } => {
            let Some(state) = step.load(&id)? else { return Ok(None) };
            let (contact, channel, env) = (state.contact.clone(), state.channel, state.env);
            let (address, account) = (state.address.clone(), account.or(accounts::account_in(step, &id)?));
            route_to_contact(step, Whereabouts { contact, channel, account, env, address }, input)
        }
    }
}

/// Also enters the partition that decides about it.
fn find(step: &mut Step<'_>, id: &str) -> Result<Option<OutboundMessage>, Fault> {
    let Some(message) = step.storage.outbound(id)? else { return Ok(None) };
    step.enter(message.partition.map_or_else(|| home_of(step, &message.request.to), Ok)?)?;
    Ok(Some(message))
}

fn home_of(step: &Step<'_>, to: &Recipient) -> Result<u8, Fault> {
    match to.clone() {
        Recipient::Conversation { id } => Ok(id.partition()),
        Recipient::Address { channel, aliases, .. } => {
            home(step, &Envelope { channel, account: None, aliases, dedup_key: None, input: Input::Wake })
        }
    }
}

fn refuse(message: &mut OutboundMessage, reason: impl Into<String>) {
    (message.status, message.reason) = (OutboundStatus::Refused, Some(reason.into()));
}
