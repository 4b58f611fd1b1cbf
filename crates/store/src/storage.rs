//! A transaction as the storage of the partitions.

use std::cmp::Reverse;

use prusik_conversation::{Channel, Consent, ConversationId, Env, Millis, Record, Standing};
use prusik_messages::{Fault, FormerAccount, KeptFact, OutboundMessage};
use prusik_partition::{Contact, Listed, Savepoint, Storage, Unfinished, Write};

use crate::listing::contact_prefix;
use crate::outbound::held_prefix;
use crate::places::conversation_in;
use crate::{ConversationKey, Error, Store, Table, Transaction};

const KEYS_CACHED_MAX: usize = 50_000;
const OUTBOUND_ID_DIGITS: usize = 20;

impl Transaction<'_> {
    fn cache_key(&mut self, key: ConversationKey) -> ConversationKey {
        if self.keys.len() >= KEYS_CACHED_MAX {
            self.keys.clear();
        }
        self.keys.insert(key.conversation.clone(), key.clone());
        key
    }

    fn key_to_write(&mut self, conversation: &ConversationId) -> Result<ConversationKey, Error> {
        if let Some(key) = self.keys.get(conversation) {
            return Ok(key.clone());
        }
        let damaged = || Error::Damaged(format!("the key of conversation {conversation}"));
        Ok(self.cache_key(self.conversation_key(conversation)?.ok_or_else(damaged)?))
    }

    fn stage(&mut self, write: Write<'_>) -> Result<(), Error> {
        match write {
            Write::Open(conversation) => {
                let key = self.new_key(conversation);
                self.cache_key(key);
            }
            Write::Record { conversation, record, workspace } => {
                self.keep_version(workspace)?;
                let key = self.key_to_write(conversation)?;
                self.append(&key, record)?;
            }
            Write::List { listed, before } => self.relist(listed, before)?,
            Write::Unfinished(conversation, unfinished) => self.set_unfinished(conversation, unfinished)?,
            Write::File { conversation, id, bytes } => {
                let key = self.key_to_write(conversation)?;
                self.put_media(key.seal_media(id, bytes));
            }
            Write::Alert(alert) => self.queue_alert(alert)?,
            Write::Spent { contact, at, tokens } => self.add_spending(contact, at, tokens)?,

            Write::Alias { channel, alias, contact } => self.set_alias(channel, alias, contact)?,
            Write::Contact(id, contact) => self.set_contact(id, contact)?,
            Write::Standing(contact, none) if *none == Standing::default() => self.remove(Table::Standings, contact),
            Write::Standing(contact, standing) => self.insert(Table::Standings, contact, standing)?,
            Write::Suppress(contact, consent) => self.suppress(contact, consent)?,
            Write::Unsuppress { channel, alias } => self.unsuppress(channel, alias),
            Write::Token { contact, subject, token } => {
                self.insert(Table::Tokens, &self.store.token_name(contact, subject), &token)?;
            }
            Write::Seen { channel, key, at } => self.note_seen(channel, key, at),
            Write::Skipped { skipped, number, parked } => {
                let name = format!("{:016}{number:08x}", skipped.at);
                parked.map(|envelope| self.insert(Table::Parked, &name, envelope)).transpose()?;
                self.insert(Table::Skipped, &name, skipped)?;
            }

            Write::Outbound(message) => self.set_outbound(message)?,
            Write::Unschedule(message) => self.unschedule(message),
            Write::HoldPrompt { contact, id } => self.insert(Table::Outreach, &(held_prefix(contact) + id), &())?,
            Write::ReleasePrompt { contact, id } => self.remove(Table::Outreach, &(held_prefix(contact) + id)),

            Write::Fact { owner, kept } => self.keep_fact(owner, kept)?,
            Write::EraseFact { owner, id } => self.erase_fact(owner, id),
            Write::EraseConversations(all) => {
                for listed in all {
                    self.keys.remove(&listed.conversation);
                    self.erase_conversation(listed)?;
                }
                self.clear_alerts_of(&all.iter().map(|listed| listed.conversation.as_str().as_bytes()).collect())?;
            }
            Write::EraseContact(contact) => {
                self.remove_all(Table::Tokens, &format!("{contact}/"))?;
                self.remove_all(Table::Outreach, &held_prefix(contact))?;
                self.remove(Table::Standings, contact);
                self.erase_facts_learned_by(contact)?;
                self.erase_contact(contact)?;
            }
            Write::EraseOutbound(message) => self.erase_outbound(message),
            Write::EraseParked(name) => self.remove(Table::Parked, name),
        }
        Ok(())
    }
}

impl Storage for Transaction<'_> {
    fn write(&mut self, partition: u8, write: Write<'_>) -> Result<(), Fault> {
        self.partition = partition;
        Ok(self.stage(write)?)
    }

    fn savepoint(&self) -> Savepoint {
        self.savepoint()
    }

    fn roll_back_to(&mut self, savepoint: Savepoint) {
        self.roll_back_to(savepoint);
    }

    fn records(&mut self, conversation: &ConversationId) -> Result<Option<Vec<Record>>, Fault> {
        self.partition = conversation.partition();
        Ok(self.read_to_continue(conversation)?.map(|(_, records)| records))
    }

    fn conversations_of(&self, contact: &str) -> Result<Vec<ConversationId>, Fault> {
        let prefix = contact_prefix(contact);
        let ids = self.places(&prefix)?.into_iter().map(|place| conversation_in(&place[prefix.len()..]));
        let mut ids = ids.collect::<Result<Vec<_>, _>>()?;
        // One with no first record to read is not committed yet, or damaged.
        let opened_at = |id: &_| self.store.record_at(id, 1).ok().flatten().map_or(Millis::MAX, |first| first.at);
        ids.sort_by_cached_key(|id| Reverse(opened_at(id)));
        Ok(ids)
    }

    fn is_listed(&self, listed: &Listed) -> Result<bool, Fault> {
        Ok(self.is_still(listed)?)
    }

    fn unfinished(&self) -> Result<Vec<(ConversationId, Unfinished)>, Fault> {
        Ok(self.store.unfinished()?)
    }

    fn contact_of(&self, channel: Channel, alias: &str) -> Result<Option<String>, Fault> {
        Ok(self.contact_of(channel, alias)?)
    }

    fn contact(&self, id: &str) -> Result<Option<Contact>, Fault> {
        Ok(self.contact(id)?)
    }

    fn standing(&self, contact: &str) -> Result<Standing, Fault> {
        let mut standing: Standing = self.value(Table::Standings, contact)?.unwrap_or_default();
        // A cluster serves while it is still reading the opt-outs that format 1 only recorded.
        if !self.has_carried_opt_outs(prusik_conversation::partition_of(contact))? {
            let recorded = self.store.consent_on_record(contact)?;
            standing.consent = recorded.opt_out().map_or(standing.consent, |_| standing.consent.and(recorded));
        }
        Ok(standing)
    }

    fn suppression(&self, channel: Channel, alias: &str) -> Result<Option<Consent>, Fault> {
        Ok(self.suppression(channel, alias)?)
    }

    fn token(&self, contact: &str, subject: &str) -> Result<Option<String>, Fault> {
        Ok(self.value(Table::Tokens, &self.store.token_name(contact, subject))?)
    }

    fn former_account(&self, channel: Channel) -> Result<Option<FormerAccount>, Fault> {
        Ok(self.former_account(channel)?)
    }

    fn owner_name(&self, env: Env, subject: &str) -> String {
        Store::fact_owner(env, &self.store.keyed_hash(subject))
    }

    fn fact_ids(&self, owner: &str) -> Result<Vec<String>, Fault> {
        Ok(self.fact_ids(owner)?)
    }

    fn fact(&self, owner: &str, id: &str) -> Result<Option<KeptFact>, Fault> {
        Ok(self.fact(owner, id)?)
    }

    fn owners_learned_by(&self, contact: &str) -> Result<Vec<String>, Fault> {
        Ok(self.owners_learned_by(contact)?)
    }

    fn has_seen(&self, channel: Channel, key: &str, now: Millis) -> Result<bool, Fault> {
        Ok(self.has_seen(channel, key, now)?)
    }

    fn outbound_id(&self, key: &str) -> String {
        format!("s{:.OUTBOUND_ID_DIGITS$}", self.store.keyed_hash(key))
    }

    fn outbound(&self, id: &str) -> Result<Option<OutboundMessage>, Fault> {
        Ok(self.outbound(id)?)
    }

    fn schedule(&self, now: Millis) -> Result<(Vec<String>, Option<Millis>), Fault> {
        let mut due = Vec::new();
        for entry in self.store.schedule() {
            match entry? {
                (at, _) if at > now => return Ok((due, Some(at))),
                (_, id) => due.push(id),
            }
        }
        Ok((due, None))
    }

    fn held_prompts(&self, contact: &str) -> Result<Vec<String>, Fault> {
        let prefix = held_prefix(contact);
        Ok(self.names(Table::Outreach, &prefix)?.iter().map(|name| name[prefix.len()..].to_owned()).collect())
    }

    fn restored_at(&self) -> Result<Option<Millis>, Fault> {
        Ok(self.store.restored_at()?)
    }

    fn forgotten_until(&self) -> Result<Option<Millis>, Fault> {
        Ok(self.store.forgotten_until()?)
    }
}

fn carried_name(partition: u8) -> String {
    format!("opt-outs-carried/{partition}")
}

impl Transaction<'_> {
    /// Whether the partition's standings hold every opt-out that is in its records.
    pub fn has_carried_opt_outs(&self, partition: u8) -> Result<bool, Error> {
        Ok(self.get(&Table::Engine.place(&carried_name(partition)))?.is_some())
    }

    pub fn note_carried_opt_outs(&mut self, partition: u8) -> Result<(), Error> {
        self.insert(Table::Engine, &carried_name(partition), &true)
    }
}
