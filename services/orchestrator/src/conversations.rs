//! Loading a conversation, deciding on an input, and keeping the indexes in step.

use prusik_bus::now;
use prusik_conversation::{
    Conversation, ConversationId, Event, Input, Marks, Millis, Opening, Outcome, RULES_VERSION, Record, Seed, Standing,
};
use prusik_store::{ConversationKey, Error, Listed, Unfinished};

use crate::alerts;
use crate::committer::Committer;
use crate::engine::random;
use crate::observe::Observer;

pub(crate) struct Live {
    pub state: Conversation,
    pub key: ConversationKey,
    pub observer: Observer,
    /// What the indexes say of it, where that is known.
    listed: Option<Marks>,
    unfinished: Option<Unfinished>,
    timer: Option<Millis>,
}

impl Committer<'_> {
    pub fn load(&mut self, id: &ConversationId) -> Result<Option<&mut Live>, Error> {
        self.enter(id.partition())?;
        if !self.cache.contains(id)
            && !self.transaction.erases(id)
            && let Some((key, records)) = self.transaction.read_to_continue(id)?
        {
            let state = Conversation::fold(&records).ok_or_else(|| Error::Damaged(format!("conversation {id}")))?;
            self.cache.put(
                id.clone(),
                Live {
                    listed: Some(state.marks()),
                    unfinished: None,
                    timer: None,
                    observer: Observer::default(),
                    state,
                    key,
                },
            );
        }
        Ok(self.cache.get_mut(id))
    }

    pub fn open(&mut self, opening: Opening) -> Result<(), Error> {
        let (id, state) = (opening.id.clone(), Conversation::new(&opening));
        self.enter(id.partition())?;
        let (key, observer) = (self.transaction.new_key(&id), Observer::default());
        self.cache.put(
            id.clone(),
            Live { state, key, observer, listed: None, unfinished: Some(Unfinished::default()), timer: None },
        );
        self.decide(&id, Input::Open(opening)).map(drop)
    }

    /// Gives nothing if there is no such conversation.
    pub fn decide(&mut self, id: &ConversationId, input: Input) -> Result<Option<Outcome>, Error> {
        let settings = self.engine.options.settings;
        let Some(live) = self.load(id)? else { return Ok(None) };
        let (contact, configured) = (live.state.contact.clone(), live.state.settings == settings);
        let stored = self.standing(&contact)?;
        // Recovery goes first, or a step that the news allows would be taken for one that a crash cut off.
        if !matches!(input, Input::Open(_) | Input::Recovered | Input::Restored) {
            if self.cache.peek(id).is_some_and(|live| live.state.is_behind(&stored)) {
                self.record(id, Input::Inform(stored.clone()), &stored)?;
            }
            if !configured {
                self.record(id, Input::Configure(settings), &stored)?;
            }
        }
        self.record(id, input, &stored)
    }

    fn record(&mut self, id: &ConversationId, input: Input, stored: &Standing) -> Result<Option<Outcome>, Error> {
        let Some(Live { state, key, observer, .. }) = self.cache.get_mut(id) else { return Ok(None) };
        let version = self.engine.versions.for_conversation(state)?;
        version.keep(&self.engine.log, &mut self.transaction)?;
        let (seq, at, seed) = (state.seq + 1, now(), Seed::from(random()));
        let decided = state.decide(&version.workspace, &input, at, &seed);
        if decided.events.is_empty() {
            // A timer that fired for nothing may have to be set again.
            self.timers
                .extend(state.wake_at(&version.workspace).filter(|wake| *wake > at).map(|wake| (wake, id.clone())));
            return Ok(Some(decided.outcome));
        }
        for (seq, event) in
            (seq..).zip(&decided.events).filter(|(_, event)| self.repeats.is_news(state.channel, at, event))
        {
            alerts::log(id, seq, event);
            self.engine.options.caps.count(&self.engine.log, &mut self.transaction, &state.contact, at, event)?;
            if self.engine.options.events.is_some() && alerts::concerns(state.env, event) {
                self.transaction.queue_alert(&alerts::owed(&self.engine.log, at, id, seq, event)?)?;
                self.alerted = true;
            }
        }
        let trace = observer.observe(state, &version.workspace.agent.name, at, &decided.events);
        let (workspace, events) = (version.workspace.version.clone(), decided.events);
        let freed = events.iter().any(|event| matches!(event, Event::Released { .. } | Event::Closed { .. }));
        let freed = freed.then(|| state.contact.clone());
        let record = Record { seq, at, seed, workspace, rules: RULES_VERSION, input, events, trace };
        self.transaction.append(key, &record)?;
        self.update_standing(id, stored, &record.events)?;
        freed.map_or(Ok(()), |contact| self.resume_prompts(&contact))?;
        self.touched.entry(id.clone()).or_default().extend(decided.items);
        Ok(Some(decided.outcome))
    }

    /// Once for each conversation in a group, and only where something changed.
    pub fn update_indexes(&mut self) -> Result<(), Error> {
        for id in self.touched.keys() {
            self.cache.weigh(id);
            let Some(live) = self.cache.peek_mut(id) else { continue };
            self.transaction.partition = id.partition();
            let marks = live.state.marks();
            if live.listed != Some(marks) {
                let listed = Listed { conversation: id.clone(), contact: live.state.contact.clone(), marks };
                self.transaction.relist(&listed, live.listed.replace(marks))?;
            }
            let version = self.engine.versions.for_conversation(&live.state)?;
            let wake_at = live.state.wake_at(&version.workspace);
            // A busy conversation is read at start-up anyway, so its timer need not be written.
            let busy = live.state.is_busy();
            let unfinished = Unfinished { busy, wake_at: wake_at.filter(|_| !busy), restored: false };
            if live.unfinished.replace(unfinished) != Some(unfinished) {
                self.transaction.set_unfinished(id, unfinished)?;
            }
            if let Some(earlier) = std::mem::replace(&mut live.timer, wake_at) {
                self.timers.remove(&(earlier, id.clone()));
            }
            self.timers.extend(wake_at.map(|at| (at, id.clone())));
        }
        Ok(())
    }
}
