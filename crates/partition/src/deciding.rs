//! Giving a conversation an input, and storing all that follows from its decision.

use prusik_conversation::{
    Conversation, ConversationId, Env, Event, Input, Millis, Opening, Outcome, RULES_VERSION, Record, Seed, Standing,
};
use prusik_messages::Fault;

use crate::cache::Live;
use crate::host::Decision;
use crate::step::{Step, Touch};
use crate::storage::{Alert, Listed, Storage, Unfinished, Write};
use crate::{accounts, alerts, memory, schedule};

/// For a server that reports no usage, so that the spending caps still bind.
const TOKENS_IF_UNREPORTED: u64 = 1000;

pub(crate) fn open(step: &mut Step<'_>, opening: Opening) -> Result<(), Fault> {
    let (id, state) = (opening.id.clone(), Conversation::new(&opening));
    step.enter(id.partition())?;
    step.write(Write::Open(&id))?;
    step.changing.push(id.clone());
    step.memory
        .cache
        .put(id.clone(), Live { state, listed: None, unfinished: Some(Unfinished::default()), timer: None });
    decide(step, &id, Input::Open(opening.into())).map(drop)
}

/// Gives nothing if there is no such conversation.
pub(crate) fn decide(step: &mut Step<'_>, id: &ConversationId, input: Input) -> Result<Option<Outcome>, Fault> {
    let settings = step.config.settings;
    let Some(state) = step.load(id)? else { return Ok(None) };
    let (contact, configured) = (state.contact.clone(), state.settings == settings);
    let standing = step.storage.standing(&contact)?;
    // Recovery goes first, or a step that the news allows would be taken for one that a crash cut off.
    if !matches!(input, Input::Open(_) | Input::Recovered | Input::Restored) {
        if step.load(id)?.is_some_and(|state| state.is_behind(&standing)) {
            record(step, id, Input::Inform(standing.clone()), &standing)?;
        }
        if !configured {
            record(step, id, Input::Configure(settings), &standing)?;
        }
        for news in news(step, id, &input)? {
            record(step, id, news, &standing)?;
        }
    }
    record(step, id, input, &standing)
}

/// Staff settle a write in the conversation that made it. If that is damaged, they are called to the `asker`.
fn tell_of_repeat(step: &mut Step<'_>, asker: &ConversationId, write: String) -> Result<(), Fault> {
    let Some(owner) = ConversationId::owning(&write) else { return Ok(()) };
    match step.load(&owner) {
        Ok(_) => decide(step, &owner, Input::RepeatedElsewhere { write }).map(drop),
        Err(Fault::Damaged(_)) => decide(step, asker, Input::HistoryLost).map(drop),
        Err(fault) => Err(fault),
    }
}

/// Its account and its visitor's facts, where the conversation lacks them.
fn news(step: &Step<'_>, id: &ConversationId, input: &Input) -> Result<Vec<Input>, Fault> {
    let Some(Live { state, .. }) = step.memory.cache.peek(id) else { return Ok(Vec::new()) };
    // An ended conversation sends nothing unless staff or the business ask it to.
    let may_send = matches!(input, Input::Message(_) | Input::Staff { .. } | Input::Outreach { .. }) || state.is_busy();
    let account = if state.account.is_none() && may_send { accounts::account_of(step.storage, state)? } else { None };
    let remembers = step.host.workspace(state)?.agent.memory;
    let facts = if remembers { memory::recall(step.storage, state, input, step.now)? } else { None };
    Ok(account
        .map(|account| Input::Place { account })
        .into_iter()
        .chain(facts.map(|facts| Input::Recall { facts }))
        .collect())
}

fn record(step: &mut Step<'_>, id: &ConversationId, input: Input, stored: &Standing) -> Result<Option<Outcome>, Fault> {
    let Step { config, memory, storage, host, now: at, partition, .. } = step;
    let (at, partition) = (*at, *partition);
    let Some(live) = memory.cache.peek_mut(id) else { return Ok(None) };
    let (workspace, seq, seed) = (host.workspace(&live.state)?, live.state.seq + 1, Seed::from(host.random()));
    let decided = live.state.decide(&workspace, &input, at, &seed);
    if decided.events.is_empty() {
        // A timer that fired for nothing may have to be set again.
        memory.timers.extend(live.state.wake_at(&workspace).filter(|wake| *wake > at).map(|wake| (wake, id.clone())));
        return Ok(Some(decided.outcome));
    }
    step.changing.push(id.clone());

    let (state, events, mut alerted) = (&live.state, decided.events, false);
    let news: Vec<_> = (seq..).zip(&events).filter(|(_, e)| memory.repeats.is_news(state, at, e)).collect();
    for (seq, event) in &news {
        if let (Event::ModelAnswered { answer, .. }, true) = (event, config.counts_tokens) {
            let tokens = Some(answer.usage.input.saturating_add(answer.usage.output)).filter(|tokens| *tokens > 0);
            let tokens = tokens.unwrap_or(TOKENS_IF_UNREPORTED);
            storage.write(partition, Write::Spent { contact: &state.contact, at, tokens })?;
        }
        if let Some((kind, _)) = (config.alerts && state.env == Env::Live).then(|| alerts::describe(event)).flatten() {
            let (kind, after_restore) = (kind.name().into(), storage.restored_at()?.is_some());
            let alert = Alert { at, conversation: id.clone(), seq: *seq, kind, after_restore };
            storage.write(partition, Write::Alert(&alert))?;
            alerted = true;
        }
    }
    crate::memory::store(*storage, state, &events)?;
    let standing = state.standing_after(stored, &events);
    if standing != *stored {
        storage.write(partition, Write::Standing(&state.contact, &standing))?;
    }
    let repeated = Vec::from_iter(events.iter().filter_map(|event| match event {
        Event::WriteRepeated { write } => Some(write.clone()),
        _ => None,
    }));
    let freed = events.iter().any(|event| matches!(event, Event::Released { .. } | Event::Closed { .. }));
    let freed = freed.then(|| state.contact.clone());

    let trace = host.observe(&Decision { state, workspace: &workspace, at, events: &events, news: &news });
    let version = workspace.version.clone();
    let record = Record { seq, at, seed, workspace: version, rules: RULES_VERSION, input, events, trace };
    storage.write(partition, Write::Record { conversation: id, record: &record, workspace: &workspace })?;

    // The decision may have ended the turn that pinned the version.
    let wake_at = state.wake_at(&*host.workspace(state)?);
    update_indexes(*storage, live, wake_at)?;
    let ended_timer = std::mem::replace(&mut live.timer, wake_at).filter(|earlier| Some(*earlier) != wake_at);
    memory.timers.extend(wake_at.map(|at| (at, id.clone())));
    step.touches.push(Touch { conversation: id.clone(), items: decided.items, ended_timer, alerted });
    repeated.into_iter().try_for_each(|write| tell_of_repeat(step, id, write))?;
    freed.map_or(Ok(()), |contact| schedule::release_prompts(step, &contact))?;
    Ok(Some(decided.outcome))
}

/// Writes only what has changed.
pub(crate) fn update_indexes(storage: &mut dyn Storage, live: &mut Live, wake_at: Option<Millis>) -> Result<(), Fault> {
    let (id, marks, busy) = (&live.state.id, live.state.marks(), live.state.is_busy());
    if live.listed != Some(marks) {
        let listed = Listed { conversation: id.clone(), contact: live.state.contact.clone(), marks };
        storage.write(id.partition(), Write::List { listed: &listed, before: live.listed.replace(marks) })?;
    }
    // A busy conversation is read at start-up anyway, so its timer need not be written.
    let unfinished = Unfinished { busy, wake_at: wake_at.filter(|_| !busy), restored: false };
    if live.unfinished.replace(unfinished) != Some(unfinished) {
        storage.write(id.partition(), Write::Unfinished(id, unfinished))?;
    }
    Ok(())
}
