//! The partitions' storage, in memory. A crash loses whatever was not synced, and any write can fail.

use std::collections::BTreeMap;

use prusik_conversation::*;
use prusik_messages::{Fault, FormerAccount, KeptFact, OutboundMessage, OutboundStatus};
use prusik_partition::{Contact, Listed, Savepoint, Storage, Unfinished, Write, due_at};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Unfinished(ConversationId),
    Due(Millis, String),
    Held(String, String),
    Alias(Channel, String),
    Contact(String),
    Standing(String),
    Token(String, String),
    Seen(Channel, String),
    Outbound(String),
}

#[derive(Clone)]
enum Value {
    Present,
    Unfinished(Unfinished),
    Text(String),
    Contact(Contact),
    Standing(Standing),
    Outbound(Box<OutboundMessage>),
}

enum Undo {
    Value(Key, Option<Value>),
    Record,
}

#[derive(Default)]
pub struct Disk {
    /// In the order of their writing.
    pub records: Vec<(ConversationId, Record)>,
    /// This many more writes succeed, and then one fails.
    pub fails_after: Option<u32>,
    values: BTreeMap<Key, Value>,
    synced: BTreeMap<Key, Value>,
    undo: Vec<Undo>,
}

macro_rules! read {
    ($disk:ident, $key:expr, $kind:ident) => {
        match $disk.values.get(&$key) {
            Some(Value::$kind(value)) => Some(value.clone()),
            _ => None,
        }
    };
}

impl Disk {
    pub fn unsynced(&self) -> usize {
        self.undo.len()
    }

    pub fn sync(&mut self) {
        for undo in std::mem::take(&mut self.undo) {
            if let Undo::Value(key, _) = undo {
                put(&mut self.synced, key.clone(), self.values.get(&key).cloned());
            }
        }
    }

    pub fn lose_unsynced(&mut self) {
        self.roll_back_to(Savepoint(0));
    }

    pub fn has_synced_alias(&self, channel: Channel, alias: &str) -> bool {
        self.synced.contains_key(&Key::Alias(channel, alias.into()))
    }

    pub fn records_of(&self, conversation: &ConversationId) -> Vec<Record> {
        self.records.iter().filter(|(id, _)| id == conversation).map(|(_, record)| record.clone()).collect()
    }

    fn set(&mut self, key: Key, value: Option<Value>) {
        let before = put(&mut self.values, key.clone(), value);
        self.undo.push(Undo::Value(key, before));
    }
}

fn put(values: &mut BTreeMap<Key, Value>, key: Key, value: Option<Value>) -> Option<Value> {
    match value {
        Some(value) => values.insert(key, value),
        None => values.remove(&key),
    }
}

impl Storage for Disk {
    fn write(&mut self, _: u8, write: Write<'_>) -> Result<(), Fault> {
        if self.fails_after.take_if(|left| std::mem::replace(left, left.saturating_sub(1)) == 0).is_some() {
            return Err(Fault::failed("a write failed"));
        }
        let due = |message: &OutboundMessage| Key::Due(due_at(message), message.id.clone());
        match write {
            Write::Record { conversation, record, .. } => {
                self.records.push((conversation.clone(), record.clone()));
                self.undo.push(Undo::Record);
            }
            Write::Unfinished(id, unfinished) => {
                self.set(Key::Unfinished(id.clone()), Some(Value::Unfinished(unfinished)))
            }
            Write::Alias { channel, alias, contact } => {
                self.set(Key::Alias(channel, alias.into()), Some(Value::Text(contact.into())));
            }
            Write::Contact(id, contact) => self.set(Key::Contact(id.into()), Some(Value::Contact(contact.clone()))),
            Write::Standing(id, standing) => {
                self.set(Key::Standing(id.into()), Some(Value::Standing(standing.clone())))
            }
            Write::Token { contact, subject, token } => {
                self.set(Key::Token(contact.into(), subject.into()), Some(Value::Text(token.into())));
            }
            Write::Seen { channel, key, .. } => self.set(Key::Seen(channel, key.into()), Some(Value::Present)),
            Write::Outbound(message) => {
                if message.status == OutboundStatus::Scheduled {
                    self.set(due(message), Some(Value::Present));
                }
                self.set(Key::Outbound(message.id.clone()), Some(Value::Outbound(message.clone().into())));
            }
            Write::Unschedule(message) => self.set(due(message), None),
            Write::HoldPrompt { contact, id } => self.set(Key::Held(contact.into(), id.into()), Some(Value::Present)),
            Write::ReleasePrompt { contact, id } => self.set(Key::Held(contact.into(), id.into()), None),
            Write::Skipped { parked, .. } => assert!(parked.is_none(), "nothing is damaged, yet {parked:?} is parked"),
            // No command reads these back.
            Write::Open(_) | Write::List { .. } | Write::File { .. } | Write::Alert(_) | Write::Spent { .. } => {}
            Write::Suppress(..)
            | Write::Unsuppress { .. }
            | Write::EraseConversations(_)
            | Write::EraseContact(_)
            | Write::EraseOutbound(_)
            | Write::EraseParked(_) => panic!("nobody in this world is erased"),
            Write::Fact { .. } | Write::EraseFact { .. } => panic!("memory is off in this world"),
        }
        Ok(())
    }

    fn savepoint(&self) -> Savepoint {
        Savepoint(self.undo.len())
    }

    fn roll_back_to(&mut self, Savepoint(length): Savepoint) {
        for undo in self.undo.split_off(length).into_iter().rev() {
            match undo {
                Undo::Value(key, before) => drop(put(&mut self.values, key, before)),
                Undo::Record => drop(self.records.pop()),
            }
        }
    }

    fn records(&mut self, conversation: &ConversationId) -> Result<Option<Vec<Record>>, Fault> {
        Ok(Some(self.records_of(conversation)).filter(|records| !records.is_empty()))
    }

    fn conversations_of(&self, contact: &str) -> Result<Vec<ConversationId>, Fault> {
        let opens = |record: &Record| matches!(&record.input, Input::Open(opening) if opening.contact == contact);
        Ok(self.records.iter().rev().filter(|(_, record)| opens(record)).map(|(id, _)| id.clone()).collect())
    }

    fn is_listed(&self, _: &Listed) -> Result<bool, Fault> {
        panic!("nobody in this world is erased")
    }

    fn unfinished(&self) -> Result<Vec<(ConversationId, Unfinished)>, Fault> {
        let each = self.synced.iter().map_while(|entry| match entry {
            (Key::Unfinished(id), Value::Unfinished(unfinished)) => Some((id.clone(), *unfinished)),
            _ => None,
        });
        Ok(each.collect())
    }

    fn contact_of(&self, channel: Channel, alias: &str) -> Result<Option<String>, Fault> {
        Ok(read!(self, Key::Alias(channel, alias.into()), Text))
    }

    fn contact(&self, id: &str) -> Result<Option<Contact>, Fault> {
        Ok(read!(self, Key::Contact(id.into()), Contact))
    }

    fn standing(&self, contact: &str) -> Result<Standing, Fault> {
        Ok(read!(self, Key::Standing(contact.into()), Standing).unwrap_or_default())
    }

    fn suppression(&self, _: Channel, _: &str) -> Result<Option<Consent>, Fault> {
        Ok(None)
    }

    fn token(&self, contact: &str, subject: &str) -> Result<Option<String>, Fault> {
        Ok(read!(self, Key::Token(contact.into(), subject.into()), Text))
    }

    fn former_account(&self, _: Channel) -> Result<Option<FormerAccount>, Fault> {
        Ok(None)
    }

    fn owner_name(&self, _: Env, subject: &str) -> String {
        subject.into()
    }

    fn fact_ids(&self, _: &str) -> Result<Vec<String>, Fault> {
        Ok(Vec::new())
    }

    fn fact(&self, _: &str, _: &str) -> Result<Option<KeptFact>, Fault> {
        Ok(None)
    }

    fn owners_learned_by(&self, _: &str) -> Result<Vec<String>, Fault> {
        Ok(Vec::new())
    }

    fn has_seen(&self, channel: Channel, key: &str, _: Millis) -> Result<bool, Fault> {
        Ok(self.values.contains_key(&Key::Seen(channel, key.into())))
    }

    fn outbound_id(&self, key: &str) -> String {
        key.into()
    }

    fn outbound(&self, id: &str) -> Result<Option<OutboundMessage>, Fault> {
        Ok(read!(self, Key::Outbound(id.into()), Outbound).map(|message| *message))
    }

    fn schedule(&self, now: Millis) -> Result<(Vec<String>, Option<Millis>), Fault> {
        let all = self.synced.keys().filter_map(|key| if let Key::Due(at, id) = key { Some((*at, id)) } else { None });
        let due = all.clone().filter(|(at, _)| *at <= now).map(|(_, id)| id.clone());
        Ok((due.collect(), all.map(|(at, _)| at).find(|at| *at > now)))
    }

    fn held_prompts(&self, contact: &str) -> Result<Vec<String>, Fault> {
        let theirs = self.values.range(Key::Held(contact.into(), String::new())..).map_while(|(key, _)| match key {
            Key::Held(owner, id) if owner == contact => Some(id.clone()),
            _ => None,
        });
        Ok(theirs.collect())
    }

    fn restored_at(&self) -> Result<Option<Millis>, Fault> {
        Ok(None)
    }

    fn forgotten_until(&self) -> Result<Option<Millis>, Fault> {
        Ok(None)
    }
}
