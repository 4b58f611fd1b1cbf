//! The terminal's work: running a command that the core let through, and moving files in and out of its folders.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use prusik_bus::Error;
use prusik_conversation::{Call, Conversation, ConversationId, Env, MEDIA_BYTES_MAX, Millis, ToolAnswer, ToolResult};
use prusik_messages::{File, ListOutput, Output, OutputFile, ReadOutput};
use prusik_sandbox::{Ran, Sandbox, preview_of};
use prusik_store::{ConversationKey, Store};
use prusik_workspace::Workspace;
use serde_json::json;

use crate::engine::Engine;
use crate::requests::answer;

const FILES_TOLD_MAX: usize = 50;

/// Names a subject's folders.
fn owner(log: &Store, env: Env, subject: &str) -> String {
    let live = log.keyed_hash(subject);
    if env == Env::Live { live } else { preview_of(&live) }
}

pub(crate) async fn run(engine: &Engine, env: Env, call: &Call, command: &str) -> ToolAnswer {
    let started = Instant::now();
    let ran = match &call.subject {
        _ if engine.options.reserve.claim(engine.log.folder(), 0).is_none() => {
            Err("The disk is down to PRUSIK_DISK_RESERVE_MB. Free some space, or add more.".into())
        }
        Some(subject) => engine.sandbox.run(&owner(&engine.log, env, subject), command).await,
        None => Err("The call has no subject. The visitor must sign in.".into()),
    };
    let (result, detail) = match ran {
        Ok(ran) => (result(ran), None),
        // The cause describes the host, which the model could repeat to the visitor.
        Err(cause) => {
            (ToolResult::error("sandbox_unavailable", "The terminal is out of order. Nothing ran."), Some(cause))
        }
    };
    ToolAnswer { result, status: None, unknown: false, detail, elapsed_ms: started.elapsed().as_millis() as Millis }
}

fn result(Ran { status, output, stopped, mut files }: Ran) -> ToolResult {
    files.truncate(FILES_TOLD_MAX);
    let data = Some(json!({"exit_status": status, "output": output, "output_files": files}));
    match stopped {
        Some(limit) => ToolResult { data, ..ToolResult::error("command_stopped", limit) },
        None if status == Some(0) => ToolResult::ok(None, data),
        None => ToolResult { data, ..ToolResult::error("command_failed", "The exit status was not 0.") },
    }
}

/// Copies the uploads that are due into the work folder, and then does `next`. Doing it twice adds nothing.
pub(crate) fn after_uploads<F: Future>(
    engine: &Arc<Engine>,
    key: &ConversationKey,
    state: &Conversation,
    workspace: &Workspace,
    next: F,
) -> impl Future<Output = F::Output> + use<F> {
    let due = state
        .uploads_due()
        .filter(|_| workspace.has_terminal())
        .map(|(subject, files)| (engine.clone(), key.clone(), owner(&engine.log, state.env, subject), files.to_vec()));
    async move {
        if let Some((engine, key, owner, files)) = due {
            let copying = engine.read(move |engine| {
                for file in files {
                    let Some(bytes) = engine.log.media(&key, &file.media)? else { continue };
                    if let Err(error) = engine.sandbox.put_upload(&owner, &file.name, &bytes) {
                        tracing::warn!(%error, conversation = %key.conversation(), "an upload is not in the work folder");
                    }
                }
                Ok(())
            });
            copying
                .await
                .unwrap_or_else(|error| tracing::warn!(error, "uploads could not be read for the work folder"));
        }
        next.await
    }
}

pub(crate) async fn serve(engine: &Arc<Engine>) -> Result<(), Error> {
    answer(engine, |engine, ListOutput(id)| async move { list_output(&engine, subject_of(&engine, id).await?).await })
        .await?;
    answer(engine, |engine, ReadOutput { conversation, path }| async move {
        read_output(&engine, subject_of(&engine, conversation).await?, path).await
    })
    .await
}

async fn subject_of(engine: &Engine, id: ConversationId) -> Result<Option<(Env, String)>, String> {
    let finding = engine.commit_for_contact(move |committer| {
        Ok(committer.load(&id)?.and_then(|live| Some((live.state.env, live.state.known_subject()?.to_owned()))))
    });
    finding.await
}

pub(crate) async fn list_output(engine: &Arc<Engine>, subject: Option<(Env, String)>) -> Result<Output, String> {
    in_output(engine, subject, list).await
}

pub(crate) async fn read_output(
    engine: &Arc<Engine>,
    subject: Option<(Env, String)>,
    path: String,
) -> Result<Option<File>, String> {
    let reading = in_output(engine, subject, move |sandbox, owner| {
        let listed = list(sandbox, owner)?.files.iter().any(|file| file.path == path);
        let bytes = if listed { sandbox.read_output(owner, &path)? } else { None };
        Ok(bytes.filter(|bytes| bytes.len() <= MEDIA_BYTES_MAX).map(|bytes| File { bytes }))
    });
    reading.await
}

fn list(sandbox: &Sandbox, owner: &str) -> io::Result<Output> {
    let offered = sandbox.list_output(owner)?.into_iter().filter(|(_, bytes)| *bytes <= MEDIA_BYTES_MAX as u64);
    Ok(Output { files: offered.map(|(path, bytes)| OutputFile { path, bytes }).collect() })
}

/// Gives the default where there is no subject.
async fn in_output<T: Default + Send + 'static>(
    engine: &Arc<Engine>,
    subject: Option<(Env, String)>,
    work: impl FnOnce(&Sandbox, &str) -> io::Result<T> + Send + 'static,
) -> Result<T, String> {
    let Some((env, subject)) = subject else { return Ok(T::default()) };
    let reading = engine.read(move |engine| Ok(work(&engine.sandbox, &owner(&engine.log, env, &subject))));
    reading.await?.map_err(|error| format!("the output folder cannot be read: {error}"))
}
