//! Everything impure that a conversation needs. An effect ends by submitting its result as an input, and is stopped
//! when the state no longer calls for it.

mod attachments;
mod delivery;
mod failing;
mod files;
mod images;
mod model;
mod queues;
mod slots;
mod tool;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub(crate) use delivery::show_typing;
use futures::future::BoxFuture;
use prusik_conversation::{Input, Task};
use prusik_messages::Check;
pub(crate) use queues::note_network;
pub(crate) use slots::Slots;
use tokio::task::AbortHandle;

use self::failing::Fault;
use crate::conversations::Live;
use crate::engine::Engine;

/// An effect that cannot start, or that panics, ends as a failure of its task.
pub(crate) fn start(engine: &Arc<Engine>, live: &Live, task: &Task<'_>) -> AbortHandle {
    let effect = catch_unwind(AssertUnwindSafe(|| prepare(engine, live, task))).ok().flatten();
    let otherwise = failing::inputs(task, if effect.is_some() { Fault::Crashed } else { Fault::NotStarted });
    let due = if let Task::Deliver { not_before, .. } = task { *not_before } else { 0 };
    let (engine, id) = (engine.clone(), live.state.id.clone());
    let running = tokio::spawn(async move {
        let inputs = match effect {
            Some(effect) => failing::unless_crashed(effect, otherwise).await,
            None => otherwise,
        };
        // A part cannot be claimed before its time, not even to give it up.
        delivery::sleep(due - prusik_bus::now()).await;
        engine.hand_in(id, inputs).await;
    });
    running.abort_handle()
}

fn prepare(
    engine: &Arc<Engine>,
    Live { state, key, observer, .. }: &Live,
    task: &Task<'_>,
) -> Option<BoxFuture<'static, Input>> {
    let version = match task {
        Task::Call { call, .. } => engine.versions.get(&call.version),
        _ => engine.versions.for_conversation(state),
    };
    let version =
        version.inspect_err(|error| tracing::error!(%error, conversation = %state.id, "a step cannot run")).ok()?;
    let (shared, turn) = (engine.clone(), &observer.span);
    Some(match task {
        Task::Read { message, attachments } => {
            let reader = attachments::Reader {
                engine: shared,
                key: key.clone(),
                channel: state.channel,
                push: state.capabilities.push,
            };
            Box::pin(reader.read_all(*message, attachments.to_vec()))
        }
        Task::Judge { message, text } => {
            Box::pin(turn.clone().around(model::judge(shared, version, *message, text.clone())))
        }
        Task::Ask { attempt }
            if let Some(reason) = engine.options.caps.refusal(&engine.log, &state.contact, prusik_bus::now()) =>
        {
            let cause = prusik_conversation::ModelFailure::CapReached;
            Box::pin(std::future::ready(Input::ModelFailed { attempt: *attempt, cause, reason, asked: None }))
        }
        Task::Ask { attempt } => Box::pin(crate::terminal::after_uploads(
            engine,
            key,
            state,
            &version.workspace,
            turn.clone().around(model::ask(shared, key.clone(), state.prompt(&version.workspace), *attempt, state.seq)),
        )),
        Task::Call { call, attempt } => {
            Box::pin(turn.clone().around(tool::Calling::new(shared, version, state, call).run(*attempt)))
        }
        Task::Check { message, draft, salvage } => {
            let check = Check { draft: (*draft).into(), rules: state.rules(&version.workspace), salvage: *salvage };
            Box::pin(turn.clone().around(delivery::check(shared, *message, check)))
        }
        Task::Deliver { parcel, not_before } => {
            Box::pin(turn.clone().around(delivery::deliver(shared, parcel.clone(), *not_before)))
        }
    })
}
