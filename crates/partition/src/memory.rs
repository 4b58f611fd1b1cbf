//! The facts that are kept about people. Each belongs to the subject who was signed in, or else to the contact.
//!
//! Each is stored by itself, since one subject can be in conversations of several partitions at once.

use std::collections::BTreeSet;

use prusik_conversation::{Conversation, Event, Fact, Input, Millis};
use prusik_messages::{ChangeFact, Fault, KeptFact, ReadMemory};

use crate::step::{Command, Step};
use crate::storage::{Contact, Storage, Write};

/// What a conversation must be told before it takes `input`, if it does not know it already.
pub(crate) fn recall(
    storage: &dyn Storage,
    state: &Conversation,
    input: &Input,
    now: Millis,
) -> Result<Option<Vec<Fact>>, Fault> {
    let may_start_a_turn =
        !matches!(input, Input::Status(_) | Input::Claim { .. } | Input::SendEnded { .. } | Input::Close { .. });
    if !may_start_a_turn || state.closed.is_some() {
        return Ok(None);
    }
    // The code that signs someone in starts a turn at once.
    let subject = state.subject(now).or(state.identity_from(input, now).map(|identity| &*identity.subject));
    let owners = [state.contact.clone()].into_iter().chain(subject.map(|it| storage.owner_name(state.env, it)));
    let names = names(storage, owners)?;
    // Comparing ids spares most decisions the unsealing.
    if BTreeSet::from_iter(names.iter().map(|(_, id)| id)) == state.facts().iter().map(|fact| &fact.id).collect() {
        return Ok(None);
    }
    let facts = Vec::from_iter(read(storage, &names)?.into_iter().map(|kept| kept.fact));
    Ok((facts != state.facts()).then_some(facts))
}

pub(crate) fn store(storage: &mut dyn Storage, state: &Conversation, events: &[Event]) -> Result<(), Fault> {
    for event in events {
        let (Event::Remembered(fact) | Event::Forgot(fact)) = event else { continue };
        let owner =
            &fact.subject.as_ref().map_or_else(|| state.contact.clone(), |it| storage.owner_name(state.env, it));
        let kept = &KeptFact { fact: fact.clone(), contact: state.contact.clone(), corrected_by: None };
        let is_new = matches!(event, Event::Remembered(_));
        let write = if is_new { Write::Fact { owner, kept } } else { Write::EraseFact { owner, id: &fact.id } };
        storage.write(state.id.partition(), write)?;
    }
    Ok(())
}

/// Each fact's owner and id.
pub(crate) fn names(
    storage: &dyn Storage,
    owners: impl IntoIterator<Item = String>,
) -> Result<Vec<(String, String)>, Fault> {
    let mut names = Vec::new();
    for owner in owners {
        names.extend(storage.fact_ids(&owner)?.into_iter().map(|id| (owner.clone(), id)));
    }
    Ok(names)
}

/// The oldest first. One that is damaged must not keep a visitor from their answer.
fn read(storage: &dyn Storage, names: &[(String, String)]) -> Result<Vec<KeptFact>, Fault> {
    let facts =
        names.iter().map(|(owner, id)| storage.fact(owner, id)).filter(|it| !matches!(it, Err(Fault::Damaged(_))));
    let mut facts = facts.filter_map(Result::transpose).collect::<Result<Vec<_>, _>>()?;
    facts.sort_by_key(|kept| kept.fact.at);
    Ok(facts)
}

/// Those of the facts that staff see beside a contact.
fn names_of_contact(step: &mut Step<'_>, contact: &str) -> Result<Vec<(String, String)>, Fault> {
    step.enter(prusik_conversation::partition_of(contact))?;
    let mut owners = BTreeSet::from_iter(step.storage.owners_learned_by(contact)?);
    for id in step.storage.contact(contact)?.iter().flat_map(Contact::current) {
        let signed_in = match step.load(id) {
            Err(Fault::Damaged(_)) => None,
            loaded => loaded?.and_then(|state| Some((state.env, state.known_subject()?.to_owned()))),
        };
        owners.extend(signed_in.map(|(env, subject)| step.storage.owner_name(env, &subject)));
    }
    names(step.storage, owners)
}

impl Command for ReadMemory {
    type Reply = Vec<KeptFact>;

    fn run(self, step: &mut Step<'_>) -> Result<Vec<KeptFact>, Fault> {
        let names = names_of_contact(step, &self.0)?;
        read(step.storage, &names)
    }
}

impl Command for ChangeFact {
    type Reply = Option<Vec<KeptFact>>;

    fn run(self, step: &mut Step<'_>) -> Result<Self::Reply, Fault> {
        let Self { contact, id, text, by } = self;
        let Some((owner, _)) = names_of_contact(step, &contact)?.into_iter().find(|(_, known)| *known == id) else {
            return Ok(None);
        };
        if let Some((text, old)) = text.zip(step.storage.fact(&owner, &id)?) {
            let fact = Fact { id: format!("f{:016x}", step.host.random() as u64), text, ..old.fact };
            step.write(Write::Fact { owner: &owner, kept: &KeptFact { fact, corrected_by: Some(by), ..old } })?;
        }
        step.write(Write::EraseFact { owner: &owner, id: &id })?;
        ReadMemory(contact).run(step).map(Some)
    }
}
