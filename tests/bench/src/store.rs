//! Large stores, filled without the network. The binary records one conversation, and the core decides its inputs
//! again for each of the others, which are written as the orchestrator writes them.
//!
//! Each copy gets new ids, and times are spread over 100 days. The commits are large and the ids are in order, so the
//! store is less fragmented than one that grew in service. It is also larger for each turn, because sled frees space
//! more slowly than the benchmark writes.

use std::path::Path;
use std::sync::mpsc;

use anyhow::{Context, Result, anyhow, ensure};
use prusik_conversation::{
    Actor, Channel, Conversation, ConversationId, Handoff, Input, Millis, Record, Seed, StaffAction,
};
use prusik_store::{Contact, Listed, Store, Transaction, Unfinished};
use prusik_workspace::Workspace;

use crate::Bench;
use crate::engine::{self, Engine};
use crate::visitors::converse;

pub const TAKEN_OVER_ONE_IN: usize = 100;
pub const DAY_MS: Millis = 24 * 60 * 60 * 1000;
const HISTORY_MS: Millis = 100 * DAY_MS;
/// The engine has forgotten the duplicate keys of older messages.
const DUPLICATES_KEPT_MS: Millis = 16 * DAY_MS;
const CONVERSATIONS_PER_COMMIT: usize = 50;

#[derive(Default)]
pub struct Filled {
    /// Oldest first.
    pub conversations: Vec<ConversationId>,
    pub events: u64,
    /// The state of those that staff took over.
    pub taken_over: Option<Handoff>,
}

struct Pattern {
    records: Vec<Record>,
    workspace: Workspace,
    /// The time between one conversation and the next.
    gap_ms: Millis,
}

pub fn open(folder: &Path) -> Result<Store> {
    Ok(Store::open(&engine::data(folder), engine::master_key())?)
}

pub fn phone(number: usize) -> String {
    format!("1666{number:07}")
}

/// A word that only this conversation holds.
pub fn own_word(number: usize) -> String {
    format!("parcel{number:07}")
}

/// The store ends up with `count` conversations, and the recorded one besides.
pub async fn fill(bench: &Bench, folder: &Path, count: usize) -> Result<Filled> {
    converse(bench, &Engine::alone(bench, folder).await?, 1, 1).await?;
    let log = open(folder)?;
    let recorded = log.listing(0, None).next().context("the engine stored no conversation")??.conversation;
    let (_, records) = log.read(&recorded)?.context("the engine stored no records")?;
    let workspace = Workspace::read(&bench.workspace).map_err(|problems| anyhow!("{problems:?}"))?;
    let pattern = Pattern { records, workspace, gap_ms: HISTORY_MS / count as Millis };
    let mut store = Filled::default();
    // One thread decides and seals while the other writes.
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(2);
        let writer = scope.spawn(|| receiver.into_iter().try_for_each(|changes| log.apply(changes)));
        for first in (0..count).step_by(CONVERSATIONS_PER_COMMIT) {
            let mut transaction = log.begin();
            for number in first..count.min(first + CONVERSATIONS_PER_COMMIT) {
                pattern.write(&mut transaction, number, &mut store)?;
            }
            if sender.send(transaction.take().into_values().flatten().collect()).is_err() {
                break;
            }
        }
        drop(sender);
        anyhow::Ok(writer.join().map_err(|_| anyhow!("the writer panicked"))??)
    })?;
    Ok(store)
}

impl Pattern {
    fn write(&self, transaction: &mut Transaction, number: usize, store: &mut Filled) -> Result<()> {
        let Some(Record { input: Input::Open(opening), .. }) = self.records.first() else {
            return Err(anyhow!("the recorded conversation has no opening"));
        };
        let (mut opening, phone) = (opening.clone(), phone(number));
        opening.contact = format!("p{:016x}", fastrand::u64(..));
        opening.id = ConversationId::new(&opening.contact, (number as u64) << 32);
        let (id, contact) = (opening.id.clone(), opening.contact.clone());
        let (key, mut state) = (transaction.new_key(&id), Conversation::new(&opening));
        let age_ms = HISTORY_MS - self.gap_ms * number as Millis;
        let taken_over = number.is_multiple_of(TAKEN_OVER_ONE_IN);
        let by = Actor { name: "supervisor".into(), via: "inbox".into() };
        let takeover = (self.records.last().filter(|_| taken_over))
            .map(|last| (last, Input::Staff { by, action: StaffAction::Takeover }));
        for (like, mut input) in self.records.iter().map(|like| (like, like.input.clone())).chain(takeover) {
            // A takeover is recent, since the engine would hand an old one back to the agent.
            let age_ms = if matches!(input, Input::Staff { .. }) { 0 } else { age_ms };
            let (seq, at, seed) = (state.seq + 1, like.at - age_ms, Seed::from(fastrand::u128(..)));
            if let Input::Open(recorded) = &mut input {
                recorded.clone_from(&opening);
            } else if let Input::Message(message) = &mut input {
                let external_id = format!("wamid.{:032x}", fastrand::u128(..));
                if age_ms < DUPLICATES_KEPT_MS {
                    transaction.note_seen(Channel::new("whatsapp"), &format!("message:{external_id}"), at);
                }
                (message.external_id, message.sent_at) = (Some(external_id), Some(at));
                message.address.phone = Some(phone.clone());
                message.text += &format!(" {}", own_word(number));
            }
            let events = state.decide(&self.workspace, &input, at, &seed).events;
            ensure!(!events.is_empty(), "a recorded input has no effect. Build the binary from this checkout");
            let (workspace, rules) = (self.workspace.version.clone(), like.rules);
            transaction.append(&key, &Record { seq, at, seed, workspace, rules, input, events, trace: None })?;
        }
        ensure!(!state.is_busy(), "the recorded conversation was cut off. Run again on a quieter machine");
        let marks = state.marks();
        transaction.set_alias(Channel::new("whatsapp"), &phone, &contact)?;
        transaction.set_contact(
            &contact,
            &Contact { latest: id.clone(), previous: None, earlier: Vec::new(), others: Vec::new() },
        )?;
        transaction.relist(&Listed { conversation: id.clone(), contact, marks }, None)?;
        transaction
            .set_unfinished(&id, Unfinished { wake_at: state.wake_at(&self.workspace), ..Unfinished::default() })?;
        if taken_over {
            store.taken_over = Some(marks.handoff);
        }
        store.events += state.seq;
        store.conversations.push(id);
        Ok(())
    }
}
