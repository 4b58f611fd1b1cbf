//! Messages that the business starts. They wait here and not in a conversation, which may close before their time.

use std::sync::Arc;
use std::time::Duration;

use prusik_bus::messages::{Reach, ReachStatus, Reaching, Recipient, SetConsent};
use prusik_bus::now;
use prusik_conversation::{
    Carried, Channel, ConversationId, Envelope, Input, Millis, Opening, Outcome, Outreach, Terms,
};
use prusik_log::{Error, Log, Shelf};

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

fn due_at(reaching: &Reaching) -> Millis {
    reaching.held_until.or(reaching.request.at).unwrap_or_default()
}

fn due_name(reaching: &Reaching) -> String {
    format!("{DUE}{:016}/{}", due_at(reaching), reaching.id)
}

fn terms(request: &Reach, scheduled: bool) -> Terms {
    let valid_for_ms = request.valid_for_ms.unwrap_or(VALID_FOR_MS_DEFAULT);
    let expires_at = Some(request.at.unwrap_or_else(now).saturating_add(valid_for_ms));
    Terms { service: request.service, expires_at, firm: request.valid_for_ms.is_some(), scheduled }
}

fn refuse(reaching: &mut Reaching, reason: impl Into<String>) {
    (reaching.status, reaching.reason) = (ReachStatus::Refused, Some(reason.into()));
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

    pub fn reach(&mut self, request: Reach) -> Result<Reaching, Error> {
        self.enter(self.home_of(&request.to)?)?;
        let id = format!("s{}", &self.engine.log.blind(&request.key)[..20]);
        let mut reaching = Reaching {
            id,
            request,
            status: ReachStatus::Scheduled,
            conversation: None,
            reason: None,
            held_until: None,
        };
        if let Some(earlier) = self.transaction.shelved::<Reaching>(Shelf::Outreach, &name(&reaching.id))? {
            if (&earlier.request.to, &earlier.request.content) == (&reaching.request.to, &reaching.request.content) {
                return Ok(earlier);
            }
            let reason = Some("this idempotency key was used for another message. Use a new key".into());
            return Ok(Reaching { status: ReachStatus::Refused, reason, ..reaching });
        }
        let channel = match &reaching.request.to {
            Recipient::Conversation { id } => self.load(id)?.map(|live| live.state.channel),
            Recipient::Address { channel, .. } => Some(*channel),
        };
        // What no wait can make possible is tried now, so that the caller hears the refusal.
        let is_template = matches!(reaching.request.content, Outreach::Template(_));
        let possible = channel.is_some_and(|channel| !is_template || channel == Channel::Whatsapp);
        if !possible || reaching.request.at.is_none_or(|at| at <= now()) {
            self.send(&mut reaching, false)?;
        }
        // A refusal sent nothing, so its key stays free for another try.
        if reaching.status != ReachStatus::Refused {
            self.store(&reaching)?;
        }
        Ok(reaching)
    }

    fn store(&mut self, reaching: &Reaching) -> Result<(), Error> {
        if reaching.status == ReachStatus::Scheduled {
            self.transaction.shelve(Shelf::Outreach, &due_name(reaching), &(due_at(reaching), &reaching.id))?;
        }
        self.transaction.shelve(Shelf::Outreach, &name(&reaching.id), reaching)
    }

    /// Also enters its partition.
    fn stored(&mut self, id: &str) -> Result<Option<Reaching>, Error> {
        let reaching = self.transaction.shelved::<Reaching>(Shelf::Outreach, &name(id))?;
        reaching.iter().try_for_each(|reaching| self.enter(self.home_of(&reaching.request.to)?)).map(|()| reaching)
    }

    pub fn erase_outreach(&mut self, reaching: &Reaching) {
        self.transaction.unshelve(Shelf::Outreach, &name(&reaching.id));
        self.transaction.unshelve(Shelf::Outreach, &due_name(reaching));
    }

    pub fn erase_outreach_by_id(&mut self, id: &str) -> Result<(), Error> {
        self.stored(id).map(|stored| stored.iter().for_each(|reaching| self.erase_outreach(reaching)))
    }

    /// Sends or cancels one that is still scheduled.
    pub fn unschedule(&mut self, id: &str, send: bool) -> Result<Option<Reaching>, Error> {
        let Some(mut reaching) = self.stored(id)? else { return Ok(None) };
        if reaching.status == ReachStatus::Scheduled {
            let due = due_name(&reaching);
            reaching.status = ReachStatus::Cancelled;
            match if send { self.send_scheduled(&mut reaching) } else { Ok(()) } {
                // It would fail every time, and hold up all that is due after it.
                Err(error @ Error::Damaged(_)) => refuse(&mut reaching, error.to_string()),
                other => other?,
            }
            // With no conversation to record it in, there is no event to report.
            if let (Some(reason), None) = (&reaching.reason, &reaching.conversation) {
                prusik_telemetry::metrics::METRICS.alerts.one("send.failed");
                tracing::warn!(id, reason, "a scheduled message was not sent");
            }
            self.transaction.unshelve(Shelf::Outreach, &due);
            self.store(&reaching)?;
        }
        Ok(Some(reaching))
    }

    fn send_scheduled(&mut self, reaching: &mut Reaching) -> Result<(), Error> {
        if !crate::backup::refuse_if_overtaken(&self.engine.log, reaching)? {
            self.send(reaching, true)?;
            if reaching.conversation.is_some() {
                return Ok(());
            }
        }
        // Staff read the inbox and not the log, so a refusal goes into a conversation.
        let (by, reason) = (reaching.request.by.clone(), reaching.reason.clone().unwrap_or_default());
        let dropped = Input::OutreachDropped { by, reason };
        reaching.conversation = match &reaching.request.to {
            Recipient::Conversation { id } => self.decide(id, dropped)?.map(|_| id.clone()),
            to @ Recipient::Address { .. } => self.route_to(to.clone(), dropped)?.map(|routed| routed.conversation),
        };
        Ok(())
    }

    /// Makes the prompts that waited for this contact's conversation due.
    pub fn resume_prompts(&mut self, contact: &str) -> Result<(), Error> {
        let prefix = format!("{HELD}{contact}/");
        for held in self.transaction.shelved_names(Shelf::Outreach, &prefix)? {
            self.transaction.unshelve(Shelf::Outreach, &held);
            let stored = self.transaction.shelved::<Reaching>(Shelf::Outreach, &name(&held[prefix.len()..]));
            if let Some(reaching) = stored.ok().flatten().filter(|held| held.status == ReachStatus::Scheduled) {
                self.transaction.unshelve(Shelf::Outreach, &due_name(&reaching));
                self.store(&Reaching { held_until: Some(now()), ..reaching })?;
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

    fn send(&mut self, reaching: &mut Reaching, scheduled: bool) -> Result<(), Error> {
        let (Reach { to, content, by, .. }, terms) = (reaching.request.clone(), terms(&reaching.request, scheduled));
        reaching.conversation = None;
        if let Recipient::Conversation { id } = &to
            && self.has_changed_hands(id)?
        {
            let reason =
                "whoever was signed in to that conversation has left this chat, so another person might read it";
            refuse(reaching, format!("{reason}. Reach them another way"));
            return Ok(());
        }
        let Some(Routed { conversation, outcome }) = self.route_to(to, Input::Outreach { by, content, terms })? else {
            refuse(reaching, "there is no such conversation. See `prusik conversations`");
            return Ok(());
        };
        match outcome {
            Outcome::Refused { reason } => refuse(reaching, reason),
            // It is tried once more when it expires, which reports it.
            Outcome::Deferred => {
                let contact = self.load(&conversation)?.map(|live| live.state.contact.clone()).unwrap_or_default();
                self.transaction.shelve(Shelf::Outreach, &format!("{HELD}{contact}/{}", reaching.id), &())?;
                reaching.request.at.get_or_insert_with(now);
                (reaching.status, reaching.held_until) = (ReachStatus::Scheduled, terms.expires_at);
            }
            _ => (reaching.status, reaching.held_until) = (ReachStatus::Accepted, None),
        }
        reaching.conversation = Some(conversation);
        Ok(())
    }

    fn route_to(&mut self, to: Recipient, input: Input) -> Result<Option<Routed>, Error> {
        match to {
            Recipient::Address { channel, aliases, address } => {
                self.route(Envelope { channel, aliases, dedup_key: None, input }, address)
            }
            Recipient::Conversation { id } => {
                let Some(Live { state, .. }) = self.load(&id)? else { return Ok(None) };
                let (contact, channel, env) = (state.contact.clone(), state.channel, state.env);
                let (id, settings) = (ConversationId::new(&contact, random() as u64), self.engine.options.settings);
                let carried = Carried::default();
                self.route_to_contact(Opening { id, contact, channel, env, settings, carried }, input)
            }
        }
    }
}

/// The times and ids of those that are scheduled, the soonest first.
fn due(log: &Log) -> impl Iterator<Item = Result<(Millis, String), Error>> {
    log.shelf(Shelf::Outreach, DUE).map(|entry| entry.map(|(_, due)| due))
}

pub(crate) fn scheduled(log: &Log) -> Result<Vec<Reaching>, Error> {
    due(log)
        .filter_map(|entry| entry.and_then(|(_, id)| log.begin().shelved(Shelf::Outreach, &name(&id))).transpose())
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
