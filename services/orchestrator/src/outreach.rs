//! Messages that the business starts. They wait here and not in a conversation, which may close before their time.

use std::sync::Arc;
use std::time::Duration;

use prusik_bus::now;
use prusik_conversation::{Carried, ConversationId, Envelope, Input, Millis, Opening, Outcome, Outreach, Terms};
use prusik_messages::{OutboundMessage, OutboundStatus, Recipient, SendMessage, SetConsent};
use prusik_store::{Error, Store, Table};

use crate::committer::Committer;
use crate::conversations::Live;
use crate::engine::{Engine, random};
use crate::routing::Routed;

const DUE: &str = "due/";
/// Starts the names that lead from a contact to the prompts which wait for their conversation's release.
pub(crate) const HELD: &str = "held/";
const VALID_FOR_MS_DEFAULT: Millis = 6 * 60 * 60 * 1000;
const DUE_AT_ONCE_MAX: usize = 256;
const WAIT_MS_MAX: Millis = 30_000;

pub(crate) fn name(id: &str) -> String {
    format!("id/{id}")
}

fn due_at(outbound: &OutboundMessage) -> Millis {
    outbound.held_until.or(outbound.request.at).unwrap_or_default()
}

fn due_name(outbound: &OutboundMessage) -> String {
    format!("{DUE}{:016}/{}", due_at(outbound), outbound.id)
}

fn terms(request: &SendMessage, scheduled: bool) -> Terms {
    let valid_for_ms = request.valid_for_ms.unwrap_or(VALID_FOR_MS_DEFAULT);
    let expires_at = Some(request.at.unwrap_or_else(now).saturating_add(valid_for_ms));
    Terms { service: request.service, expires_at, firm: request.valid_for_ms.is_some(), scheduled }
}

fn refuse(outbound: &mut OutboundMessage, reason: impl Into<String>) {
    (outbound.status, outbound.reason) = (OutboundStatus::Refused, Some(reason.into()));
}

impl Committer<'_> {
    /// The partition of the contact that a message is for.
    fn home_of(&self, to: &Recipient) -> Result<u8, Error> {
        match to.clone() {
            Recipient::Conversation { id } => Ok(id.partition()),
            Recipient::Address { channel, aliases, .. } => {
                self.home(&Envelope { channel, aliases, dedup_key: None, input: Input::Wake })
            }
        }
    }

    pub fn reach(&mut self, request: SendMessage) -> Result<OutboundMessage, Error> {
        self.enter(self.home_of(&request.to)?)?;
        let id = format!("s{}", &self.engine.log.keyed_hash(&request.key)[..20]);
        let mut outbound = OutboundMessage {
            id,
            request,
            status: OutboundStatus::Scheduled,
            conversation: None,
            reason: None,
            held_until: None,
        };
        if let Some(earlier) = self.transaction.value::<OutboundMessage>(Table::Outreach, &name(&outbound.id))? {
            if (&earlier.request.to, &earlier.request.content) == (&outbound.request.to, &outbound.request.content) {
                return Ok(earlier);
            }
            let reason = Some("this idempotency key was used for another message. Use a new key".into());
            return Ok(OutboundMessage { status: OutboundStatus::Refused, reason, ..outbound });
        }
        let channel = match &outbound.request.to {
            Recipient::Conversation { id } => self.load(id)?.map(|live| live.state.channel),
            Recipient::Address { channel, .. } => Some(*channel),
        };
        // What no wait can make possible is tried now, so that the caller hears the refusal.
        let is_template = matches!(outbound.request.content, Outreach::Template(_));
        let possible = channel.is_some_and(|channel| {
            !is_template || self.engine.options.endpoints.get(channel).is_some_and(|to| to.capabilities.templates)
        });
        if !possible || outbound.request.at.is_none_or(|at| at <= now()) {
            self.send(&mut outbound, false)?;
        }
        // A refusal sent nothing, so its key stays free for another try.
        if outbound.status != OutboundStatus::Refused {
            self.store(&outbound)?;
        }
        Ok(outbound)
    }

    fn store(&mut self, outbound: &OutboundMessage) -> Result<(), Error> {
        if outbound.status == OutboundStatus::Scheduled {
            self.transaction.insert(Table::Outreach, &due_name(outbound), &(due_at(outbound), &outbound.id))?;
        }
        self.transaction.insert(Table::Outreach, &name(&outbound.id), outbound)
    }

    /// Also enters its partition.
    fn stored(&mut self, id: &str) -> Result<Option<OutboundMessage>, Error> {
        let outbound = self.transaction.value::<OutboundMessage>(Table::Outreach, &name(id))?;
        outbound.iter().try_for_each(|outbound| self.enter(self.home_of(&outbound.request.to)?)).map(|()| outbound)
    }

    pub fn erase_outreach(&mut self, outbound: &OutboundMessage) {
        self.transaction.remove(Table::Outreach, &name(&outbound.id));
        self.transaction.remove(Table::Outreach, &due_name(outbound));
    }

    pub fn erase_outreach_by_id(&mut self, id: &str) -> Result<(), Error> {
        self.stored(id).map(|stored| stored.iter().for_each(|outbound| self.erase_outreach(outbound)))
    }

    /// Sends or cancels one that is still scheduled.
    pub fn unschedule(&mut self, id: &str, send: bool) -> Result<Option<OutboundMessage>, Error> {
        let Some(mut outbound) = self.stored(id)? else { return Ok(None) };
        if outbound.status == OutboundStatus::Scheduled {
            let due = due_name(&outbound);
            outbound.status = OutboundStatus::Cancelled;
            match if send { self.send_scheduled(&mut outbound) } else { Ok(()) } {
                // It would fail every time, and hold up all that is due after it.
                Err(error @ Error::Damaged(_)) => refuse(&mut outbound, error.to_string()),
                other => other?,
            }
            // With no conversation to record it in, there is no event to report.
            if let (Some(reason), None) = (&outbound.reason, &outbound.conversation) {
                prusik_telemetry::metrics::METRICS.alerts.one("send.failed");
                tracing::warn!(id, reason, "a scheduled message was not sent");
            }
            self.transaction.remove(Table::Outreach, &due);
            self.store(&outbound)?;
        }
        Ok(Some(outbound))
    }

    fn send_scheduled(&mut self, outbound: &mut OutboundMessage) -> Result<(), Error> {
        if !crate::backup::refuse_if_overtaken(&self.engine.log, outbound)? {
            self.send(outbound, true)?;
            if outbound.conversation.is_some() {
                return Ok(());
            }
        }
        // Staff read the inbox and not the log, so a refusal goes into a conversation.
        let (by, reason) = (outbound.request.by.clone(), outbound.reason.clone().unwrap_or_default());
        let dropped = Input::OutreachDropped { by, reason };
        outbound.conversation = match &outbound.request.to {
            Recipient::Conversation { id } => self.decide(id, dropped)?.map(|_| id.clone()),
            to @ Recipient::Address { .. } => self.route_to(to.clone(), dropped)?.map(|routed| routed.conversation),
        };
        Ok(())
    }

    /// Makes the prompts that waited for this contact's conversation due.
    pub fn resume_prompts(&mut self, contact: &str) -> Result<(), Error> {
        let prefix = format!("{HELD}{contact}/");
        for held in self.transaction.names(Table::Outreach, &prefix)? {
            self.transaction.remove(Table::Outreach, &held);
            let stored = self.transaction.value::<OutboundMessage>(Table::Outreach, &name(&held[prefix.len()..]));
            if let Some(outbound) = stored.ok().flatten().filter(|held| held.status == OutboundStatus::Scheduled) {
                self.transaction.remove(Table::Outreach, &due_name(&outbound));
                self.store(&OutboundMessage { held_until: Some(now()), ..outbound })?;
                self.engine.schedule_changed.notify_one();
            }
        }
        Ok(())
    }

    pub fn set_consent(&mut self, SetConsent { of, by, change }: SetConsent) -> Result<Option<ConversationId>, Error> {
        self.enter(self.home_of(&of)?)?;
        Ok(self
            .route_to(of, Input::Consent { by, change, sent_at: None, address: Default::default() })?
            .map(|routed| routed.conversation))
    }

    /// Whether a conversation's subject has signed out or given way to another, as on a shared browser.
    fn has_changed_hands(&mut self, id: &ConversationId) -> Result<bool, Error> {
        let Some(Live { state, .. }) = self.load(id)? else { return Ok(false) };
        let (Some(subject), contact) = (state.known_subject().map(String::from), state.contact.clone()) else {
            return Ok(false);
        };
        let latest = self.transaction.contact(&contact)?.map_or_else(|| id.clone(), |contact| contact.latest);
        Ok(self
            .load(&latest)?
            .is_none_or(|live| live.state.is_left_behind() || live.state.known_subject() != Some(&subject)))
    }

    fn send(&mut self, outbound: &mut OutboundMessage, scheduled: bool) -> Result<(), Error> {
        let (SendMessage { to, content, by, .. }, terms) =
            (outbound.request.clone(), terms(&outbound.request, scheduled));
        outbound.conversation = None;
        if let Recipient::Conversation { id } = &to
            && self.has_changed_hands(id)?
        {
            let reason =
                "whoever was signed in to that conversation has left this chat, so another person might read it";
            refuse(outbound, format!("{reason}. Reach them another way"));
            return Ok(());
        }
        let Some(Routed { conversation, outcome }) = self.route_to(to, Input::Outreach { by, content, terms })? else {
            refuse(outbound, "there is no such conversation. See `prusik conversations`");
            return Ok(());
        };
        match outcome {
            Outcome::Refused { reason } => refuse(outbound, reason),
            // It is tried once more when it expires, which reports it.
            Outcome::Deferred => {
                let contact = self.load(&conversation)?.map(|live| live.state.contact.clone()).unwrap_or_default();
                self.transaction.insert(Table::Outreach, &format!("{HELD}{contact}/{}", outbound.id), &())?;
                outbound.request.at.get_or_insert_with(now);
                (outbound.status, outbound.held_until) = (OutboundStatus::Scheduled, terms.expires_at);
            }
            _ => (outbound.status, outbound.held_until) = (OutboundStatus::Accepted, None),
        }
        outbound.conversation = Some(conversation);
        Ok(())
    }

    fn route_to(&mut self, to: Recipient, input: Input) -> Result<Option<Routed>, Error> {
        match to {
            Recipient::Address { channel, aliases, address } => {
                self.route(Envelope { channel, aliases, dedup_key: None, input }, address)
            }
            Recipient::Conversation { id } => {
                let Some(Live { state, .. }) = self.load(&id)? else { return Ok(None) };
                let (contact, recorded, env) = (state.contact.clone(), state.endpoint(), state.env);
                let endpoint = self.engine.options.endpoints.get(recorded.channel).cloned().unwrap_or(recorded);
                let (id, settings) = (ConversationId::new(&contact, random() as u64), self.engine.options.settings);
                let carried = Carried::default();
                self.route_to_contact(Opening { id, contact, endpoint, env, settings, carried }, input)
            }
        }
    }
}

/// The times and ids of those that are scheduled, the soonest first.
fn due(log: &Store) -> impl Iterator<Item = Result<(Millis, String), Error>> {
    log.table(Table::Outreach, DUE).map(|entry| entry.map(|(_, due)| due))
}

pub(crate) fn scheduled(log: &Store) -> Result<Vec<OutboundMessage>, Error> {
    due(log)
        .filter_map(|entry| entry.and_then(|(_, id)| log.begin().value(Table::Outreach, &name(&id))).transpose())
        .collect()
}

pub(crate) async fn send_when_due(engine: Arc<Engine>) {
    loop {
        // Between groups, since it reads what is committed.
        let sending = engine.between_groups(|committer| {
            let (log, mut sent) = (&committer.engine.log, 0);
            for entry in due(log).filter(|entry| !matches!(entry, Err(Error::Damaged(_)))) {
                let (at, id) = entry?;
                if at > now() || sent == DUE_AT_ONCE_MAX {
                    return Ok(if sent > 0 { 0 } else { at - now() });
                }
                match committer.unschedule(&id, true) {
                    // Its partition's owner sends it, or a later release.
                    Err(Error::Elsewhere(_) | Error::NewerRecord(_)) => {}
                    other => sent += other.map(|_| 1)?,
                }
            }
            // A prompt that was put off just now is not among those that were read.
            Ok(if sent > 0 { 0 } else { WAIT_MS_MAX })
        });
        let wait = sending.await.unwrap_or(WAIT_MS_MAX).clamp(0, WAIT_MS_MAX);
        // Either way, it is time to look again.
        let _ =
            tokio::time::timeout(Duration::from_millis(wait.unsigned_abs()), engine.schedule_changed.notified()).await;
    }
}
