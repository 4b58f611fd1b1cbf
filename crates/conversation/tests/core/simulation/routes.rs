//! The checkers of routing, duplicates and the schedule. Each input reaches its sender's conversation, once and in time.

use std::collections::{BTreeMap, BTreeSet};

use prusik_conversation::*;
use prusik_messages::SendMessage;

pub fn address_of(visitor: usize) -> Address {
    Address { user_id: Some(format!("visitor-{visitor}")), phone: None }
}

pub fn phone_of(visitor: usize) -> String {
    format!("1555010{visitor}")
}

/// Nobody, until the conversation has had an input that says so.
pub fn visitor_of(state: &Conversation) -> Option<usize> {
    state.address.user_id.as_deref()?.strip_prefix("visitor-")?.parse().ok()
}

#[derive(Default)]
pub struct Routes {
    pub reached: BTreeSet<&'static str>,
    /// By contact, and the other way.
    visitors: BTreeMap<String, usize>,
    contacts: BTreeMap<usize, String>,
    /// By contact, their latest conversation, and whether it has closed.
    latest: BTreeMap<String, (ConversationId, bool)>,
    /// The ids of visitors' messages, the texts of staff's replies and the keys of the business's messages.
    taken: BTreeSet<String>,
    /// The keys of the business's messages that have reached a conversation, and when each first did.
    tried: BTreeMap<String, Millis>,
    /// Those that the business was told would be sent, with their times.
    promised: BTreeMap<String, Millis>,
}

impl Routes {
    /// `state` is the conversation after the record.
    pub fn committed(&mut self, state: &Conversation, Record { input, at, .. }: &Record, outcome: &Outcome) {
        if let Some(visitor) = visitor_of(state) {
            let theirs = *self.visitors.entry(state.contact.clone()).or_insert(visitor) == visitor;
            assert!(theirs, "routing: {input:?} reached the conversation of another visitor");
            let contact = self.contacts.entry(visitor).or_insert_with(|| state.contact.clone());
            assert_eq!(*contact, state.contact, "routing: visitor {visitor} is two contacts");
        }
        let (latest, closed) = self.latest.entry(state.contact.clone()).or_insert((state.id.clone(), true));
        if let Input::Open(_) = input {
            assert!(*closed, "routing: {} opened while {latest} was open", state.id);
            *latest = state.id.clone();
        }
        if *latest == state.id {
            *closed = state.closed.is_some();
        } else {
            assert!(!matches!(input, Input::Message(_)), "routing: {input:?} reached a conversation that has ended");
            self.reached.extend(matches!(input, Input::Echo(_)).then_some("echo reached an earlier conversation"));
        }
        let name = match input {
            Input::Message(message) => message.external_id.clone(),
            Input::Staff { action: StaffAction::Reply { text }, .. } => Some(text.clone()),
            Input::Outreach { content, terms, .. } => {
                let (Outreach::Text { text: key }
                | Outreach::Prompt { text: key }
                | Outreach::Template(Template { name: key, .. })) = content;
                self.tried.entry(key.clone()).or_insert(*at);
                self.reached
                    .extend((terms.scheduled && *outcome == Outcome::Accepted).then_some("scheduled message sent"));
                Some(key.clone())
            }
            _ => None,
        };
        let is_new = name.filter(|_| *outcome == Outcome::Accepted).is_none_or(|name| self.taken.insert(name));
        assert!(is_new, "duplicates: {input:?} was taken twice");
    }

    pub fn acknowledged(&self, message: &Inbound) {
        let is_kept = message.external_id.as_ref().is_some_and(|id| self.taken.contains(id));
        assert!(is_kept, "P1: {message:?} was acknowledged and is not on disk");
    }

    pub fn will_send(&mut self, message: &SendMessage) {
        self.promised.insert(message.key.clone(), message.at.unwrap_or(0));
    }

    /// `dropped` is how many were refused with a note for staff, and so never reached a conversation by name.
    pub fn settled(&self, dropped: usize) {
        let untried: Vec<_> = self.promised.keys().filter(|key| !self.tried.contains_key(*key)).collect();
        assert!(untried.len() <= dropped, "schedule: {untried:?} were never sent or refused");
        let early = self.promised.iter().find(|(key, due)| self.taken.contains(*key) && self.tried[*key] < **due);
        assert_eq!(early, None, "schedule: it was sent before its time");
    }
}
