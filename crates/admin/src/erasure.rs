//! Finding what is held about a contact, and erasing it.

use std::collections::BTreeSet;
use std::sync::Arc;

use prusik_conversation::{ConversationId, Env, Envelope, Event, Input, partition_of};
use prusik_messages::{
    ContactData, EraseContact, Fault, FindContacts, HeldConversation, KeptFact, OutboundMessage, ReadContact,
    ReadUnsent, Recipient, Request,
};
use prusik_partition::commands;
use prusik_store::{Error, Listed, Store, Table};

use crate::admin::Admin;
use crate::flags::FlagOnly;

/// What only a search of the whole store finds.
struct Found {
    conversations: Vec<Listed>,
    outbound: Vec<OutboundMessage>,
    parked: Vec<(String, Envelope)>,
}

pub(crate) async fn find_contacts(admin: Arc<Admin>, request: FindContacts) -> Result<Vec<String>, Fault> {
    let endpoints = admin.endpoints.clone();
    admin.committer.read_in(request.partition(), move |store| Ok(store.contacts_named(&request.0, &endpoints)?)).await
}

/// Someone to whom a message was only scheduled is no contact yet.
pub(crate) async fn read_unsent(
    admin: Arc<Admin>,
    ReadUnsent(names): ReadUnsent,
) -> Result<Vec<OutboundMessage>, Fault> {
    let is_theirs = move |message: &OutboundMessage| match &message.request.to {
        Recipient::Address { aliases, .. } => {
            message.conversation.is_none() && aliases.iter().any(|a| names.contains(a))
        }
        Recipient::Conversation { .. } => false,
    };
    let reading = admin.committer.read(move |store| {
        store.outbound_messages().filter(|it| it.as_ref().map_or(true, &is_theirs)).map(|it| Ok(it?)).collect()
    });
    reading.await
}

pub(crate) async fn read_contact(admin: Arc<Admin>, ReadContact(contact): ReadContact) -> Result<ContactData, Fault> {
    admin.committer.read_in(partition_of(&contact), move |store| Ok(contact_data(store, contact)?)).await
}

pub(crate) async fn erase_contact(admin: Arc<Admin>, EraseContact(contact): EraseContact) -> Result<usize, Fault> {
    let wanted = contact.clone();
    let searching = admin.committer.read_in(partition_of(&contact), move |store| {
        let found = search(store, &wanted)?;
        Ok((subjects(store, &wanted, &found.conversations)?, found))
    });
    let (subjects, Found { conversations, outbound, parked }) = searching.await?;
    // Before, since afterwards nothing would name them for a second try.
    erase_work_folders(&admin, &subjects).await?;
    let parked = parked.into_iter().map(|(name, _)| name).collect();
    let owners = fact_owners(&subjects, &conversations);
    let count =
        admin.committer.erase(commands::EraseContact { contact, conversations, outbound, parked, owners }).await?;
    // And after, for what a tool that was still running has left.
    erase_work_folders(&admin, &subjects).await.map(|()| count)
}

/// The keyed hashes of the subjects that have signed in as a contact, which name their work folders.
pub(crate) fn subjects(store: &Store, contact: &str, conversations: &[Listed]) -> Result<BTreeSet<String>, Error> {
    let mut subjects = BTreeSet::new();
    for listed in conversations {
        let Ok(Some((_, records))) = store.read(&listed.conversation) else {
            // The last resort only: someone who merely opened a forwarded sign-in link has a token here too.
            let prefix = format!("{contact}/");
            let tokens = store.begin().names(Table::Tokens, &prefix)?;
            subjects.extend(tokens.iter().map(|name| name[prefix.len()..].to_owned()));
            continue;
        };
        let identities = records.iter().flat_map(|record| &record.events).filter_map(|event| match event {
            Event::SignedIn(identity) => Some(identity),
            Event::Opened(opening) => opening.carried.identity.as_ref(),
            _ => None,
        });
        subjects.extend(identities.map(|identity| store.keyed_hash(&identity.subject)));
    }
    Ok(subjects)
}

/// A contact's conversations are all live, or all of the preview.
fn fact_owners(subjects: &BTreeSet<String>, conversations: &[Listed]) -> Vec<String> {
    let env = conversations.first().map_or(Env::Live, |listed| listed.marks.env);
    subjects.iter().map(|subject| Store::fact_owner(env, subject)).collect()
}

fn memory(store: &Store, contact: &str, conversations: &[Listed]) -> Result<Vec<KeptFact>, Error> {
    let (transaction, signed_in) =
        (store.begin(), fact_owners(&subjects(store, contact, conversations)?, conversations));
    let mut facts = Vec::new();
    for owner in BTreeSet::from_iter(transaction.owners_learned_by(contact)?.into_iter().chain(signed_in)) {
        facts.extend(transaction.fact_ids(&owner)?.iter().filter_map(|id| transaction.fact(&owner, id).ok().flatten()));
    }
    facts.sort_by_key(|kept| kept.fact.at);
    Ok(facts)
}

pub(crate) async fn erase_work_folders(admin: &Arc<Admin>, subjects: &BTreeSet<String>) -> Result<(), Fault> {
    let owners: Vec<_> = subjects.iter().flat_map(|live| [live.clone(), prusik_sandbox::preview_of(live)]).collect();
    let stuck =
        |error| Fault::Failed(format!("a work folder cannot be erased: {error}. Check its permissions, and try again"));
    admin.read(move |admin| owners.iter().try_for_each(|owner| admin.sandbox.erase(owner)).map_err(stuck)).await
}

fn search(store: &Store, contact: &str) -> Result<Found, Error> {
    // From the lists themselves, whose entries must go whatever state the records are in.
    let listing = store.listing(0, None).filter(|listed| listed.as_ref().map_or(true, |it| it.contact == contact));
    let conversations = listing.collect::<Result<Vec<_>, _>>()?;
    let is_theirs = |id: &ConversationId| conversations.iter().any(|listed| listed.conversation == *id);
    let names_them = |channel, aliases: &[String]| {
        aliases.iter().any(|alias| store.begin().contact_of(channel, alias).ok().flatten().as_deref() == Some(contact))
    };
    let (mut outbound, mut parked) = (Vec::new(), Vec::new());
    for message in store.outbound_messages() {
        let message = message?;
        let addressed = match &message.request.to {
            Recipient::Conversation { id } => is_theirs(id),
            Recipient::Address { channel, aliases, .. } => names_them(*channel, aliases),
        };
        outbound.extend((addressed || message.conversation.as_ref().is_some_and(is_theirs)).then_some(message));
    }
    for entry in store.readable::<Envelope>(Table::Parked, "") {
        let (name, envelope) = entry?;
        let reference = if let Input::Status(status) = &envelope.input { status.reference.as_deref() } else { None };
        let refers = reference.and_then(ConversationId::owning).is_some_and(|id| is_theirs(&id));
        parked.extend((refers || names_them(envelope.channel, &envelope.aliases)).then_some((name, envelope)));
    }
    Ok(Found { conversations, outbound, parked })
}

fn contact_data(store: &Store, contact: String) -> Result<ContactData, Error> {
    let Found { conversations, outbound, parked } = search(store, &contact)?;
    let memory = memory(store, &contact, &conversations)?;
    let held = |listed: Listed| {
        Ok(HeldConversation { media: store.media_ids(&listed.conversation)?, id: listed.conversation })
    };
    let conversations = conversations.into_iter().rev().map(held).collect::<Result<_, Error>>()?;
    let prefix = format!("{contact}/");
    let flags = store.readable::<FlagOnly>(Table::Flags, &prefix).map(|entry| Ok(entry?.1.flag));
    let (flags, parked) = (flags.collect::<Result<_, Error>>()?, parked.into_iter().map(|(_, input)| input).collect());
    let standing = store.begin().value(Table::Standings, &contact).ok().flatten().unwrap_or_default();
    Ok(ContactData { contact: Some(contact), standing, conversations, flags, memory, outreach: outbound, parked })
}
