//! From a task to the effect that does it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use prusik_bus::now;
use prusik_conversation::{Conversation, Input, ModelFailure, Task};
use prusik_partition::commands::Finish;
use prusik_partition::requests;
use prusik_telemetry::Span;
use tokio::task::AbortHandle;

use super::attachments::Reader;
use super::failing::{self, Failure};
use super::files::Files;
use super::{delivery, model, tool};
use crate::shell::Shell;
use crate::terminal::after_uploads;

/// An effect that cannot start, or that panics, ends as a failure of its task.
pub(crate) fn start(shell: &Arc<Shell>, state: &Conversation, task: &Task<'_>, turn: Span) -> AbortHandle {
    let effect = catch_unwind(AssertUnwindSafe(|| prepare(shell, state, task, turn))).ok().flatten();
    let otherwise = failing::inputs(task, if effect.is_some() { Failure::Crashed } else { Failure::NotStarted });
    let due = if let Task::Deliver { not_before, .. } = task { *not_before } else { 0 };
    let (committer, conversation) = (shell.committer.clone(), state.id.clone());
    let running = tokio::spawn(async move {
        let inputs = match effect {
            Some(effect) => failing::unless_crashed(effect, otherwise).await,
            None => otherwise,
        };
        // A part cannot be claimed before its time, not even to give it up.
        delivery::sleep(due - now()).await;
        committer.finish(Finish { conversation, inputs }).await;
    });
    running.abort_handle()
}

fn prepare(shell: &Arc<Shell>, state: &Conversation, task: &Task<'_>, turn: Span) -> Option<BoxFuture<'static, Input>> {
    let version = match task {
        Task::Call { call, .. } => shell.deployment.versions.get(&call.version),
        _ => shell.deployment.versions.for_conversation(state),
    };
    let version =
        version.inspect_err(|error| tracing::error!(%error, conversation = %state.id, "a step cannot run")).ok()?;
    Some(match task {
        Task::Read { message, attachments } => {
            let reader = Reader {
                files: Files::of(shell, state),
                channel: state.channel,
                account: state.account.clone(),
                push: state.capabilities.push,
            };
            reader.read_all(*message, attachments.to_vec()).boxed()
        }
        Task::Judge { message, text } => {
            turn.around(model::judge(shell.clone(), version, *message, text.clone())).boxed()
        }
        Task::Ask { attempt }
            if let Some(reason) = shell.options.caps.refusal(shell.committer.store(), &state.contact, now()) =>
        {
            let cause = ModelFailure::CapReached;
            std::future::ready(Input::ModelFailed { attempt: *attempt, reason, cause, asked: None }).boxed()
        }
        Task::Ask { attempt } => {
            let prompt = shell.briefs.share(state.prompt(&version.workspace));
            let asking = model::ask(Files::of(shell, state), prompt, *attempt, state.seq);
            after_uploads(shell, state, &version.workspace, turn.around(asking)).boxed()
        }
        Task::Call { call, attempt } => {
            turn.around(tool::Calling::new(shell.clone(), version, state, call).run(*attempt)).boxed()
        }
        Task::Check { message, draft, salvage } => {
            let check = requests::check(state, &version.workspace, (*message, draft, *salvage), now());
            turn.around(delivery::check(shell.clone(), check)).boxed()
        }
        Task::Deliver { parcel, not_before } => {
            turn.around(delivery::deliver(shell.clone(), requests::deliver(parcel), *not_before)).boxed()
        }
    })
}
