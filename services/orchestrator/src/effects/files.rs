//! Keeping a visitor's file, and running a parser on it.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use prusik_conversation::{Conversation, ConversationId};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::queues::Queue;
use crate::shell::Shell;

const PARSE_TIME_MAX: Duration = Duration::from_secs(15);
/// Most PDFs take less. One that does not starts again among the slow ones, so that the quick never wait for it.
const QUICK_TIME_MAX: Duration = Duration::from_secs(1);

// The places in all, and for one sender.
static QUICK_PDFS: Queue = Queue::new(8, 6);
static SLOW_PDFS: Queue = Queue::new(4, 2);
static IMAGES: Queue = Queue::new(4, 2);

pub(super) enum Parser {
    /// Gives the text.
    Pdf,
    /// Gives a small JPEG, or no bytes if the picture can go to the model as it is.
    Image { as_is_bytes_max: usize },
}

/// The files of one conversation.
#[derive(Clone)]
pub(super) struct Files {
    pub shell: Arc<Shell>,
    pub conversation: ConversationId,
    /// Their name in the parsers' queues.
    visitor: String,
}

impl Files {
    pub fn of(shell: &Arc<Shell>, state: &Conversation) -> Self {
        let visitor = state.address.user_id.as_ref().unwrap_or(&state.contact).clone();
        Self { shell: shell.clone(), conversation: state.id.clone(), visitor }
    }

    /// The error is for the agent.
    pub async fn keep(&self, id: &str, bytes: &[u8]) -> Result<(), &'static str> {
        let (committer, no_room) =
            (&self.shell.committer, "there is no room for files just now. Ask the visitor to put it into words");
        let _claim = self.shell.options.reserve.claim(committer.store().folder(), bytes.len()).ok_or(no_room)?;
        let storing = || async {
            // A conversation that has been erased meanwhile has no key.
            let Some(key) = committer.store().conversation_key(&self.conversation)? else { return Ok(()) };
            committer.edit(key.seal_media(id, bytes)).await
        };
        committer
            .outlasting_stalls(storing)
            .await
            .map_err(|_| "it could not be stored. Ask the visitor to send it again")
    }

    pub async fn stored(&self, id: &str) -> Option<Vec<u8>> {
        let (conversation, id) = (self.conversation.clone(), id.to_owned());
        self.shell.committer.read_owned(move |store| Ok(store.file(&conversation, &id)?)).await.ok().flatten()
    }

    /// In a process of its own, so that a hostile file can neither hang nor end this one.
    pub async fn parse(&self, id: &str, parser: Parser) -> Option<Vec<u8>> {
        let (tries, arguments): (&[_], _) = match parser {
            Parser::Pdf => (&[(&QUICK_PDFS, QUICK_TIME_MAX), (&SLOW_PDFS, PARSE_TIME_MAX)], vec!["read-pdf".into()]),
            Parser::Image { as_is_bytes_max } => {
                (&[(&IMAGES, PARSE_TIME_MAX)], vec!["read-image".into(), as_is_bytes_max.to_string()])
            }
        };
        let mut command = Command::new(&self.shell.options.file_reader);
        // The allocator would otherwise reserve more address space at once than the parser may have.
        command.args(arguments).env_clear().env("MIMALLOC_ARENA_RESERVE", "0").kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        for (queue, time_max) in tries {
            let _place = queue.place(&self.visitor).await;
            let bytes = self.stored(id).await?;
            let parsing = async {
                let mut child = command.spawn().ok()?;
                child.stdin.take()?.write_all(&bytes).await.ok()?;
                child.wait_with_output().await.ok().filter(|output| output.status.success())
            };
            if let Ok(output) = tokio::time::timeout(*time_max, parsing).await {
                return Some(output?.stdout);
            }
        }
        None
    }
}
