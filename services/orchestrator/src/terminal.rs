//! The terminal's work: running a command that the core let through, and putting uploads in its folder.

use std::sync::Arc;
use std::time::Instant;

use prusik_conversation::{Call, Conversation, Env, Millis, ToolAnswer, ToolResult};
use prusik_sandbox::{Ran, preview_of};
use prusik_store::Store;
use prusik_workspace::Workspace;
use serde_json::json;

use crate::shell::Shell;

const FILES_TOLD_MAX: usize = 50;

/// Names a subject's folders.
pub(crate) fn owner(store: &Store, env: Env, subject: &str) -> String {
    let live = store.keyed_hash(subject);
    if env == Env::Live { live } else { preview_of(&live) }
}

pub(crate) async fn run(shell: &Shell, env: Env, call: &Call, command: &str) -> ToolAnswer {
    let started = Instant::now();
    let ran = match &call.subject {
        _ if shell.options.reserve.claim(shell.committer.store().folder(), 0).is_none() => {
            Err("The disk is down to PRUSIK_DISK_RESERVE_MB. Free some space, or add more.".into())
        }
        Some(subject) => shell.sandbox.run(&owner(shell.committer.store(), env, subject), command).await,
        None => Err("The call has no subject. The visitor must sign in.".into()),
    };
    let (result, detail) = match ran {
        Ok(ran) => (result(ran), None),
        // The cause describes the host, which the model could repeat to the visitor.
        Err(cause) => {
            (ToolResult::error("sandbox_unavailable", "The terminal is out of order. Nothing ran."), Some(cause))
        }
    };
    ToolAnswer { detail, elapsed_ms: started.elapsed().as_millis() as Millis, ..result.into() }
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
    shell: &Arc<Shell>,
    state: &Conversation,
    workspace: &Workspace,
    next: F,
) -> impl Future<Output = F::Output> + use<F> {
    let due = state.uploads_due().filter(|_| workspace.has_terminal()).map(|(subject, files)| {
        (shell.clone(), state.id.clone(), owner(shell.committer.store(), state.env, subject), files.to_vec())
    });
    async move {
        if let Some((shell, conversation, owner, files)) = due {
            let sandbox = shell.sandbox.clone();
            let copying = shell.committer.read_owned(move |store| {
                for file in files {
                    let Some(bytes) = store.file(&conversation, &file.media)? else { continue };
                    if let Err(error) = sandbox.put_upload(&owner, &file.name, &bytes) {
                        tracing::warn!(%error, %conversation, "an upload is not in the work folder");
                    }
                }
                Ok(())
            });
            if let Err(error) = copying.await {
                tracing::warn!(%error, "uploads could not be read for the work folder");
            }
        }
        next.await
    }
}
