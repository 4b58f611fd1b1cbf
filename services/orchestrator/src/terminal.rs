//! The terminal's work: running a command that the core let through, and moving files in and out of its folders.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use prusik_bus::messages::{File, ListOutput, Output, OutputFile, OutputOf, ReadOutput};
use prusik_bus::{Error, Role, now};
use prusik_conversation::{Call, Conversation, Env, MEDIA_BYTES_MAX, Millis, ToolAnswer, ToolResult};
use prusik_log::{ConversationKey, Log};
use prusik_sandbox::{Ran, Sandbox, preview_of};
use prusik_workspace::Workspace;
use serde_json::json;

use crate::engine::Engine;

const FILES_TOLD_MAX: usize = 50;

/// Names a subject's folders.
fn owner(log: &Log, env: Env, subject: &str) -> String {
    let live = log.blind(subject);
    if env == Env::Live { live } else { preview_of(&live) }
}

pub(crate) async fn run(engine: &Engine, env: Env, call: &Call, command: &str) -> ToolAnswer {
    let started = Instant::now();
    let ran = match &call.subject {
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
        .filter(|_| workspace.agent.terminal)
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
    let (lister, reader) = (engine.clone(), engine.clone());
    engine.bus.serve(move |from, ListOutput(of)| in_output(lister.clone(), from, of, list)).await?;
    let read = move |from, ReadOutput { of, path }| {
        in_output(reader.clone(), from, of, move |sandbox, owner| {
            let listed = list(sandbox, owner)?.files.iter().any(|file| file.path == path);
            let bytes = if listed { sandbox.read_output(owner, &path)? } else { None };
            Ok(bytes.filter(|bytes| bytes.len() <= MEDIA_BYTES_MAX).map(|bytes| File { bytes }))
        })
    };
    engine.bus.serve(read).await
}

fn list(sandbox: &Sandbox, owner: &str) -> io::Result<Output> {
    let offered = sandbox.list_output(owner)?.into_iter().filter(|(_, bytes)| *bytes <= MEDIA_BYTES_MAX as u64);
    Ok(Output { files: offered.map(|(path, bytes)| OutputFile { path, bytes }).collect() })
}

/// Gives the default where `of` leads to no subject.
async fn in_output<T: Default + Send + 'static>(
    engine: Arc<Engine>,
    from: Role,
    of: OutputOf,
    work: impl FnOnce(&Sandbox, &str) -> io::Result<T> + Send + 'static,
) -> Result<T, String> {
    let speaker = if let OutputOf::Visitor(visitor) = &of { Role::of(visitor.channel) } else { Role::Console };
    if from != speaker {
        return Err(format!("{from} may not read those files"));
    }
    let finding = engine.commit_for_contact(move |committer| {
        let id = match &of {
            OutputOf::Conversation(id) => Some(id.clone()),
            OutputOf::Visitor(visitor) => {
                let Some(contact) = committer.transaction.contact_of(visitor.channel, &visitor.alias)? else {
                    return Ok(None);
                };
                committer.transaction.contact(&contact)?.map(|contact| contact.latest)
            }
        };
        let Some(id) = id else { return Ok(None) };
        let Some(state) = committer.load(&id)?.map(|live| &live.state) else { return Ok(None) };
        let subject = match of {
            OutputOf::Visitor(_) => state.subject(now()).filter(|_| !state.is_left_behind()),
            OutputOf::Conversation(_) => state.known_subject(),
        };
        Ok(subject.map(|subject| (state.env, subject.to_owned())))
    });
    let Some((env, subject)) = finding.await? else { return Ok(T::default()) };
    let reading = engine.read(move |engine| Ok(work(&engine.sandbox, &owner(&engine.log, env, &subject))));
    reading.await?.map_err(|error| format!("the output folder cannot be read: {error}"))
}
