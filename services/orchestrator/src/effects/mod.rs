//! Everything impure that a conversation needs. An effect ends by submitting its result as an input, and is stopped
//! when the state no longer calls for it.

mod attachments;
mod delivery;
mod files;
mod images;
mod model;
mod queues;
mod slots;
mod tool;

use std::sync::Arc;

pub(crate) use delivery::show_typing;
use prusik_bus::messages::Check;
use prusik_conversation::{ConversationId, Input, Task};
pub(crate) use queues::note_network;
pub(crate) use slots::Slots;
use tokio::task::AbortHandle;

use crate::conversations::Live;
use crate::engine::Engine;

pub(crate) fn start(
    engine: &Arc<Engine>,
    Live { state, key, observer, .. }: &Live,
    task: &Task<'_>,
) -> Option<AbortHandle> {
    let version = match task {
        Task::Call { call, .. } => engine.versions.get(&call.version),
        _ => engine.versions.for_conversation(state),
    };
    let version =
        version.inspect_err(|error| tracing::error!(%error, conversation = %state.id, "a step cannot run")).ok()?;
    let (shared, id, turn) = (engine.clone(), &state.id, &observer.span);
    Some(match task {
        Task::Read { message, attachments } => {
            let reader = attachments::Reader { engine: shared, version, key: key.clone(), channel: state.channel };
            then_submit(engine, id, reader.read_all(*message, attachments.to_vec()))
        }
        Task::Judge { message, text } => {
            then_submit(engine, id, turn.clone().around(model::judge(shared, version, *message, text.clone())))
        }
        Task::Ask { attempt }
            if let Some(reason) = engine.options.caps.refusal(&engine.log, &state.contact, prusik_bus::now()) =>
        {
            then_submit(engine, id, std::future::ready(Input::ModelFailed { attempt: *attempt, reason }))
        }
        Task::Ask { attempt } => then_submit(
            engine,
            id,
            crate::terminal::after_uploads(
                engine,
                key,
                state,
                &version.workspace,
                turn.clone().around(model::ask(shared, key.clone(), state.prompt(&version.workspace), *attempt)),
            ),
        ),
        Task::Call { call, attempt } => {
            then_submit(engine, id, turn.clone().around(tool::Calling::new(shared, version, state, call).run(*attempt)))
        }
        Task::Check { message, draft, salvage } => {
            let check = Check { draft: (*draft).into(), rules: state.rules(&version.workspace), salvage: *salvage };
            then_submit(engine, id, turn.clone().around(delivery::check(shared, *message, check)))
        }
        Task::Deliver { parcel, not_before } => {
            tokio::spawn(turn.clone().around(delivery::deliver(shared, parcel.clone(), *not_before))).abort_handle()
        }
    })
}

fn then_submit(
    engine: &Arc<Engine>,
    id: &ConversationId,
    effect: impl Future<Output = Input> + Send + 'static,
) -> AbortHandle {
    let (engine, id) = (engine.clone(), id.clone());
    let task = tokio::spawn(async move {
        let input = effect.await;
        // The job is queued at once. The committer logs a failure, and a restart does the work again.
        drop(engine.commit_for_contact(move |committer| committer.decide(&id, input)));
    });
    task.abort_handle()
}
