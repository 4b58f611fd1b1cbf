//! Finding what is held about a contact, and erasing it.

use std::collections::BTreeSet;
use std::sync::Arc;

use prusik_bus::now;
use prusik_conversation::{ConversationId, Envelope, Event, Input, Millis, partition_of};
use prusik_messages::*;
use prusik_store::{Error, Listed, Store, Table};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::committer::Committer;
use crate::engine::Engine;
use crate::requests::answer;

/// The committer looks again at what was active this close to the search, which allows for clocks that differ.
const SEARCH_MARGIN_MS: Millis = 5 * 60 * 1000;

/// The part of a stored flag that is needed here.
#[derive(Deserialize)]
pub(crate) struct StoredFlag {
    pub flag: Flag,
}

/// What only a search of the whole store finds. That is done off the committer's thread.
struct Found {
    conversations: Vec<Listed>,
    outreach: Vec<OutboundMessage>,
    parked: Vec<(String, Envelope)>,
}

pub(crate) async fn serve(engine: &Arc<Engine>) -> Result<(), prusik_bus::Error> {
    answer(engine, |engine, FindContacts(names)| async move { engine.read(move |e| contacts(e, &names)).await })
        .await?;
    answer(
        engine,
        |engine, ReadContact(contact)| async move { engine.read(move |e| contact_data(&e.log, contact)).await },
    )
    .await?;
    answer(engine, |engine, ReadUnsent(names)| async move { engine.read(move |e| unsent(&e.log, &names)).await })
        .await?;
    answer(engine, |engine, EraseUnsent(id)| {
        engine.commit_for_contact(move |committer| committer.erase_outreach_by_id(&id))
    })
    .await?;
    answer(engine, |engine, EraseFlags(contact)| {
        engine.commit(move |committer| Ok(committer.remove_all(Table::Flags, &format!("{contact}/"))?.len()))
    })
    .await?;
    answer(engine, |engine, EraseContact(contact)| erase(engine, contact)).await
}

/// A value that is damaged says nothing of anyone, and must not stop an erasure.
pub(crate) fn readable<T: DeserializeOwned>(
    log: &Store,
    table: Table,
    prefix: &str,
) -> impl Iterator<Item = Result<(String, T), Error>> {
    log.table(table, prefix).filter(|entry| !matches!(entry, Err(Error::Damaged(_))))
}

fn listed(log: &Store, since: Millis, wanted: impl Fn(&Listed) -> bool) -> Result<Vec<Listed>, Error> {
    log.listing(since, None).filter(|listed| listed.as_ref().map_or(true, &wanted)).collect()
}

/// The contacts that these ids, aliases or conversations lead to.
pub(crate) fn contacts(engine: &Engine, names: &[String]) -> Result<Vec<String>, Error> {
    let log = &engine.log;
    let (transaction, mut found) = (log.begin(), BTreeSet::new());
    for name in names {
        found.extend(transaction.contact(name)?.map(|_| name.clone()));
        for channel in engine.options.endpoints.channels() {
            found.extend(transaction.contact_of(channel, name)?);
        }
        if let Some(id) = ConversationId::parse(name) {
            found.extend(log.listed(id)?.map(|listed| listed.contact));
        }
    }
    Ok(found.into_iter().collect())
}

/// Someone to whom a message was only scheduled is no contact yet.
fn unsent(log: &Store, names: &[String]) -> Result<Vec<OutboundMessage>, Error> {
    let is_theirs = |outbound: &OutboundMessage| match &outbound.request.to {
        Recipient::Address { aliases, .. } => {
            outbound.conversation.is_none() && aliases.iter().any(|a| names.contains(a))
        }
        Recipient::Conversation { .. } => false,
    };
    let all = readable::<OutboundMessage>(log, Table::Outreach, "id/").map(|entry| entry.map(|(_, outbound)| outbound));
    all.filter(|outbound| outbound.as_ref().map_or(true, is_theirs)).collect()
}

fn search(log: &Store, contact: &str) -> Result<Found, Error> {
    // From the lists themselves, whose entries must go whatever state the records are in.
    let conversations = listed(log, 0, |listed| listed.contact == contact)?;
    let is_theirs = |id: &ConversationId| conversations.iter().any(|listed| listed.conversation == *id);
    let names_them = |channel, aliases: &[String]| {
        aliases.iter().any(|alias| log.begin().contact_of(channel, alias).ok().flatten().as_deref() == Some(contact))
    };
    let (mut outreach, mut parked) = (Vec::new(), Vec::new());
    for entry in readable::<OutboundMessage>(log, Table::Outreach, "id/") {
        let (_, outbound) = entry?;
        let addressed = match &outbound.request.to {
            Recipient::Conversation { id } => is_theirs(id),
            Recipient::Address { channel, aliases, .. } => names_them(*channel, aliases),
        };
        outreach.extend((addressed || outbound.conversation.as_ref().is_some_and(is_theirs)).then_some(outbound));
    }
    for entry in readable::<Envelope>(log, Table::Parked, "") {
        let (name, envelope) = entry?;
        let reference = if let Input::Status(status) = &envelope.input { status.reference.as_deref() } else { None };
        let refers = reference.and_then(ConversationId::owning).is_some_and(|id| is_theirs(&id));
        parked.extend((refers || names_them(envelope.channel, &envelope.aliases)).then_some((name, envelope)));
    }
    Ok(Found { conversations, outreach, parked })
}

fn contact_data(log: &Store, contact: String) -> Result<ContactData, Error> {
    let Found { conversations, outreach, parked } = search(log, &contact)?;
    let held =
        |listed: Listed| Ok(HeldConversation { media: log.media_ids(&listed.conversation)?, id: listed.conversation });
    let conversations = conversations.into_iter().rev().map(held).collect::<Result<_, Error>>()?;
    let prefix = format!("{contact}/");
    let flags = readable::<StoredFlag>(log, Table::Flags, &prefix).map(|entry| Ok(entry?.1.flag));
    let (flags, parked) = (flags.collect::<Result<_, Error>>()?, parked.into_iter().map(|(_, input)| input).collect());
    let standing = log.begin().value(Table::Standings, &contact).ok().flatten().unwrap_or_default();
    Ok(ContactData { contact: Some(contact), standing, conversations, flags, outreach, parked })
}

/// The blinded subjects that have signed in as a contact, which name their work folders.
pub(crate) fn subjects(log: &Store, contact: &str, conversations: &[Listed]) -> Result<BTreeSet<String>, Error> {
    let mut subjects = BTreeSet::new();
    for listed in conversations {
        let Ok(Some((_, records))) = log.read(&listed.conversation) else {
            // The last resort only: someone who merely opened a forwarded sign-in link has a token here too.
            let prefix = format!("{contact}/");
            let tokens = log.begin().names(Table::Tokens, &prefix)?;
            subjects.extend(tokens.iter().map(|name| name[prefix.len()..].to_owned()));
            continue;
        };
        let identities = records.iter().flat_map(|record| &record.events).filter_map(|event| match event {
            Event::SignedIn(identity) => Some(identity),
            Event::Opened(opening) => opening.carried.identity.as_ref(),
            _ => None,
        });
        subjects.extend(identities.map(|identity| log.keyed_hash(&identity.subject)));
    }
    Ok(subjects)
}

pub(crate) async fn erase_work_folders(engine: &Arc<Engine>, subjects: &BTreeSet<String>) -> Result<(), String> {
    let owners: Vec<_> = subjects.iter().flat_map(|live| [live.clone(), prusik_sandbox::preview_of(live)]).collect();
    let erasing = engine.read(move |engine| Ok(owners.iter().try_for_each(|owner| engine.sandbox.erase(owner))));
    erasing
        .await?
        .map_err(|error| format!("a work folder cannot be erased: {error}. Check its permissions, and try again"))
}

async fn erase(engine: Arc<Engine>, contact: String) -> Result<usize, String> {
    let (wanted, since) = (contact.clone(), now() - SEARCH_MARGIN_MS);
    let searching = engine.read(move |engine| {
        let found = search(&engine.log, &wanted)?;
        Ok((subjects(&engine.log, &wanted, &found.conversations)?, found))
    });
    let (subjects, found) = searching.await?;
    // Before, since afterwards nothing would name them for a second try.
    erase_work_folders(&engine, &subjects).await?;
    // Likewise: a commit's keys leave the journal just after it, and a crash in between would leave them there.
    if let Some(cluster) = &engine.cluster {
        for listed in &found.conversations {
            cluster.journal.destroy_key(listed.conversation.as_str()).await.map_err(|error| error.to_string())?;
        }
    }
    let count = engine.between_groups(move |committer| committer.erase(&contact, found, since)).await?;
    // And after, for what a tool that was still running has left.
    erase_work_folders(&engine, &subjects).await.map(|()| count)
}

impl Committer<'_> {
    /// Needs the indexes to be up to date, as they are between groups.
    fn erase(&mut self, contact: &str, found: Found, since: Millis) -> Result<usize, Error> {
        self.enter(partition_of(contact))?;
        let mut conversations = found.conversations;
        conversations.extend(listed(&self.engine.log, since, |listed| listed.contact == contact)?);
        let count = self.erase_conversations(&conversations)?;
        found.outreach.iter().for_each(|outbound| self.erase_outreach(outbound));
        found.parked.iter().for_each(|(name, _)| self.transaction.remove(Table::Parked, name));
        self.erase_contact(contact).map(|()| count)
    }

    /// Their partitions must be ours. Gives how many there were.
    pub fn erase_conversations(&mut self, conversations: &[Listed]) -> Result<usize, Error> {
        let ids: BTreeSet<_> = conversations.iter().map(|listed| &listed.conversation).collect();
        for listed in conversations {
            self.enter(listed.conversation.partition())?;
            self.transaction.erase_conversation(listed)?;
            self.lift_holds(&listed.contact, &listed.conversation)?;
            self.cache.pop(&listed.conversation);
            self.touched.remove(&listed.conversation);
        }
        for alert in self.engine.log.alerts().flatten().filter(|alert| ids.contains(&alert.conversation)) {
            self.enter(alert.conversation.partition())?;
            self.transaction.clear_alert(&alert);
        }
        self.timers.retain(|(_, id)| !ids.contains(id));
        self.runner.keep_only(|id| !ids.contains(id));
        Ok(ids.len())
    }

    /// Their entry, aliases, standing and tokens.
    pub fn erase_contact(&mut self, contact: &str) -> Result<(), Error> {
        self.enter(partition_of(contact))?;
        self.remove_all(Table::Tokens, &format!("{contact}/"))?;
        self.remove_all(Table::Outreach, &format!("{}{contact}/", crate::outreach::HELD))?;
        self.erase_standing(contact)?;
        self.transaction.erase_contact(contact)
    }

    fn remove_all(&mut self, table: Table, prefix: &str) -> Result<Vec<String>, Error> {
        let names = self.transaction.names(table, prefix)?;
        names.iter().for_each(|name| self.transaction.remove(table, name));
        Ok(names)
    }
}
