//! The orchestrator's part, on a disk that loses whatever was not synced.

use prusik_conversation::transcript::Item;
use prusik_conversation::*;
use prusik_workspace::Workspace;

/// One input that was decided on. Conversations are numbered in the order of their opening.
pub struct Entry {
    pub conversation: usize,
    pub key: Option<String>,
    pub record: Record,
    pub outcome: Outcome,
    pub items: Vec<Item>,
    /// The contact's, as it is stored with this record.
    standing: Standing,
}

pub struct Engine {
    pub workspace: &'static Workspace,
    pub settings: Settings,
    pub live: Vec<Conversation>,
    pub disk: Vec<Entry>,
    /// How much of `disk` would survive a crash.
    pub synced: usize,
    pub random: fastrand::Rng,
}

impl Engine {
    pub fn decide(&mut self, conversation: usize, key: Option<String>, input: Input, at: Millis) -> Outcome {
        let stored = self.standing(conversation);
        if !matches!(input, Input::Open(_) | Input::Recovered) && self.live[conversation].is_behind(&stored) {
            self.record(conversation, None, Input::Inform(stored), at);
        }
        self.record(conversation, key, input, at)
    }

    fn standing(&self, conversation: usize) -> Standing {
        let theirs = |entry: &&Entry| self.live[entry.conversation].contact == self.live[conversation].contact;
        self.disk.iter().rfind(theirs).map(|entry| entry.standing.clone()).unwrap_or_default()
    }

    fn record(&mut self, conversation: usize, key: Option<String>, input: Input, at: Millis) -> Outcome {
        let (stored, state) = (self.standing(conversation), &mut self.live[conversation]);
        let (seq, seed) = (state.seq + 1, Seed::from(self.random.u128(..)));
        let Decided { events, outcome, items } = state.decide(self.workspace, &input, at, &seed);
        let (workspace, standing) = (self.workspace.version.clone(), state.standing_after(&stored, &events));
        let record = Record { seq, at, seed, workspace, rules: RULES_VERSION, input, events, trace: None };
        self.disk.push(Entry { conversation, key, record, outcome: outcome.clone(), items, standing });
        outcome
    }

    /// The contact's conversations, the latest first.
    pub fn conversations_of(&self, visitor: usize) -> Vec<usize> {
        (0..self.live.len()).rev().filter(|index| visitor_of(&self.live[*index]) == visitor).collect()
    }

    /// Drops a duplicate, and finds or opens the conversation.
    pub fn ingest(&mut self, visitor: usize, channel: Channel, key: &str, input: Input, now: Millis) {
        if self.disk.iter().any(|entry| entry.key.as_deref() == Some(key)) {
            return;
        }
        let known = self.conversations_of(visitor);
        let sender = match &input {
            Input::Status(status) => {
                let id = status.reference.as_deref().and_then(ConversationId::owning);
                known.iter().find(|index| Some(&self.live[**index].id) == id.as_ref())
            }
            Input::Echo(echo) => known.get(1).filter(|previous| self.live[**previous].may_have_sent(echo)),
            _ => None,
        };
        let mut carried = Carried::default();
        if let Some(&index) = sender.or(known.first()) {
            let Some(reason) = self.live[index].ends_before(&input, now) else {
                return drop(self.decide(index, Some(key.into()), input, now));
            };
            carried = self.live[index].carry(reason, &input, now);
            self.decide(index, None, Input::Close { reason }, now);
        }
        if input.opens_a_conversation() {
            let contact = visitor.to_string();
            let id = ConversationId::new(&contact, self.random.u64(..));
            let opening = Opening {
                id,
                contact,
                endpoint: prusik_upgrade::first_release_endpoint(channel),
                env: Env::Live,
                settings: self.settings,
                carried,
            };
            self.live.push(Conversation::new(&opening));
            self.decide(self.live.len() - 1, None, Input::Open(opening), now);
            self.decide(self.live.len() - 1, Some(key.into()), input, now);
        }
    }

    /// Only what changed something is written.
    pub fn records(&self, conversation: usize) -> Vec<Record> {
        let own = self.disk[..self.synced].iter().filter(|entry| entry.conversation == conversation);
        own.map(|entry| entry.record.clone()).filter(|record| !record.events.is_empty()).collect()
    }

    pub fn restart(&mut self, now: Millis) {
        self.disk.truncate(self.synced);
        self.live = (0..self.live.len()).map_while(|index| Conversation::fold(&self.records(index))).collect();
        for index in 0..self.live.len() {
            if self.live[index].is_busy() {
                self.decide(index, None, Input::Recovered, now);
            }
        }
    }
}

pub fn visitor_of(state: &Conversation) -> usize {
    state.contact.parse().expect("a contact is its visitor's number")
}
