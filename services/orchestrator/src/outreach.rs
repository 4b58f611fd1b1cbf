//! Messages that the business starts. They wait here and not in a conversation, which may close before their time.

use std::sync::Arc;
use std::time::Duration;

use prusik_bus::messages::{Reach, ReachStatus, Reaching, Recipient};
use prusik_bus::now;
use prusik_conversation::{Carried, Channel, ConversationId, Envelope, Input, Millis, Opening, Outcome, Outreach};
use prusik_log::{Error, Log, Shelf};

use crate::committer::Committer;
use crate::conversations::Live;
use crate::engine::{Engine, random};
use crate::routing::Routed;

const DUE: &str = "due/";
const DUE_AT_ONCE_MAX: usize = 256;
const WAIT_MS_MAX: Millis = 30_000;

pub(crate) fn name(id: &str) -> String {
    format!("id/{id}")
}

pub(crate) fn due_name(reaching: &Reaching) -> String {
    format!("{DUE}{:016}/{}", reaching.request.at.unwrap_or_default(), reaching.id)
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
        let mut reaching = Reaching { id, request, status: ReachStatus::Scheduled, conversation: None, reason: None };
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
        if possible && reaching.request.at.is_some_and(|at| at > now()) {
            self.transaction.shelve(Shelf::Outreach, &due_name(&reaching), &(reaching.request.at, &reaching.id))?;
        } else {
            self.send(&mut reaching)?;
        }
        // A refusal sent nothing, so its key stays free for another try.
        if reaching.status != ReachStatus::Refused {
            self.transaction.shelve(Shelf::Outreach, &name(&reaching.id), &reaching)?;
        }
        Ok(reaching)
    }

    /// Sends or cancels one that is still scheduled.
    pub fn unschedule(&mut self, id: &str, send: bool) -> Result<Option<Reaching>, Error> {
        let Some(mut reaching) = self.transaction.shelved::<Reaching>(Shelf::Outreach, &name(id))? else {
            return Ok(None);
        };
        self.enter(self.home_of(&reaching.request.to)?)?;
        if reaching.status == ReachStatus::Scheduled {
            self.transaction.unshelve(Shelf::Outreach, &due_name(&reaching));
            reaching.status = ReachStatus::Cancelled;
            if send && !crate::backup::refuse_if_overtaken(&self.engine.log, &mut reaching)? {
                self.send(&mut reaching)?;
            }
            // With no conversation to record it in, there is no event to report.
            if let (Some(reason), None) = (&reaching.reason, &reaching.conversation) {
                prusik_telemetry::metrics::METRICS.alerts.one("send.failed");
                tracing::warn!(id, reason, "a scheduled message was not sent");
            }
            self.transaction.shelve(Shelf::Outreach, &name(id), &reaching)?;
        }
        Ok(Some(reaching))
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

    fn send(&mut self, reaching: &mut Reaching) -> Result<(), Error> {
        let Reach { to, content, by, .. } = reaching.request.clone();
        if let Recipient::Conversation { id } = &to
            && self.has_changed_hands(id)?
        {
            let reason =
                "whoever was signed in to that conversation has left this chat, so another person might read it";
            (reaching.status, reaching.reason) =
                (ReachStatus::Refused, Some(format!("{reason}. Reach them another way")));
            return Ok(());
        }
        let input = Input::Outreach { by, content };
        let routed = match to {
            Recipient::Address { channel, aliases, address } => {
                self.route(Envelope { channel, aliases, dedup_key: None, input }, address)?
            }
            Recipient::Conversation { id } => match self.load(&id)?.map(|live| &live.state) {
                Some(state) => {
                    let (contact, channel, env) = (state.contact.clone(), state.channel, state.env);
                    let (id, settings) = (ConversationId::new(&contact, random() as u64), self.engine.options.settings);
                    self.route_to_contact(
                        Opening { id, contact, channel, env, settings, carried: Carried::default() },
                        input,
                    )?
                }
                None => None,
            },
        };
        (reaching.status, reaching.reason) = match &routed {
            Some(Routed { outcome: Outcome::Refused { reason }, .. }) => (ReachStatus::Refused, Some(reason.clone())),
            Some(_) => (ReachStatus::Accepted, None),
            None => (ReachStatus::Refused, Some("there is no such conversation. See `prusik conversations`".into())),
        };
        reaching.conversation = routed.map(|routed| routed.conversation);
        Ok(())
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
        let sending = engine.commit_for_contact(|committer| {
            let (log, mut sent) = (&committer.engine.log, 0);
            for entry in due(log) {
                let (at, id) = entry?;
                if at > now() || sent == DUE_AT_ONCE_MAX {
                    return Ok(at - now());
                }
                match committer.unschedule(&id, true) {
                    // Its partition's owner sends it.
                    Err(Error::Elsewhere(_)) => {}
                    other => sent += other.map(|_| 1)?,
                }
            }
            Ok(WAIT_MS_MAX)
        });
        let wait = sending.await.unwrap_or(WAIT_MS_MAX).clamp(0, WAIT_MS_MAX);
        // Either way, it is time to look again.
        let _ =
            tokio::time::timeout(Duration::from_millis(wait.unsigned_abs()), engine.schedule_changed.notified()).await;
    }
}
