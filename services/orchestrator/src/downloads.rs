//! The files that the terminal left in a subject's output folder.

use std::io;
use std::sync::Arc;

use prusik_bus::{Bus, Error};
use prusik_committer::Committer;
use prusik_conversation::{Conversation, ConversationId, Env, MEDIA_BYTES_MAX};
use prusik_messages::{Fault, File, ListOutput, Output, OutputFile, ReadOutput};
use prusik_sandbox::Sandbox;

use crate::terminal::owner;

type Subject = Option<(Env, String)>;

#[derive(Clone)]
pub(crate) struct Downloads {
    committer: Committer,
    sandbox: Arc<Sandbox>,
}

impl Downloads {
    pub fn new(committer: &Committer, sandbox: &Arc<Sandbox>) -> Self {
        Self { committer: committer.clone(), sandbox: sandbox.clone() }
    }

    /// For staff.
    pub async fn serve(&self, bus: &Bus) -> Result<(), Error> {
        bus.serve_with(self, |it, ListOutput(id)| async move { it.list(it.subject_of(id).await?).await }).await?;
        bus.serve_with(self, |it, ReadOutput { conversation, path }| async move {
            it.read(it.subject_of(conversation).await?, path).await
        })
        .await
    }

    pub async fn list(&self, subject: Subject) -> Result<Output, Fault> {
        self.in_output(subject, list).await
    }

    pub async fn read(&self, subject: Subject, path: String) -> Result<Option<File>, Fault> {
        let reading = self.in_output(subject, move |sandbox, owner| {
            let listed = list(sandbox, owner)?.files.iter().any(|file| file.path == path);
            let bytes = if listed { sandbox.read_output(owner, &path)? } else { None };
            Ok(bytes.filter(|bytes| bytes.len() <= MEDIA_BYTES_MAX).map(|bytes| File { bytes }))
        });
        reading.await
    }

    async fn subject_of(&self, id: ConversationId) -> Result<Subject, Fault> {
        let folding = self
            .committer
            .read_in(id.partition(), move |store| Ok(store.read(&id)?.and_then(|(_, all)| Conversation::fold(&all))));
        Ok(folding.await?.and_then(|state| Some((state.env, state.known_subject()?.to_owned()))))
    }

    /// Gives the default where there is no subject.
    async fn in_output<T: Default + Send + 'static>(
        &self,
        subject: Subject,
        work: impl FnOnce(&Sandbox, &str) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Fault> {
        let (Some((env, subject)), sandbox) = (subject, self.sandbox.clone()) else { return Ok(T::default()) };
        let unreadable =
            |error| Fault::Failed(format!("the output folder cannot be read: {error}. Check its permissions"));
        self.committer.read_owned(move |store| work(&sandbox, &owner(store, env, &subject)).map_err(unreadable)).await
    }
}

fn list(sandbox: &Sandbox, owner: &str) -> io::Result<Output> {
    let offered = sandbox.list_output(owner)?.into_iter().filter(|(_, bytes)| *bytes <= MEDIA_BYTES_MAX as u64);
    Ok(Output { files: offered.map(|(path, bytes)| OutputFile { path, bytes }).collect() })
}
