//! From a channel's names for a person to their contact and conversation.

use std::sync::Arc;
use std::time::Duration;

use prusik_bus::now;
use prusik_conversation::{Address, Carried, Channel, ConversationId, Envelope, Input, Opening, Outcome, partition_of};
use prusik_messages::Skipped;
use prusik_store::{Contact, Error, Table};

use crate::committer::Committer;
use crate::engine::{Engine, random};

const SKIPPED_KEPT_MAX: usize = 1000;
const TIDY_STEP: usize = 2000;

pub(crate) struct Routed {
    pub conversation: ConversationId,
    pub outcome: Outcome,
}

impl Committer<'_> {
    /// The partition in which an envelope is decided.
    pub fn home(&self, envelope: &Envelope) -> Result<u8, Error> {
        if let Some(conversation) = referred_to(envelope) {
            return Ok(conversation.partition());
        }
        for alias in &envelope.aliases {
            if let Some(contact) = self.transaction.contact_of(envelope.channel, alias)? {
                return Ok(partition_of(&contact));
            }
        }
        Ok(envelope.partition())
    }

    /// An input that meets damaged data would do so every time. It is parked, sealed, and blocks nothing behind it.
    pub fn take_input(&mut self, envelope: Envelope) -> Result<(), Error> {
        let error = match self.ingest(envelope.clone()) {
            Err(error @ Error::Damaged(_)) => error,
            other => return other.map(drop),
        };
        envelope.dedup_key.iter().for_each(|key| self.transaction.note_seen(envelope.channel, key, now()));
        tracing::error!(%error, "an input was parked; `prusik skipped` lists it");
        let (at, channel, reason) = (now(), envelope.channel, format!("parked, because {error}"));
        let name = format!("{at:016}{:08x}", random() as u32);
        self.transaction.insert(Table::Parked, &name, &envelope)?;
        self.transaction.insert(Table::Skipped, &name, &Skipped { at, channel, reason })
    }

    /// Gives nothing for a duplicate, or for an item that concerns no conversation.
    pub fn ingest(&mut self, envelope: Envelope) -> Result<Option<Routed>, Error> {
        self.enter(self.home(&envelope)?)?;
        let channel = envelope.channel;
        if let Some(key) = &envelope.dedup_key
            && self.transaction.has_seen(channel, key, now())?
        {
            return Ok(None);
        }
        let reason = match &envelope.input {
            Input::Skipped { reason } => reason.clone(),
            Input::Status(status) => format!("a status for {}, which no conversation here sent", status.external_id),
            _ => "an event about someone who has no conversation here".into(),
        };
        let key = envelope.dedup_key.clone();
        let address =
            if let Input::Consent { address, .. } = &envelope.input { address.clone() } else { Address::default() };
        let routed = self.route(envelope, address)?;
        // Only now, so that an input which was refused is not taken for a duplicate when it comes again.
        key.into_iter().for_each(|key| self.transaction.note_seen(channel, &key, now()));
        if routed.is_none() {
            let at = now();
            self.transaction.insert(
                Table::Skipped,
                &format!("{at:016}{:08x}", random() as u32),
                &Skipped { at, channel, reason },
            )?;
        }
        Ok(routed)
    }

    /// `address` is where to reach a contact that is new, when the input does not say.
    pub fn route(&mut self, envelope: Envelope, address: Address) -> Result<Option<Routed>, Error> {
        self.enter(self.home(&envelope)?)?;
        if let Some(id) = referred_to(&envelope) {
            let ours = self.load(&id)?.is_some_and(|live| live.state.channel == envelope.channel);
            return if ours { self.hand_over(id, envelope.input) } else { Ok(None) };
        }
        let Some(endpoint) = self.engine.options.endpoints.get(envelope.channel).cloned() else { return Ok(None) };
        let opens = envelope.input.opens_a_conversation() && !envelope.aliases.is_empty();
        let Some(contact) = self.contact(envelope.channel, &envelope.aliases, opens)? else { return Ok(None) };
        let (env, settings) = (envelope.env(&endpoint), self.engine.options.settings);
        let carried = Carried { address, ..Carried::default() };
        let opening =
            Opening { id: ConversationId::new(&contact, random() as u64), contact, endpoint, env, settings, carried };
        self.route_to_contact(opening, envelope.input)
    }

    /// Gives the input to the contact's open conversation, or to `opening` if it needs a new one.
    pub fn route_to_contact(&mut self, mut opening: Opening, input: Input) -> Result<Option<Routed>, Error> {
        let known = self.transaction.contact(&opening.contact)?;
        if let (Some(Contact { previous: Some(previous), .. }), Input::Echo(echo)) = (&known, &input)
            && matches!(self.load(previous), Ok(Some(live)) if live.state.has_sent(echo))
        {
            return self.hand_over(previous.clone(), input);
        }
        let previous = known.map(|contact| contact.latest);
        match previous.as_ref().map(|latest| Ok((latest, self.load(latest)?))) {
            Some(Ok((latest, Some(live)))) => {
                let now = now();
                let Some(reason) = live.state.ends_before(&input, now) else {
                    return self.hand_over(latest.clone(), input);
                };
                opening.carried = live.state.carry(reason, &input, now);
                self.decide(latest, Input::Close { reason })?;
            }
            Some(Err(error @ Error::Damaged(_))) => {
                tracing::error!(%error, "a conversation is set aside, and its contact gets a new one");
                opening.carried.damaged = true;
            }
            Some(Err(error)) => return Err(error),
            Some(Ok((_, None))) | None => {}
        }
        if !input.opens_a_conversation() {
            return Ok(None);
        }
        opening.carried.damaged |= self.take_loss(&opening.contact)?;
        let latest = opening.id.clone();
        self.transaction.set_contact(&opening.contact, &Contact { latest: latest.clone(), previous })?;
        self.open(opening)?;
        self.hand_over(latest, input)
    }

    fn hand_over(&mut self, conversation: ConversationId, mut input: Input) -> Result<Option<Routed>, Error> {
        if let Input::Message(inbound) = &mut input {
            self.look_up_quote(&conversation, inbound)?;
        }
        Ok(self.decide(&conversation, input)?.map(|outcome| Routed { conversation, outcome }))
    }

    /// The contact of the first alias that is known, to which all of them lead from now on.
    fn contact(&mut self, channel: Channel, aliases: &[String], create: bool) -> Result<Option<String>, Error> {
        let found =
            aliases.iter().map(|alias| self.transaction.contact_of(channel, alias)).collect::<Result<Vec<_>, _>>()?;
        let known = found.iter().flatten().next().cloned();
        let Some(contact) = known.or_else(|| create.then(|| new_contact(self.transaction.partition))) else {
            return Ok(None);
        };
        for (alias, leads_to) in aliases.iter().zip(found) {
            if leads_to.as_ref() != Some(&contact) {
                self.transaction.set_alias(channel, alias, &contact)?;
                self.inherit_opt_out(&contact, (channel, alias), leads_to.as_deref())?;
            }
        }
        Ok(Some(contact))
    }

    /// Says whether there may be more to drop.
    fn tidy(&mut self) -> Result<bool, Error> {
        let old = self.engine.log.table::<Skipped>(Table::Skipped, "").rev().skip(SKIPPED_KEPT_MAX).take(TIDY_STEP);
        let old = old.collect::<Result<Vec<_>, _>>()?;
        old.iter().for_each(|(name, _)| self.transaction.remove(Table::Skipped, name));
        let counters = crate::caps::forget_old(&self.engine.log, &mut self.transaction, now(), TIDY_STEP);
        Ok(self.transaction.forget_old_duplicates(now(), TIDY_STEP)?.max(old.len()).max(counters) == TIDY_STEP)
    }
}

/// A status names the conversation that sent its message, which may have closed since.
fn referred_to(envelope: &Envelope) -> Option<ConversationId> {
    let Input::Status(status) = &envelope.input else { return None };
    status.reference.as_deref().and_then(ConversationId::owning)
}

/// A random id that hashes to the partition which is deciding.
fn new_contact(partition: u8) -> String {
    let ids = (random() as u64 >> 1..).map(|number| format!("p{number:016x}"));
    ids.into_iter().find(|id| partition_of(id) == partition).unwrap_or_default()
}

pub(crate) async fn tidy_hourly(engine: Arc<Engine>) {
    loop {
        tokio::time::sleep(Duration::from_secs(3600)).await;
        while engine.commit(|committer| committer.tidy()).await == Ok(true) {}
    }
}
